"""One probit fit on one core, beside bartz and R's dbarts (which needs Rscript on the path).

The argument `avx2` holds Kingpost and bartz to the instructions of most laptops.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import kingpost
from benchmarks.common import print_table, seconds
from kingpost.bart.diagnostics import diagnose

TREES, BURN, DRAWS = 20, 250, 1000
CHAINS = 8
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
PROBES = slice(0, None, 100)

DBARTS = f"""
x <- 1.0 * as.matrix(read.csv("x.csv", header = FALSE))
y <- scan("y.csv", quiet = TRUE)
probes <- x[seq(1, nrow(x), {PROBES.step}), ]
fit <- function(...) dbarts::bart(x, y, ntree = {TREES}, nskip = {BURN}, ndpost = {DRAWS}, k = 2,
    usequants = TRUE, binaryOffset = qnorm(mean(y)), verbose = FALSE, nthread = 1, ...)
timed <- function() system.time(fit(keeptrainfits = FALSE))[["elapsed"]]
cat(min(replicate(4, timed())))
chain <- function(seed) fit(x.test = probes, seed = seed)$yhat.test
draws <- do.call(rbind, lapply(1:{CHAINS}, chain))
write.table(draws, "draws.txt", row.names = FALSE, col.names = FALSE)
"""


def ours(x, y):
    def fit(seed=0):
        return kingpost.BARTClassifier(TREES, BURN, DRAWS, 1, seed, n_jobs=1).fit(x, y)

    def draws(model):
        return model.posterior_.draws(np.ascontiguousarray(x[PROBES].T - 1, np.uint8))

    # Timed for about as long as each peer is, so that one slow moment cannot decide.
    return seconds(fit, 40), [draws(fit(seed)) for seed in range(CHAINS)]


def bartz(x, y):
    import jax
    from bartz import Bart

    x, y = x.T.astype(np.float32), y.astype(np.float32)

    def fit(seed=0):
        settings = {"num_trees": TREES, "n_burn": BURN, "n_save": DRAWS, "num_chains": None}
        model = Bart(
            x, y, outcome_type="binary", seed=seed, printevery=None, pbar=False, **settings
        )
        return jax.block_until_ready(model)

    chains = [fit(seed).predict(x[:, PROBES], kind="latent_samples") for seed in range(CHAINS)]
    return seconds(fit), np.array(chains)


def dbarts(x, y):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "x.csv"), x, "%d", ",")
        np.savetxt(Path(folder, "y.csv"), y, "%d")
        time = subprocess.check_output(["Rscript", "-e", DBARTS], cwd=folder)
        return float(time), np.loadtxt(Path(folder, "draws.txt")).reshape(CHAINS, DRAWS, -1)


def main():
    if sys.argv[1:] == ["avx2"]:
        os.execve(sys.executable, [sys.executable, "-m", "benchmarks.sampler"], os.environ | AVX2)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    log = kingpost.simulate_plant("paper").data
    x, y = log.filter(regex="^C").to_numpy(), log.failure.to_numpy()
    samplers = {"Kingpost": ours, "bartz": bartz, "dbarts": dbarts}
    if not shutil.which("Rscript"):
        del samplers["dbarts"]
        print("Rscript is not on the path, so dbarts is left out.\n")
    results = {name: sampler(x, y) for name, sampler in samplers.items()}
    rows = []
    for name, (time, chains) in results.items():
        sizes = [diagnose(np.transpose(chain)[:, None]).effective_size for chain in chains]
        rows.append(
            {
                "Sampler": name,
                "Seconds": time,
                "Times Kingpost's": time / results["Kingpost"][0],
                "Effective draws in 1,000 sweeps": float(np.median(sizes)),
            }
        )
    print_table(rows)


if __name__ == "__main__":
    main()
