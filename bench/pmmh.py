"""Times PMMH on the Nile in CPU time for each effective draw, on one core, beside the `particles` package.

    pip install particles arviz
    python bench/pmmh.py build/release/bin/local_level

Both have the same prior and particle count. shoal starts from the prior and pays for its warm-up. The peer is given the
posterior's mean as its start and the best random walk as its proposal, and its compiling is not timed.
"""

import argparse
import json
import math
import os
import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NILE = Path(__file__).resolve().parents[1] / "examples/data/nile.csv"
EXACT = {"log_r": (9.620951, 0.200703), "log_q": (7.200966, 0.750927)}  # posterior means and sds
CORRELATION = -0.541222


@dataclass
class Timing:
    name: str
    seconds: float
    iterations: int
    means: dict[str, float]
    sizes: dict[str, float]  # bulk effective sample sizes

    def cost(self) -> float:
        return self.seconds / min(self.sizes.values())

    def is_right(self) -> bool:
        return all(abs(self.means[k] - mean) < 4 * sd / math.sqrt(self.sizes[k]) for k, (mean, sd) in EXACT.items())


def time_shoal(program: str, count: int) -> Timing:
    command = [program, "pmmh", "--data", str(NILE), "--particles", str(count), "--json"]
    command += ["--method", "bootstrap"]
    command += ["--device", "cpu", "--threads", "1", "--seed", "1"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    means, sizes = ({k: result["posterior"][k][column] for k in EXACT} for column in ["mean", "ess_bulk"])
    return Timing("shoal", seconds, result["chains"] * (result["warmup"] + result["draws"]), means, sizes)


def time_particles(count: int, iterations: int) -> Timing:
    import arviz
    import numpy
    from particles import distributions, mcmc, state_space_models

    class LocalLevel(state_space_models.StateSpaceModel):  # type: ignore[misc]
        def PX0(self) -> Any:
            return distributions.Normal(loc=1000.0, scale=500.0)

        def PX(self, _step: int, before: Any) -> Any:
            return distributions.Normal(loc=before, scale=math.exp(self.log_q / 2))

        def PY(self, _step: int, _before: Any, level: Any) -> Any:
            return distributions.Normal(loc=level, scale=math.exp(self.log_r / 2))

    laws = {"log_r": distributions.Normal(9.0, 2.0), "log_q": distributions.Normal(7.0, 2.0)}
    prior = distributions.StructDist(laws)
    flows = numpy.loadtxt(NILE, delimiter=",", skiprows=1)[:, 1]
    sds = numpy.array([EXACT[k][1] for k, _ in prior.dtype])
    walk = 2.38**2 / 2 * numpy.outer(sds, sds) * numpy.array([[1, CORRELATION], [CORRELATION, 1]])
    start = numpy.array([tuple(EXACT[k][0] for k, _ in prior.dtype)], dtype=prior.dtype)

    def sample(length: int) -> Any:
        sampler = mcmc.PMMH(
            ssm_cls=LocalLevel,
            prior=prior,
            data=flows,
            Nx=count,
            niter=length,
            theta0=start,
            adaptive=False,
            rw_cov=walk,
        )
        sampler.run()
        return sampler.chain.theta

    numpy.random.seed(1)
    sample(3)
    before = time.process_time()
    draws = sample(iterations)
    seconds = time.process_time() - before
    means = {k: float(draws[k].mean()) for k in EXACT}
    return Timing("particles", seconds, iterations, means, {k: float(arviz.ess(draws[k].copy())) for k in EXACT})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", help="the local_level example")
    parser.add_argument("--particles", type=int, default=200)
    parser.add_argument("--iterations", type=int, default=3000, help="of the peer's chain")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    ours = time_shoal(arguments.program, arguments.particles)
    theirs = time_particles(arguments.particles, arguments.iterations)
    print(f"{'':10}{'ms an iteration':>17}{'least ESS':>11}{'ms an effective draw':>22}  matches the exact means")
    for timing in [ours, theirs]:
        print(
            f"{timing.name:10}{1e3 * timing.seconds / timing.iterations:17.3f}{min(timing.sizes.values()):11.0f}"
            f"{1e3 * timing.cost():22.3f}  {'yes' if timing.is_right() else 'NO'}"
        )
    print(f"shoal is {theirs.cost() / ours.cost():.0f} times as fast, with {arguments.particles} particles")


if __name__ == "__main__":
    main()
