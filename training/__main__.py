"""Train the prior and write its weights into the package: python -m training [--seed N]"""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from kingpost.recovery.forecast.prior.network import WEIGHTS
from training.recipe import train

parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=WEIGHTS)
options = parser.parse_args()

with threadpool_limits(1):  # Sums split over threads would depend on the number of cores.
    prior = train(options.seed)
prior.save(options.out)
print(f"Wrote {options.out}, {options.out.stat().st_size:,} bytes.")
