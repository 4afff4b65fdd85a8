"""Times the cholera filter of shoal's Python package beside pypomp's, in one process.

python3 bench/python_cholera.py DATA_FOLDER [--precision single] [--filters 100] [--device gpu]

The folder holds dacca.csv and dacca_covar.csv. Each time is the best of several warm calls.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import shoal

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python/examples"))
from cholera import Cholera  # noqa: E402

PARTICLES = 5000
LOG_LIKELIHOOD = -3748.2
# pypomp's seconds over shoal's target, for 100 filters on an H100.
TARGET_RATIOS = {"single": 0.29 / 0.045, "double": 0.75 / 0.14}


def report(name: str, call: Callable[[int], np.ndarray], runs: int) -> float:
    seconds = []
    for seed in range(runs + 1):
        start = time.perf_counter()
        log_likelihoods = call(seed)
        seconds.append(time.perf_counter() - start)
    pooled = np.logaddexp.reduce(log_likelihoods) - np.log(len(log_likelihoods))
    print(f"{name}: first {seconds[0]:.2f} s, warm {min(seconds[1:]):.4f} s, log-likelihood {pooled:.1f}", flush=True)
    return min(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--precision", choices=list(TARGET_RATIOS), default="single")
    parser.add_argument("--filters", type=int, default=100)
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    data, inputs = (pd.read_csv(given.folder / name) for name in ("dacca.csv", "dacca_covar.csv"))

    used = set()

    def with_shoal(seed: int) -> np.ndarray:
        options = {"particles": PARTICLES, "replicates": given.filters, "method": "bootstrap", "moments": False}
        result = shoal.filter(
            Cholera(),
            data,
            time="time",
            inputs=inputs,
            device=given.device,
            precision=given.precision,
            seed=seed,
            **options,
        )
        used.add(result.device)
        return np.array([result.log_likelihood])

    print(f"The log-likelihood should be near {LOG_LIKELIHOOD}.")
    own = report("shoal", with_shoal, given.runs)
    print("shoal ran on", *used)

    os.environ.update(JAX_ENABLE_X64=str(int(given.precision == "double")), XLA_PYTHON_CLIENT_PREALLOCATE="false")
    import jax
    from pypomp.models import dacca

    peer = dacca()
    parameters = peer.theta * given.filters

    def with_pypomp(seed: int) -> np.ndarray:
        peer.pfilter(J=PARTICLES, theta=parameters, key=jax.random.key(seed))
        return np.asarray(peer.results_history[-1].logLiks).ravel()

    ratio = report(f"pypomp on {jax.devices()[0]}", with_pypomp, given.runs) / own
    print(f"pypomp takes {ratio:.1f} times as long; the target on an H100 is {TARGET_RATIOS[given.precision]:.1f}")


if __name__ == "__main__":
    main()
