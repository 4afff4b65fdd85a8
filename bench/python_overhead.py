"""Measures what Python adds to a run: python3 bench/python_overhead.py PROGRAMS_FOLDER [PARTICLES]

Each example model is filtered by its C++ program and by its Python twin, on one thread. The times are CPU seconds.
The targets are a ratio under 1.05, under 0.2 s to trace measles, and under 5 ms added to a small job.
"""

import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import shoal

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "python/examples"))
import example_models  # noqa: E402

# The share of the particles that each program gets, so that all take about as long.
SHARES = dict.fromkeys("local_level stochastic_volatility leverage trend_inflation regime_switching".split(), 1.0)
SHARES |= {"tracking": 1, "bearings": 1, "sir": 0.2, "seir": 0.01, "lorenz96": 0.05, "ring": 0.02}
SHARES |= {"coupled_measles": 0.002}
RUN: dict[str, Any] = {"device": "cpu", "threads": 1, "seed": 1, "method": "bootstrap"}


def cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def least_seconds(call: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start = cpu_seconds()
        call()
        return cpu_seconds() - start

    return min(once() for _ in range(runs))


def seconds_in_python(call: Callable[[], object]) -> float:
    """The time that one call spends in the model's methods, which is all of the tracing that Python does."""
    total, trace = 0.0, shoal.Model._trace

    def timed(model: shoal.Model, method: str) -> None:
        nonlocal total
        total += least_seconds(partial(trace, model, method), 1)

    shoal.Model._trace = timed
    call()
    shoal.Model._trace = trace
    return total


def compare(program: Path, particles: int, data: Path) -> None:
    def run(*words: str) -> None:
        subprocess.run([program, *words], check=True, capture_output=True)

    run("simulate", "--rows=100", "--paths=1", "--seed=1", f"--write-data={data}")
    options = RUN | {"particles": round(particles * SHARES[program.name])}
    if program.name in ("ring", "coupled_measles"):
        options["method"] = "block"
    words = [f"--{name}={value}" for name, value in options.items()]
    model = getattr(example_models, program.name.title().replace("_", ""))()
    compiled = least_seconds(partial(run, "filter", f"--data={data}", *words), 3)
    traced = least_seconds(partial(shoal.filter, model, data, **options), 3)
    print(f"| {program.name} | {compiled:.3f} | {traced:.3f} | {traced / compiled:.2f} |", flush=True)


def main(folder: str, particles: str = "1000000") -> None:
    warnings.simplefilter("ignore", shoal.ShoalWarning)
    rows, inputs = {"time": [1950.01], "cases": [43]}, {"time": [1949, 1951], "pop": [3e6] * 2, "birthrate": [4e4] * 2}
    measles = partial(shoal.filter, example_models.Measles(), rows, time="time", inputs=inputs, particles=16, **RUN)
    print(f"Tracing measles, in a first call: {seconds_in_python(measles):.3f} s")
    small = partial(shoal.filter, example_models.LocalLevel(), ROOT / "examples/data/nile.csv", particles=100, **RUN)
    whole, tracing = least_seconds(small, 20), seconds_in_python(small)
    print(f"A small job: {1e3 * whole:.1f} ms in all, of which {1e3 * tracing:.1f} ms is in the model's methods")

    print("\n| Model | C++ | Python | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in SHARES:
            compare(Path(folder) / name, int(particles), Path(scratch) / "data.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])
