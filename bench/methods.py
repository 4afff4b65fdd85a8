"""Compares filter methods by the variance of a log-likelihood times the seconds that one filter takes.

    python bench/methods.py build/release/bin/bench_methods --data FOLDER [--device gpu] [--precision single]

FOLDER has the two series of returns, gbpusd_1981_85.csv and sp500.csv; without it only the examples run. The twisted
filter's time includes the fit of its twists. The exit status is 1 if a target is missed.
"""

import argparse
import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

LEAST_TWISTED_GAIN = 30
MOST_CHOOSER_LOSS = 1.5
SERIES = {
    "gbpusd_1981_85.csv": ["--column", "ret"],
    "sp500.csv": ["--column", "y", "--mu", "-0.19", "--rho", "0.984", "--sigma", "0.18"],
}

Run = dict[str, Any]


def runs_of(command: list[str]) -> list[Run]:
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def cost(run: Run) -> float:
    """Infinite if the weights of any filter vanished."""
    return math.inf if run["variance"] is None else float(run["variance"] * run["seconds"])


def gain(run: Run, bootstrap: Run) -> float:
    return math.inf if cost(run) == 0 else 1 if cost(run) == cost(bootstrap) else cost(bootstrap) / cost(run)


def line(run: Run) -> str:
    variance = math.inf if run["variance"] is None else run["variance"]
    return (
        f"  {run['model']:<22}{run['method']:<10}{run['particles']:>6} particles  variance {variance:<9.3g}"
        f"{1e3 * run['seconds']:>9.3g} ms  product {cost(run):<9.3g}"
    )


def compare_on_series(command: list[str], path: Path) -> bool:
    runs = runs_of([*command, "--data", str(path), *SERIES[path.name]])
    print(f"{path.name} on {runs[0]['device']}", *map(line, runs), sep="\n")
    twisted, bootstrap = (min((r for r in runs if r["role"] == role), key=cost) for role in ["twisted", "bootstrap"])
    print(f"  twisted is {gain(twisted, bootstrap):.0f} times better; the target is {LEAST_TWISTED_GAIN}")
    return gain(twisted, bootstrap) >= LEAST_TWISTED_GAIN


def compare_on_examples(command: list[str]) -> bool:
    runs = runs_of(command)
    print(f"The chooser's pick on {runs[0]['device']}")
    gains = []
    for pick in (run for run in runs if run["role"] == "pick"):
        bootstrap = next(run for run in runs if run["model"] == pick["model"] and run["method"] == "bootstrap")
        gains.append(gain(pick, bootstrap))
        print(f"{line(pick)} {gains[-1]:.3g} times bootstrap; chosen in {pick['choice_seconds']:.2g} s")
    return min(gains) >= 1 / MOST_CHOOSER_LOSS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--data", type=Path, help="the folder with the series of returns")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="double", choices=["single", "double"])
    parser.add_argument("--threads", default="1")
    parser.add_argument("--filters", default="1000", help="in a batch, for the series of returns")
    parser.add_argument("--example-filters", default="200", help="in a batch, for the examples")
    args = parser.parse_args()
    command = [args.program, "--device", args.device, "--precision", args.precision, "--threads", args.threads]
    met = [compare_on_series([*command, "--filters", args.filters], args.data / name) for name in SERIES if args.data]
    met.append(compare_on_examples([*command, "--filters", args.example_filters]))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
