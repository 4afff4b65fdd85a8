"""Times pypomp on the published models, and prints a line of JSON for each job.

pypomp_peer.py MODEL:PRECISION:FILTERS:PARTICLES...

One process has one precision, which is the first job's. Its measles is the variant 001b. A batch runs over copies of
the parameters, which pypomp does faster than replicates.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ["JAX_ENABLE_X64"] = str(sys.argv[1].split(":")[1] == "f64")

import jax
import numpy as np
import pypomp
from pypomp.models import UKMeasles, dacca

IF2_PASSES = 5
ESTIMATED = ("gamma", "epsilon", "m", "beta_trend", "sigma", "tau")


def model_named(name: str) -> Any:
    if name.startswith("cholera"):
        return dacca()
    parameters = pypomp.PompParameters(UKMeasles.AK_mles()["London"].to_dict())
    return UKMeasles.pomp("London", theta=parameters, model="001b")


def time_job(spec: str) -> None:
    name, _, filters, particles = spec.split(":")
    model = model_named(name)
    theta = model.theta * int(filters)

    def run_filter(seed: int) -> float | None:
        model.pfilter(J=int(particles), theta=theta, key=jax.random.key(seed))
        return float(np.mean(np.asarray(model.results_history[-1].logLiks)))

    def run_if2(seed: int) -> float | None:
        sds = {
            name: 0.02 if name in ESTIMATED or name.startswith(("bs", "omegas")) else 0.0
            for name in model.canonical_param_names
        }
        walk = pypomp.RWSigma(sds).geometric_cooling(0.5)
        model.mif(J=int(particles), M=IF2_PASSES, rw_sd=walk, theta=theta, key=jax.random.key(seed))
        jax.effects_barrier()
        model.traces()
        return None

    run: Callable[[int], float | None] = run_if2 if name == "cholera-if2" else run_filter
    times = []
    for seed in range(2):
        began = time.perf_counter()
        answer = run(seed)
        times.append(time.perf_counter() - began)
    seconds = times[1] / (IF2_PASSES if name == "cholera-if2" else 1)
    result = {"job": spec, "seconds": seconds, "log_likelihood": answer, "device": jax.devices()[0].device_kind}
    print(json.dumps(result), flush=True)


if __name__ == "__main__":
    for job in sys.argv[1:]:
        time_job(job)
