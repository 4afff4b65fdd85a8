"""Measures what Python adds to a run: python3 bench/python_overhead.py PROGRAMS_FOLDER [MODEL...]

Each example model is run by its C++ program and by its Python twin, on one thread. The times are CPU seconds.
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

import numpy as np
import pandas as pd

import shoal

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "python/examples"))
import example_models  # noqa: E402

RUN: dict[str, Any] = {"device": "cpu", "threads": 1, "seed": 1}
# Each filter's particles, so that all take about a second.
FILTERS = dict.fromkeys("local_level stochastic_volatility leverage trend_inflation regime_switching".split(), 10**6)
FILTERS |= {"tracking": 10**6, "bearings": 10**6, "sir": 200_000, "seir": 10_000, "lorenz96": 200_000, "ring": 10_000}
FILTERS |= {"coupled_measles": 2000, "measles": 20_000}
STATIC = {"logistic_regression": 20_000, "gmm": 1000, "node": 1000, "pet": 1000}
TWINS = {"gmm": "NormalMixture", "node": "Oscillator", "pet": "Compartments"}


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


def run(program: Path, command: str, options: dict[str, Any]) -> None:
    words = [f"--{name.replace('_', '-')}={value}" for name, value in (RUN | options).items()]
    subprocess.run([program, command, *words], check=True, capture_output=True)


def write_design(name: str, folder: Path) -> dict[str, Any]:
    """The options from which a model simulates its data, and the files that they name."""
    design, inputs, random = folder / "design.csv", folder / "inputs.csv", np.random.default_rng(1)
    if name == "measles":
        pd.DataFrame({"time": 1950 + np.arange(1, 101) * 7 / 365.25}).to_csv(design, index=False)
        inputs.write_text("time,pop,birthrate\n1949,3.3e6,5.8e4\n1953,3.4e6,5.6e4\n")
        return {"data": design, "time": "time", "inputs": inputs}
    if name == "pet":
        pd.DataFrame({"minutes": np.geomspace(0.2, 90, 32), "frame": 1}).to_csv(design, index=False)
    elif name == "logistic_regression":
        pd.DataFrame(random.normal(size=(300, 4)), columns=list("abcd")).assign(y=0).to_csv(design, index=False)
    elif name == "gmm":
        pd.DataFrame({"y": random.normal(size=100)}).to_csv(design, index=False)
    else:
        return {"rows": 1 if name == "node" else 100}
    return {"data": design}


def compare(program: Path, folder: Path) -> None:
    name, data = program.name, folder / "data.csv"
    design = write_design(name, folder)
    run(program, "simulate", design | {"paths": 1, "write_data": data})
    options = {key: value for key, value in design.items() if key != "rows"} | {"data": data}
    if name in FILTERS:
        command, method = "filter", "block" if name in ("ring", "coupled_measles") else "bootstrap"
        options |= {"particles": FILTERS[name], "method": method}
    elif name in STATIC:
        command, options = "sample", options | {"particles": STATIC[name]}
    else:
        command, options = "simulate", design | {"paths": 10**6}
    model = getattr(example_models, TWINS.get(name, name.title().replace("_", "")))()
    compiled = least_seconds(partial(run, program, command, options), 3)
    traced = least_seconds(partial(getattr(shoal, command), model, **options, **RUN), 3)
    print(f"| {name} | {command} | {compiled:.3f} | {traced:.3f} | {traced / compiled:.2f} |", flush=True)


def main(folder: str, *names: str) -> None:
    warnings.simplefilter("ignore", shoal.ShoalWarning)
    rows, inputs = {"time": [1950.01], "cases": [43]}, {"time": [1949, 1951], "pop": [3e6] * 2, "birthrate": [4e4] * 2}
    measles = partial(shoal.filter, example_models.Measles(), rows, time="time", inputs=inputs, particles=16, **RUN)
    print(f"Tracing measles, in a first call: {seconds_in_python(measles):.3f} s")
    small = partial(shoal.filter, example_models.LocalLevel(), ROOT / "examples/data/nile.csv", particles=100, **RUN)
    whole, tracing = least_seconds(small, 20), seconds_in_python(small)
    print(f"A small job: {1e3 * whole:.1f} ms in all, of which {1e3 * tracing:.1f} ms is in the model's methods")

    print("\n| Model | Command | C++ | Python | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or [*FILTERS, *STATIC, "option_price"]:
            compare(Path(folder) / name, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
