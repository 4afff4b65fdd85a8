"""Measures how PMMH chains and one large `sv` population scale over ranks, and what the ranks send.

    python3 bench/mpi_scaling.py build/release/bin

Each rank has one thread. A time is the run's own `seconds`, which leaves out MPI's start. "Apart" runs each rank's
share as a process of its own, all at once and with no messages: it is what this machine's cores and memory allow.
"""

import argparse
import json
import math
import os
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

LAUNCHER = "mpirun --oversubscribe --use-hwthread-cpus --bind-to hwthread:if-supported,overload-allowed"
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def write_returns(path: Path, rows: int) -> list[str]:
    mu, rho, sigma = 2 * math.log(0.6338), 0.9731, 0.1726
    draws, x, lines = random.Random(1), mu, ["ret"]
    for _ in range(rows):
        x = draws.gauss(mu + rho * (x - mu), sigma)
        lines.append(f"{draws.gauss(0, math.exp(x / 2)):.5f}")
    path.write_text("\n".join(lines) + "\n")
    return ["--data", str(path), "--option", "demean=false"]


class Runner:
    def __init__(self, options: argparse.Namespace) -> None:
        self.program = str(options.binaries / "stochastic_volatility")
        self.launcher = shlex.split(options.launcher)
        self.common = ["--device", options.device, "--precision", options.precision, "--threads", "1"]

    def __call__(self, ranks: int, words: list[str], apart: bool = False) -> dict[str, Any]:
        command = [*self.launcher, "-n", str(ranks), self.program, *words, *self.common, "--seed", "1", "--json"]
        environment = os.environ | AS_ROOT | ({"SHOAL_MPI": "off"} if apart else {})
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        if done.returncode != 0:
            sys.exit(f"{shlex.join(command)}\n{done.stderr}")
        return max((json.loads(line) for line in done.stdout.splitlines()), key=lambda result: result["seconds"])


def report_speed(run: Runner, name: str, ranks: int, whole: list[str], share: list[str], answer: str) -> None:
    one, apart = run(1, whole), run(ranks, share, apart=True)
    many = min((run(ranks, whole) for _ in range(2)), key=lambda result: result["seconds"])
    if many[answer] != one[answer]:
        sys.exit(f"{name}: the results differ between 1 and {ranks} ranks")
    shares = [one["seconds"] / result["seconds"] / ranks for result in (many, apart)]
    print(f"{name}: {one['seconds']:.2f} s on 1 rank, {many['seconds']:.3f} s on {ranks}, with the same bits")
    print(f"  {shares[0]:.0%} of linear speed-up; apart, {shares[1]:.0%}", flush=True)


def report_traffic(run: Runner, name: str, ranks: int, short: list[str], long: list[str], steps: int) -> None:
    before, after = run(ranks, short), run(ranks, long)
    rounds, messages, size = ((after[key] - before[key]) / steps for key in ["mpi_rounds", "mpi_messages", "mpi_bytes"])
    print(f"{name}: {rounds:.2f} rounds; from each rank {messages / ranks:.1f} messages and {size / ranks:.0f} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binaries", type=Path, help="the folder that holds stochastic_volatility")
    parser.add_argument("--ranks", type=int, default=16)
    parser.add_argument("--particles", type=int, default=1 << 22)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="double")
    parser.add_argument("--launcher", default=LAUNCHER)
    parser.add_argument("--only", choices=["speed", "traffic"])
    options = parser.parse_args()
    run, ranks, particles = Runner(options), options.ranks, options.particles

    with tempfile.TemporaryDirectory() as folder:
        data = {rows: write_returns(Path(folder) / f"{rows}.csv", rows) for rows in [2, 102, 300]}

        def population(rows: int, count: int, *more: str) -> list[str]:
            return ["filter", *data[rows], "--particles", str(count), *more]

        def chains(rows: int, count: int, draws: int) -> list[str]:
            sizes = ["--chains", str(count), "--warmup", "20", "--draws", str(draws), "--particles", "2000"]
            return ["pmmh", *data[rows], *sizes, "--method", "bootstrap"]

        if options.only != "traffic":
            whole, share = population(300, particles), population(300, particles // ranks)
            report_speed(run, f"sv, {particles} particles", ranks, whole, share, "log_likelihood")
            whole, share = chains(300, ranks, 100), chains(300, 1, 100)
            report_speed(run, f"PMMH, {ranks} chains", ranks, whole, share, "acceptance_by_chain")
        if options.only != "speed":
            for threshold in ["0.5", "1"]:
                short, long = (population(rows, particles, "--threshold", threshold) for rows in [2, 102])
                report_traffic(run, f"a step of sv, threshold {threshold}", ranks, short, long, 100)
            report_traffic(run, "an iteration of PMMH", ranks, chains(2, ranks, 10), chains(2, ranks, 110), 100)


if __name__ == "__main__":
    main()
