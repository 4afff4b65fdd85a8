"""Uses the smoothing and fitting commands as people do: run_commands.py CHECK PROGRAMS REFERENCES."""

import csv
import importlib.util
import json
import math
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
SOURCE = Path(__file__).resolve().parents[2]
NILE = "--data nile.csv --time year --seed 1"
PANEL = "--data panel.csv --time year --unit era --seed 1"
SHORT = {
    "smooth": f"smooth {NILE} --particles 2000",
    "pmmh": f"pmmh {NILE} --draws 201 --warmup 100 --keep-paths",
    "pgibbs": f"pgibbs {NILE} --draws 50 --warmup 50 --thin 1",
    "smc2": f"smc2 {NILE} --draws 200",
    "mle": f"mle {NILE} --box log_q=1:3",
    "if2": f"if2 {NILE} --starts 3 --iterations 30 --particles 200 --profile-over log_q=4:10:7",
    "panel": f"filter {PANEL} --particles 1000 --replicates 4",
    "units": f"pmmh {PANEL} --per-unit log_r --draws 200 --warmup 100",
}


def run(line, status=0):
    done = subprocess.run(shlex.split(line), capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == status, f"{line}: {done.stderr}"
    return done


def summary(line):
    return json.loads(run(f"{line} --json").stdout)


def values(path, group, variable):
    with open(path, encoding="utf-8") as file:
        return [float(r["value"]) for r in csv.DictReader(file) if (r["group"], r["variable"]) == (group, variable)]


def numbers(path):
    of_the_command_line = ("attributes,options,", "attributes,checksum,")
    return [line for line in Path(path).read_text().splitlines() if not line.startswith(of_the_command_line)]


def check_commands(_references):
    found = {
        name: summary(f"local_level {line} --output {name}.csv") for name, line in SHORT.items() if name != "panel"
    }
    for name in ["pmmh", "pgibbs", "smc2"]:
        assert found[name]["estimated"] == ["log_r", "log_q"] and found[name]["held"] == {}
        draws = values(f"{name}.csv", "posterior", "log_q")
        assert math.isclose(sum(draws) / len(draws), found[name]["posterior"]["log_q"]["mean"])
    assert found["smooth"]["smoother"] == "backward" and len(values("smooth.csv", "smooth", "level_q97.5")) == 100
    assert abs(found["smc2"]["log_evidence"] + 643.2) < 1
    assert abs(found["mle"]["estimates"]["log_q"] - 7.2889) < 1e-3
    assert abs(found["mle"]["standard_errors"]["log_q"] - 0.8731) < 1e-3
    assert abs(found["mle"]["correlations"]["log_q"]["log_r"] + 0.6106) < 1e-3
    assert abs(found["mle"]["aic"] - 1283.4234) < 1e-3
    assert found["if2"]["profiles"]["log_q"]["lower"] < 7.29 < found["if2"]["profiles"]["log_q"]["upper"]
    assert list(found["units"]["posterior"]) == ["log_r[early]", "log_r[late]", "log_q"]
    units = summary(f"local_level {SHORT['panel']}")
    assert math.isclose(sum(unit["log_likelihood"] for unit in units["units"].values()), units["log_likelihood"])

    # A forecast must use the value that the fit held, and not the model's default.
    held = summary(f"local_level pmmh {NILE} --fix log_q=12 --draws 50 --warmup 50 --output held.csv")
    assert held["held"] == {"log_q": 12} and any("effective sample size" in text for text in held["warnings"])
    ahead = summary(f"local_level forecast {NILE} --from held.csv --horizon 25 --particles 100")
    assert math.isclose(ahead["last_row"]["level"]["sd"], 5 * math.exp(6), rel_tol=0.05)

    with open("nile.csv", encoding="utf-8") as rows:
        stream = "local_level smc2 --data - --time year --draws 200 --seed 1 --json".split()
        answers = subprocess.run(stream, stdin=rows, capture_output=True, text=True, check=True).stdout.splitlines()
    last = json.loads(answers[-1])
    assert len(answers) == 100 and last["time"] == 1970 and last["log_evidence"] == found["smc2"]["log_evidence"]
    assert last["log_q_mean"] == values("smc2.csv", "sequence", "log_q_mean")[-1]

    assert "NAME=FROM:TO" in run(f"local_level if2 {NILE} --slice-over log_q=4-10", 2).stderr
    assert "no transition density" in run("sir pgibbs --data nile.csv --column B=flow", 2).stderr


def check_arviz(_references):
    import arviz

    for name in ["pmmh", "pgibbs", "units", "smc2"]:
        ours = summary(f"local_level {SHORT[name]} --fix log_q=7 --output {name}.nc")["posterior"]
        fit = arviz.from_netcdf(f"{name}.nc")
        assert fit["constant_data"]["log_q"] == 7
        theirs = arviz.summary(fit, var_names="log_r", round_to="none")
        # With an odd number of draws, summary() and rhat() fold about different medians. shoal's is that of rhat().
        theirs["r_hat"] = arviz.rhat(fit, var_names="log_r")["log_r"].values.ravel()
        assert list(theirs.index) == list(ours)
        chained = {"sd": "sd", "mcse": "mcse_mean", "r_hat": "r_hat", "ess_bulk": "ess_bulk", "ess_tail": "ess_tail"}
        for parameter, row in ours.items():
            for column, their_name in ({"mean": "mean"} | ({} if name == "smc2" else chained)).items():
                assert math.isclose(row[column], theirs.loc[parameter, their_name], rel_tol=1e-9), (name, column)
    assert arviz.from_netcdf("pmmh.nc")["posterior"]["level"].dims == ("chain", "draw", "time")

    # `sample` summarises its weighted particles, and writes a resampling of them, whose mean is as good.
    noise = random.Random(1)
    cases = [noise.gauss(0, 1) for _ in range(100)]
    Path("cases.csv").write_text("x,y\n" + "".join(f"{x},{int(x + noise.gauss(0, 1) > 0)}\n" for x in cases))
    ours = summary("logistic_regression sample --data cases.csv --seed 1 --output sample.nc")["posterior"]
    fit = arviz.from_netcdf("sample.nc")
    theirs = arviz.summary(fit, round_to="none")
    assert list(theirs.index) == list(ours) and fit["posterior"].sizes["chain"] == 16
    for parameter, row in ours.items():
        for column in ("r_hat", "ess_bulk", "ess_tail"):
            assert math.isclose(row[column], theirs.loc[parameter, column], rel_tol=1e-9), ("sample", column)
        error = row["sd"] / math.sqrt(16 * fit["posterior"].sizes["draw"])
        assert all(abs(row[column] - theirs.loc[parameter, column]) < 4 * error for column in ("mean", "sd"))


def check_chromium(_references):
    for name, line in SHORT.items():
        run(f"local_level {line} --report {name}.html")
        browser = (
            "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --user-data-dir=profile"
        )
        page = run(f"{browser} --dump-dom {Path(f'{name}.html').resolve().as_uri()}").stdout
        assert int(re.findall(r'<body data-drawn="(\d+)"', page)[0]) == page.count("<canvas "), name
        # An exact search has no traces to plot, so its report is the table of estimates.
        assert "log_q" in page if name == "mle" else page.count("<canvas ") >= 2, name
        assert "Not drawn:" not in page, name


def check_kill(_references):
    jobs = [
        f"pmmh {NILE} --draws 2000 --warmup 2000 --thin 2 --keep-paths --chains 2 --method bootstrap",
        f"pmmh {PANEL} --per-unit log_r --draws 2000 --method bootstrap",
        f"pgibbs {NILE} --draws 500 --warmup 500 --thin 1",
        f"smc2 {NILE} --draws 1000 --particles 8 --method bootstrap",
        f"if2 {NILE} --starts 4 --particles 500 --replicates 2 --profile-over log_q=4:10:5",
        f"smooth {NILE} --lag 30 --particles 40000",
        f"smooth {NILE} --particles 20000 --moves 60",
        f"filter {PANEL} --particles 1e5 --replicates 10",
    ]
    for job in jobs:
        seconds = summary(f"local_level {job} --output alone.csv")["seconds"]
        Path("saved").unlink(missing_ok=True)
        line = f"local_level {job} --output killed.csv --checkpoint saved --checkpoint-every {seconds / 20} --resume"
        kills = resumed = 0
        while True:
            resumed += Path("saved").exists()
            with subprocess.Popen(shlex.split(line), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                try:
                    assert process.wait(random.uniform(0.05, 0.3) * seconds * 1.1**kills) == 0, job
                    break
                except subprocess.TimeoutExpired:
                    process.kill()
                    kills += 1
        print(f"{job}: killed {kills} times, resumed {resumed}")
        assert resumed > 0 and numbers("alone.csv") == numbers("killed.csv"), job


def check_tutorial(references):
    """Runs the page's own commands, on the real outbreak."""
    page = (SOURCE / "docs/tutorial.md").read_text().replace("\\\n", "")
    lines = [line.replace("./outbreak", "sir") for line in re.findall(r"^\./outbreak .*", page, re.MULTILINE)]
    found = {}
    for line in lines:
        found[line.split()[1]] = summary(line if "describe" in line or "--seed" in line else f"{line} --seed 1")
        shutil.copy(references / "data/bsflu.csv", "bsflu.csv")
    assert all(result.get("warnings", []) == [] for result in found.values())
    assert abs(found["filter"]["log_likelihood"] + 60.290264) < 4 * found["filter"]["standard_error"]

    # Two more algorithms are the check on the first.
    other = summary("sir smc2 --data bsflu.csv --seed 1")["posterior"]
    for name, row in found["pmmh"]["posterior"].items():
        assert row["r_hat"] < 1.01 and row["ess_tail"] > 400
        assert abs(row["mean"] - other[name]["mean"]) < 4 * math.hypot(row["mcse"], row["sd"] / math.sqrt(666))
        assert row["q2.5"] < found["if2"]["estimates"][name] < row["q97.5"]
    with open("bsflu.csv", encoding="utf-8") as file:
        in_bed = [float(row["B"]) for row in csv.DictReader(file)]
    for seen, smoothed in zip(in_bed, values("smooth.csv", "smooth", "I_mean"), strict=True):
        assert abs(seen - smoothed) < 3 * math.sqrt(smoothed)
    ahead = values("forecast.csv", "forecast", "B_mean")
    assert ahead == sorted(ahead, reverse=True) and ahead[0] < in_bed[-2]


def main():
    name, programs, references = sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3]).resolve()
    needs = {
        "arviz": importlib.util.find_spec("arviz"),
        "chromium": shutil.which("chromium"),
        "tutorial": (references / "data/bsflu.csv").exists(),
    }
    if not needs.get(name, True):
        print(f"what the check of {name} needs is absent")
        return SKIPPED
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory(prefix="shoal test ") as folder:
        os.chdir(folder)
        header, *rows = (SOURCE / "examples/data/nile.csv").read_text().split()
        Path("nile.csv").write_text("\n".join([header, *rows]))
        eras = [f"{row},{'early' if k < 30 else 'late'}" for k, row in enumerate(rows)]
        Path("panel.csv").write_text("\n".join([f"{header},era", *eras]))
        globals()[f"check_{name}"](references)
    return 0


if __name__ == "__main__":
    sys.exit(main())
