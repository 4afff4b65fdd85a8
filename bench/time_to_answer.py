"""Times default fits from the start of the process to its end, beside stochvol and NumPyro where they are installed.

    python bench/time_to_answer.py build/release/bin DATA_FOLDER [--only one-core|machine] [--rscript R] [--python P]

DATA_FOLDER holds gbpusd_1981_85.csv (945 returns), sp500.csv (5,030) and bsflu.csv. On one core, the unit is the least
bulk effective sample size (ESS) of any parameter for each CPU second. The peers have their usual priors, and ArviZ
computes their ESS. On the whole machine, the unit is the wall-clock time.
"""

import argparse
import io
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

PEERS = Path(__file__).resolve().parent / "peers"
SERIES = {"945 days": ("gbpusd_1981_85.csv", "ret"), "5,030 days": ("sp500.csv", "y")}


@dataclass
class Process:
    output: str
    cpu_seconds: float
    wall_seconds: float


def run(command: list[str], one_core: bool) -> Process:
    def confine() -> None:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    def children_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    cpu, wall = children_seconds(), time.perf_counter()
    done = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, preexec_fn=confine if one_core else None
    )
    return Process(done.stdout, children_seconds() - cpu, time.perf_counter() - wall)


def report(job: str, sampler: str, process: Process, ess: float, remark: str = "") -> None:
    seconds = f"{process.wall_seconds:8.2f} s {process.cpu_seconds:8.2f} CPU s"
    rate = f"ESS {ess:6.0f} {ess / process.cpu_seconds:7.0f} a CPU second"
    print(f"{job:24}{sampler:20}{seconds}  {rate}  {remark}", flush=True)


def time_shoal(job: str, command: list[str], one_core: bool, device: str = "auto") -> Process:
    process = run([*command, "--seed", "1", "--json", "--device", device], one_core)
    result = json.loads(process.output)
    means = ", ".join(f"{name} {row['mean']:.4g}" for name, row in result["posterior"].items())
    remark = f"{result['method']} with {result['particles']} particles on {result['device']}; {means}"
    ess = min(row["ess_bulk"] for row in result["posterior"].values())
    report(job, "shoal, one core" if one_core else f"shoal, {device}", process, ess, remark)
    return process


def time_peer(job: str, name: str, command: list[str], chains: int) -> None:
    import arviz
    import numpy

    process = run(command, one_core=True)
    draws = numpy.loadtxt(io.StringIO(process.output), delimiter=",", skiprows=1)
    report(job, name, process, min(float(arviz.ess(column.reshape(chains, -1))) for column in draws.T))


def succeeds(command: list[str]) -> bool:
    return shutil.which(command[0]) is not None and subprocess.run(command, capture_output=True).returncode == 0


def volatility_command(options: argparse.Namespace, series: str) -> list[str]:
    file, column = SERIES[series]
    program = str(options.programs / "stochastic_volatility")
    return [program, "pmmh", "--data", str(options.data / file), "--column", f"ret={column}"]


def compare_on_one_core(options: argparse.Namespace) -> None:
    peers = [
        ("stochvol", [options.rscript, "-e", "library(stochvol)"], "stochvol_peer.R", 1),
        ("NumPyro", [options.python, "-c", "import numpyro"], "numpyro_volatility.py", 4),
    ]
    installed = [peer for peer in peers if not options.no_peers and succeeds(peer[1])]
    for series, (file, column) in SERIES.items():
        job = f"volatility, {series}"
        time_shoal(job, volatility_command(options, series), one_core=True, device="cpu")
        for name, probe, script, chains in installed:
            time_peer(job, name, [probe[0], str(PEERS / script), str(options.data / file), column], chains)


def time_on_the_machine(options: argparse.Namespace) -> None:
    for device in options.devices:
        time_shoal("volatility, 945 days", volatility_command(options, "945 days"), one_core=False, device=device)
    sir = [str(options.programs / "sir"), "pmmh", "--data", str(options.data / "bsflu.csv")]
    alone, together = (time_shoal("sir", sir, one_core, device="cpu") for one_core in [True, False])
    cores = len(os.sched_getaffinity(0))
    print(f"sir is {alone.wall_seconds / together.wall_seconds:.1f} times faster on {cores} cores than on one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path, help="the folder of the examples' programs")
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--only", choices=["one-core", "machine"])
    parser.add_argument("--devices", nargs="+", default=["auto"], help="for the fit on the whole machine")
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has stochvol")
    parser.add_argument("--python", default=sys.executable, help="a Python that has NumPyro")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if options.only != "machine":
        compare_on_one_core(options)
    if options.only != "one-core":
        time_on_the_machine(options)


if __name__ == "__main__":
    main()
