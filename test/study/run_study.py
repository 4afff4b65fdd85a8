"""Runs a study through the command line: run_study.py manual|arviz PROGRAMS."""

import csv
import importlib.util
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SKIPPED = 77
SOURCE = Path(__file__).resolve().parents[2]
TRUTH = {"R0": 56.8, "amplitude": 0.554, "rho": 0.488}


def summaries(script: str) -> list[dict[str, Any]]:
    """Runs a shell script, and gives the summary of each of its commands."""
    as_json = "".join(f'{name}() {{ command {name} "$@" --json; }}\n' for name in ["measles", "logistic_regression"])
    done = subprocess.run(["sh", "-ec", as_json + script], stdout=subprocess.PIPE, text=True, timeout=900, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def values(path: str, group: str, variable: str) -> list[float]:
    with open(path, encoding="utf-8") as file:
        return [float(r["value"]) for r in csv.DictReader(file) if (r["group"], r["variable"]) == (group, variable)]


def check_manual() -> None:
    """Runs the page's own commands, and compares their answers with the truth behind its simulated data."""
    script = "".join(re.findall(r"```sh\n(.*?)```", (SOURCE / "docs/study.md").read_text(), re.DOTALL))
    _, fit, profile, checked, too_sure, smoothed, *_ = summaries(script)
    for name, value in TRUTH.items():
        assert abs(fit["estimates"][name] - value) < 4 * fit["standard_errors"][name] < value, name
    assert profile["profiles"]["rho"]["lower"] < fit["estimates"]["rho"] < profile["profiles"]["rho"]["upper"]

    good, poor = checked["streams"]["cases"], too_sure["streams"]["cases"]
    assert min(good["uniformity_p"], good["independence_p"]) > 0.001
    assert min(poor["uniformity_p"], poor["independence_p"]) < 0.001

    assert smoothed["least_ancestors"] >= 50
    assert all(smoothed["parameters"][name] == fit["estimates"][name] for name in TRUTH)
    with open("simulated.csv", encoding="utf-8") as file:
        recovered = [float(row["recovered"]) for row in csv.DictReader(file)]
    bands = zip(*(values("smooth.csv", "smooth", f"recovered_q{level}") for level in ["2.5", "97.5"]), strict=True)
    assert sum(low <= truth <= high for truth, (low, high) in zip(recovered, bands, strict=True)) > 0.7 * len(recovered)

    changed, fitted = (sum(values(f"{name}.csv", "forecast", "cases_mean")[:26]) for name in ["scenario", "as_fitted"])
    assert changed < fitted / 2
    assert len(Path("sets.csv").read_text(encoding="utf-8").splitlines()) == 1 + 20 * 104


def check_arviz() -> None:
    """ArviZ's leave-one-out estimate must match fits that each leave out a row."""
    import arviz

    chance = random.Random(1)
    xs = [chance.gauss(0, 1) for _ in range(20)]
    rows = [f"{x},{int(chance.random() < 1 / (1 + math.exp(-x)))}" for x in xs]
    Path("all.csv").write_text("\n".join(["x,y", *rows]), encoding="utf-8")
    summaries("logistic_regression sample --data all.csv --seed 1 --output fit.nc")
    fit = arviz.from_netcdf("fit.nc")
    assert fit["posterior_predictive"]["y"].shape[2:] == fit["observed_data"]["y"].shape == (20,)

    # The model scales its covariate by the whole column, so a row is left out by making only its outcome missing.
    exact = 0.0
    for k, x in enumerate(xs):
        Path("rest.csv").write_text("\n".join(["x,y", *rows[:k], f"{x},NA", *rows[k + 1 :]]), encoding="utf-8")
        summaries(
            f"logistic_regression sample --data rest.csv --seed {k} --output rest.nc --no-predictive\n"
            "logistic_regression check --data all.csv --from rest.nc --seed 1 --output check.csv"
        )
        exact += values("check.csv", "row_log_likelihood", "total")[k]
    estimate = arviz.loo(fit)
    assert abs((getattr(estimate, "elpd", None) or estimate.elpd_loo) - exact) < 0.3


def main() -> int:
    name, programs = sys.argv[1], Path(sys.argv[2]).resolve()
    if name == "arviz" and not importlib.util.find_spec("arviz"):
        print("ArviZ is absent")
        return SKIPPED
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory(prefix="shoal test ") as folder:
        os.chdir(folder)
        {"manual": check_manual, "arviz": check_arviz}[name]()
    return 0


if __name__ == "__main__":
    sys.exit(main())
