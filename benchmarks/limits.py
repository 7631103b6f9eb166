"""What one core can do at most, beside what the sampler's passes do.

The limits are measured too: a plain pass over as many floats, and BLAS multiplying matrices.
"""

import numpy as np
from threadpoolctl import threadpool_limits

import kingpost
from benchmarks.common import print_table, seconds
from kingpost.bart.sampler import Inputs, Model, Settings
from kingpost.kernels.bins import Binned
from kingpost.kernels.jit import routine
from kingpost.kernels.rowsets import add_over, padded, sum_over

PASSES = 20_000
SETTINGS = Settings()


@routine
def plain(values, rows):
    for _ in range(PASSES):
        for i in range(values.size):
            values[i] += np.float32(1)


@routine
def masked_add(values, rows):
    for _ in range(PASSES):
        add_over(values, rows, 1.0)


@routine
def masked_sum(values, rows):
    for _ in range(PASSES):
        values[0] = sum_over(values, rows) * 1e-9


def main():
    log = kingpost.simulate_plant("paper").data
    values = padded(np.zeros(len(log)), np.float32)
    rows = np.random.default_rng(0).integers(-(2**63), 2**63, len(values) // 64)
    each = {
        f: seconds(lambda f=f: f(values, rows), 5) / PASSES for f in (plain, masked_add, masked_sum)
    }
    print_table(
        [
            {
                "Pass over 8,640 floats": f.__name__,
                "Microseconds": 1e6 * t,
                "GB/s read": values.nbytes / t / 1e9,
            }
            for f, t in each.items()
        ]
    )

    table = Binned.from_frame(log.filter(regex="^C"))
    model = Model(Inputs.of(table.codes, table.bins), log.failure.to_numpy(bool), SETTINGS)
    seed = np.random.SeedSequence(0)
    sweep = seconds(lambda: model.sample(seed), 5) / (SETTINGS.n_burn + SETTINGS.n_draws)
    # A tree reads the rows twice for each split it has, and once more for a proposal.
    passes = 2 * model.sample(seed).split_counts().sum() + SETTINGS.n_trees + 2
    print(f"A sweep takes {1e6 * sweep:.1f} µs.")
    print(f"Its {passes:.0f} passes take {1e6 * passes * each[plain]:.1f} µs at the plain rate.")

    square = np.ones((1500, 1500), np.float32)
    with threadpool_limits(1):
        print(f"BLAS reaches {2 * 1500**3 / seconds(lambda: square @ square) / 1e9:.0f} GFLOP/s.")


if __name__ == "__main__":
    main()
