"""Times `sample` with its default options on the posteriors of posteriordb, on one core, beside NumPyro.

    pip install numpyro
    python bench/posteriors.py build/release/bin/bench_posteriordb FOLDER

FOLDER has each posterior's data as NAME.csv, and its reference as NAME.ref.csv with the columns name, mean, sd and n
(the number of reference draws). The unit is the least bulk ESS of any variable for each CPU second of the whole
process, so both sides pay for starting and compiling. The exit status is 1 if an answer is wrong or a target is missed.
"""

import argparse
import csv
import json
import math
import os
import resource
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEER = Path(__file__).resolve().parent / "peers/numpyro_peer.py"


@dataclass
class Posterior:
    model: str
    data: str
    target: float = 2  # as a multiple of NumPyro's rate


POSTERIORS = {name: Posterior(name, name) for name in "schools ark garch gp mix hmm lv onecomp diamonds".split()} | {
    "centred": Posterior("centred", "schools"),
    "kidiq": Posterior("kidiq", "kidiq", 7.4),
    "radon_mn": Posterior("radon", "radon_mn"),
    "radon_all": Posterior("radon", "radon_all"),
}


def timed(command: list[str]) -> tuple[Any, float]:
    """The JSON that a command prints, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def largest_error(posterior: Any, reference: Path) -> float:
    """The largest distance of a mean from its reference, in their joint standard errors."""
    with reference.open() as file:
        rows = list(csv.DictReader(file))
    return max(
        abs(posterior[row["name"]]["mean"] - float(row["mean"]))
        / (float(row["sd"]) * math.sqrt(1 / posterior[row["name"]]["ess_bulk"] + 1 / float(row["n"])))
        for row in rows
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(POSTERIORS), default=list(POSTERIORS))
    parser.add_argument("--seed", default="1")
    parser.add_argument("--no-peer", action="store_true", help="time shoal alone")
    args = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    print(f"{'posterior':10} {'seconds':>8} {'ESS':>6} {'ESS/s':>8} {'NumPyro':>8} {'ratio':>7} {'error':>6}")
    failures = 0
    for name in args.only:
        job = POSTERIORS[name]
        data = args.folder / f"{job.data}.csv"
        options = ["--data", str(data), "--device", "cpu", "--threads", "1", "--seed", args.seed, "--json"]
        result, seconds = timed([args.program, job.model, "sample", *options])
        ess = min(variable["ess_bulk"] for variable in result["posterior"].values())
        error = largest_error(result["posterior"], data.with_suffix(".ref.csv"))
        peer_rate = math.nan
        if not args.no_peer:
            peer, peer_seconds = timed([sys.executable, str(PEER), job.model, str(data)])
            peer_rate = peer["ess"] / peer_seconds
        ratio = ess / seconds / peer_rate
        verdict = "WRONG" if error > 4.5 else "SLOW" if ratio < job.target else ""
        failures += verdict != ""
        figures = f"{seconds:8.2f} {ess:6.0f} {ess / seconds:8.0f} {peer_rate:8.1f} {ratio:7.1f} {error:6.1f}"
        print(f"{name:10} {figures} {verdict}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
