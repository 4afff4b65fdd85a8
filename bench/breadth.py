"""Times every command, method and distribution on a small and a large input, and prints tables in Markdown.

python3 bench/breadth.py                          on the CPU
python3 bench/breadth.py --device gpu quantiles   only the cases whose names match a regular expression

A command's seconds are those of its --json, which include opening the device but not reading or writing files; the
whole process is timed beside them. Library calls are timed warm. The exit status is 1 if a case fails, or if a check
of memory or of scaling does.
"""

import argparse
import json
import math
import os
import random
import re
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SCHEMES = ["stratified", "multinomial", "residual", "residual-stratified", "residual-systematic"]
LEVELS = "--quantiles 0.025,0.5,0.975"
WIDE = "--option size=50"
STATES = (40, 400, 4000)

# The data sets, as the command that simulates each.
SIMULATED = {
    "level": "local_level --rows 100",
    "rows10": "local_level --rows 10",
    "long": "local_level --rows 100000",
    "rows1000": "local_level --rows 1000",
    "sv": "stochastic_volatility --rows 100",
    "leverage": "leverage --rows 100",
    "regimes": "regime_switching --rows 100",
    "tracking": "tracking --rows 100",
    "bearings": "bearings --rows 100",
    "sir": "sir --rows 14",
    "seir": "seir --rows 20",
    "lorenz": f"lorenz96 --rows 100 {WIDE}",
    **{f"lorenz{size}": f"lorenz96 --rows 20 --option size={size}" for size in STATES},
}

# The even and the ragged panel have 9,000 rows each. A command comes with its name, particles and passes.
PANEL_COMMANDS = [
    ("filter", "filter --particles {n}", 1000, 1),
    ("pmmh", "pmmh --chains 2 --warmup 0 --draws 20 --particles {n}", 128, 140),
]
STATE_COMMANDS = [("smooth", "smooth"), ("forecast", "forecast --horizon 20 --paths 1000")]
BY_STATES = "--data @lorenz{n}.csv --option size={n} --particles 1000"


@dataclass
class Case:
    name: str
    command: str  # {n} is the size, and a word that starts with @ is a file in the scratch folder
    sizes: tuple[int, ...]  # the small one and, for a CPU, the large one
    work: float  # for each unit of the size
    unit: str = "particle-steps"
    stdin: str = ""


def filtering(name: str, program: str, data: str, options: str = "", large: int = 2**19, rows: int = 100) -> Case:
    return Case(
        f"filter {name}",
        f"{program} filter --data @{data}.csv --particles {{n}} {options}",
        (min(10**4, large // 8), large),
        rows,
    )


def cases() -> list[Case]:
    level, sv = "local_level", "stochastic_volatility"
    long = f"{level} filter --data @long.csv --particles {{n}}"
    smooth = f"{level} smooth --data @level.csv --method bootstrap --particles {{n}}"
    fit = "--data @level.csv"
    draws = f"{fit} --from @draws.csv"
    sample = "logistic_regression sample --data @logistic.csv --particles {n}"
    return [
        Case("start-up", f"{level} filter --data @level.csv --particles {{n}}", (1,), 1, "runs"),
        filtering("sv", sv, "sv"),
        filtering("sv, odd N", sv, "sv", large=2**19 - 24_287),
        filtering("sv, single precision", sv, "sv", "--precision single"),
        filtering("sv, quantiles", sv, "sv", LEVELS),
        filtering("sv, predicted, CSV and report", sv, "sv", "--predicted --output @out.csv --report @out.html"),
        filtering("sv, checkpoint", sv, "sv", "--checkpoint @out.ckpt"),
        Case(
            "filter sv, 16 replicates, quantiles",
            f"{sv} filter --data @sv.csv --particles {{n}} --replicates 16 {LEVELS}",
            (1000, 2**15),
            1600,
        ),
        *(
            filtering(f"sv, {s} at each row", sv, "sv", f"--resampler {s} --threshold 1")
            for s in ["systematic", *SCHEMES]
        ),
        filtering("degenerate weights", level, "level", "--set log_r=-20"),
        filtering("degenerate weights, quantiles", level, "level", f"--set log_r=-20 {LEVELS}"),
        filtering("leverage", "leverage", "leverage"),
        filtering("regime switching", "regime_switching", "regimes"),
        filtering("regime switching, quantiles", "regime_switching", "regimes", LEVELS),
        filtering("tracking", "tracking", "tracking", large=2**17),
        filtering("bearings, bootstrap", "bearings", "bearings", "--method bootstrap", 2**17),
        filtering("bearings, guided", "bearings", "bearings", "--method guided", 2**17),
        filtering("sir", "sir", "sir", large=2**18, rows=14),
        filtering("sir, quantiles", "sir", "sir", LEVELS, 2**18, 14),
        filtering("seir", "seir", "seir", large=2**14, rows=20),
        filtering("50 states", "lorenz96", "lorenz", WIDE, 2**15),
        filtering("50 states, quantiles", "lorenz96", "lorenz", f"{WIDE} {LEVELS}", 2**15),
        Case("filter 100,000 rows", long, (100,), 1000, "rows"),
        Case("filter 100,000 rows, CSV", f"{long} --output @out.csv", (100,), 1000, "rows"),
        Case("filter 100,000 rows, NetCDF", f"{long} --output @out.nc", (100,), 1000, "rows"),
        Case(
            "filter 1,000 rows, quantiles",
            f"{level} filter --data @rows1000.csv --particles {{n}} {LEVELS}",
            (100,),
            10,
            "rows",
        ),
        Case(
            "filter 1,000 rows, streamed",
            f"{level} filter --data - --particles {{n}}",
            (100,),
            10,
            "rows",
            "rows1000.csv",
        ),
        Case(
            "filter panel of 20", f"{level} filter --data @panel.csv --unit unit --particles {{n}}", (1000, 2**15), 2000
        ),
        *(
            Case(f"{name} {shape} panel", f"{level} {command} --data @{shape}.csv --unit unit", (size,), 9000 * passes)
            for name, command, size, passes in PANEL_COMMANDS
            for shape in ["even", "ragged"]
        ),
        *(
            Case(f"{name} by states", f"lorenz96 {command} {BY_STATES}", STATES, 20_000, "state-steps")
            for name, command in STATE_COMMANDS
        ),
        *(
            Case(f"smooth {s}", f"{smooth} --smoother {s}", (10**4, 2**16), 100)
            for s in ["backward", "genealogy", "fixed-lag"]
        ),
        Case("simulate", "option_price simulate --rows 100 --step 0.01 --paths {n}", (10**4, 2**18), 100, "path-steps"),
        Case(
            "simulate, no quantiles",
            "option_price simulate --rows 100 --step 0.01 --paths {n} --quantiles none",
            (10**4, 2**18),
            100,
            "path-steps",
        ),
        Case(
            "simulate, all paths to CSV",
            f"{level} simulate --rows 100 --paths {{n}} --keep {{n}} --output @out.csv",
            (5000,),
            100,
            "path-steps",
        ),
        Case("filter from draws", f"{level} filter {draws} --particles {{n}}", (100, 10**4), 100 * 100),
        Case("smooth from draws", f"{level} smooth {draws} --replicates {{n}}", (10, 1000), 1, "filters"),
        Case("smooth, pooled", f"{smooth} --smoother genealogy --replicates 100", (100, 10**4), 100 * 100),
        Case("simulate from draws", f"{level} simulate {draws} --paths {{n}}", (10**4, 2**18), 100, "path-steps"),
        Case(
            "simulate a scenario",
            f"{level} simulate {fit} --change log_q=50%@50 --paths {{n}}",
            (10**4, 2**18),
            100,
            "path-steps",
        ),
        Case(
            "simulate data sets of a panel",
            f"{level} simulate --data @panel.csv --unit unit --gaps --paths 1 --data-sets {{n}} --write-data @out.csv",
            (2, 500),
            2000,
            "rows",
        ),
        Case("if2 from draws", f"{level} if2 {draws} --starts {{n}} --iterations 10", (2, 32), 1, "searches"),
        Case("check", f"{level} check --data @rows{{n}}.csv", (10, 1000), 1, "rows"),
        Case("check from draws", f"{level} check {draws} --particles {{n}}", (100, 10**4), 100 * 100),
        Case("check 50 streams", f"lorenz96 check --data @lorenz.csv {WIDE} --particles {{n}}", (100, 1000), 100),
        Case(
            "check a static model",
            "logistic_regression check --data @logistic.csv --from @static.nc --predictions {n}",
            (400, 40_000),
            200,
            "predictions",
        ),
        Case("sample with ArviZ's groups", f"{sample} --output @out.nc", (1024, 2**14), 1, "particles"),
        Case("forecast", f"{level} forecast {fit} --horizon 100 --paths {{n}}", (10**4, 2**18), 100, "path-steps"),
        Case("forecast from draws", f"{level} forecast {fit} --from @draws.csv --paths {{n}}", (1000,), 1, "paths"),
        Case(
            "pmmh",
            f"{level} pmmh {fit} --chains {{n}} --particles 256 --warmup 100 --draws 200",
            (4, 16),
            300,
            "iterations",
        ),
        Case("pgibbs", f"{level} pgibbs {fit} --chains {{n}} --warmup 50 --draws 50", (4, 16), 100, "sweeps"),
        Case("smc2", f"{level} smc2 {fit} --draws {{n}}", (200, 1000), 100, "filter-rows"),
        Case("if2", f"{level} if2 {fit} --iterations 10 --particles {{n}}", (1000, 4000), 8000),
        *(
            Case(f"sample {m}", f"{sample} --method {m}", (2**12, 2**14), 1, "particles")
            for m in ["waste-free", "tempering", "ibis"]
        ),
        *(Case(f"sample {m}", f"{sample} --move {m}", (2**12, 2**14), 1, "particles") for m in ["random-walk", "mala"]),
        *language_cases(),
    ]


def language_cases() -> list[Case]:
    def filtered(name: str, model: str, options: str, sizes: tuple[int, ...]) -> Case:
        return Case(f"language: {name}", f"bench_features {model} filter --particles {{n}} {options}", sizes, 100)

    def sampled(name: str, model: str, options: str) -> Case:
        return Case(f"language: {name}", f"bench_features {model} sample {options}", (4096,), 1, "particles")

    seasons = "--data @seasons.csv --time time --inputs @closures.csv"
    return [
        *(
            filtered(f"stiff solver, {k} states", "stiff", f"--data @stiff.csv --option size={k}", (256, 4096))
            for k in (3, 12)
        ),
        *(
            filtered(f"{k} splines, steps, counters", "seasons", f"{seasons} --option size={k}", (10**4, 2**17))
            for k in (6, 52)
        ),
        *(
            filtered(f"lists of {k}", "repeats", f"--data @list{k}.csv --time time --option size={k}", (10**4, 2**17))
            for k in (4, 64)
        ),
        *(sampled(f"{k} labels, flat prior, factor", "groups", f"--data @groups{k}.csv") for k in (4, 100)),
        *(
            sampled(f"LKJ and ordered, {k} rows", "correlated", f"--data @normals{k}.csv --option size={k}")
            for k in (3, 8)
        ),
    ]


@dataclass
class Outcome:
    lines: list[dict[str, Any]]
    process_seconds: float
    usage: resource.struct_rusage

    @property
    def peak_bytes(self) -> int:
        return self.usage.ru_maxrss * 1024

    @property
    def seconds(self) -> float:
        return float(sum(line["seconds"] for line in self.lines))


class Bench:
    def __init__(self, programs: Path, device: str, folder: Path) -> None:
        self.programs, self.device, self.folder = programs, device, folder
        self.failed = False
        self.make_data()
        self.device_name = str(self.run("local_level filter --data @level.csv").lines[0]["device"])
        self.on_gpu = "GPU" in self.device_name.upper()

    def spawn(self, words: list[str], stdin: str = "") -> tuple[str, float, resource.struct_rusage]:
        """Gives the output, the seconds and the resources used."""
        source = self.folder / stdin if stdin else Path(os.devnull)
        with source.open() as given, tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            child = subprocess.Popen([self.programs / words[0], *words[1:]], stdin=given, stdout=out, stderr=errors)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            errors.seek(0)
            if child.returncode != 0:
                raise OSError(f"{shlex.join(words)} ended with {child.returncode}: {errors.read().strip()}")
            return out.read(), seconds, usage

    def run(self, command: str, stdin: str = "", device: str = "") -> Outcome:
        words = [str(self.folder / word[1:]) if word[0] == "@" else word for word in command.split()]
        text, seconds, usage = self.spawn([*words, "--json", "--seed", "1", "--device", device or self.device], stdin)
        return Outcome([json.loads(line) for line in text.splitlines()], seconds, usage)

    def run_case(self, case: Case, size: int) -> Outcome:
        with tempfile.TemporaryDirectory(dir=self.folder) as own:
            return self.run(case.command.format(n=size).replace("@out", f"@{Path(own).name}/out"), case.stdin)

    def make_data(self) -> None:
        for name, command in SIMULATED.items():
            program, options = command.split(" ", 1)
            self.run(f"{program} simulate {options} --paths 1 --quantiles none --write-data @{name}.csv", device="cpu")
        header, *rows = (self.folder / "level.csv").read_text().splitlines()
        self.write("panel", f"unit,{header}", (f"u{unit},{row}" for unit in range(20) for row in rows))
        for name, lengths in [("even", [9] * 1000), ("ragged", [4] * 999 + [5004])]:
            cells = (f"u{u},{rows[r % 100].split(',')[-1]}" for u, count in enumerate(lengths) for r in range(count))
            self.write(name, "unit,flow", cells)
        self.run("local_level pmmh --data @level.csv --particles 64 --draws 1000 --output @draws.csv", device="cpu")
        chance = random.Random(1)
        points = [[chance.gauss(0, 1) for _ in range(5)] for _ in range(200)]
        outcomes = [int(chance.random() < 1 / (1 + math.exp(x[0] - x[1] / 2))) for x in points]
        self.write(
            "logistic", "a,b,c,d,e,y", (",".join(map(str, [*x, y])) for x, y in zip(points, outcomes, strict=True))
        )
        self.run("logistic_regression sample --data @logistic.csv --output @static.nc", device="cpu")
        self.make_language_data(chance)

    def make_language_data(self, chance: random.Random) -> None:
        days = range(1, 101)
        self.write("stiff", "y", (str(chance.gauss(1, 0.2)) for _ in days))
        self.write("seasons", "time,cases", (f"{t},{chance.randint(3, 8) if t % 3 == 0 else 'NA'}" for t in days))
        self.write("closures", "time,closed", ["0,0", "20.5,1", "60,0"])
        for most in (4, 64):
            lines = (f"{t},{chance.gauss(0, 1)}" for t in days for _ in range(chance.randint(1, most)))
            self.write(f"list{most}", "time,y", lines)
        for count in (4, 100):
            self.write(f"groups{count}", "group,y", (f"g{i % count},{chance.gauss(5, 1)}" for i in range(5 * count)))
        for size in (3, 8):
            draws = (",".join(str(chance.gauss(k / 2, 1)) for k in range(size)) for _ in days)
            self.write(f"normals{size}", ",".join(f"y[{k}]" for k in range(size)), draws)

    def write(self, name: str, header: str, rows: Iterable[str]) -> None:
        (self.folder / f"{name}.csv").write_text("\n".join([header, *rows, ""]))

    def sizes(self, case: Case) -> list[int]:
        scales = self.on_gpu and case.sizes != STATES
        return [size * (32 if scales and k > 0 else 1) for k, size in enumerate(case.sizes)]

    def calls(self, names: list[str], particles: int) -> list[dict[str, Any]]:
        text, _, _ = self.spawn(["bench_calls", self.device, str(particles), *names])
        return [json.loads(line) for line in text.splitlines()]

    def call_sizes(self, name: str) -> list[int]:
        if name.startswith(("draw", "density")):
            return [2**21 if self.on_gpu else 2**14]
        return [100] if "update" in name else [10**4, 2**24 if self.on_gpu else 2**18]

    def attempt(self, work: Callable[[], object]) -> None:
        try:
            work()
        except OSError as error:
            self.failed = True
            print(error, file=sys.stderr)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def rate(work: float, seconds: float, unit: str) -> str:
    value = work / seconds
    power = min(3, max(0, int(math.log10(value) // 3)))
    return f"{value / 1000**power:.3g}{['', ' k', ' M', ' G'][power]} {unit}/s"


def warm_up(bench: Bench, chosen: list[Case], calls: list[str]) -> None:
    """Fills the cache of compiled kernels. A failure shows again when the case is timed."""
    with ThreadPoolExecutor(min(12, len(os.sched_getaffinity(0)))) as pool:
        for case in chosen:
            for size in bench.sizes(case):
                pool.submit(bench.run_case, case, size)
        for size in {size for name in calls for size in bench.call_sizes(name)}:
            names = [name for name in calls if size in bench.call_sizes(name)]
            for first in range(0, len(names), 4):
                pool.submit(bench.calls, names[first : first + 4], size)


def time_commands(bench: Bench, chosen: list[Case]) -> None:
    def show(case: Case, size: int) -> None:
        found = bench.run_case(case, size)
        seconds = [
            f"{x:.3g}" for x in (found.seconds, found.process_seconds, found.usage.ru_utime + found.usage.ru_stime)
        ]
        row(case.name, f"{size:,}", *seconds, rate(case.work * size, found.seconds, case.unit), found.peak_bytes >> 20)

    table("Command", "Size", "Seconds", "As a process", "Of CPU", "Rate", "Peak MiB")
    for case in chosen:
        for size in bench.sizes(case):
            bench.attempt(partial(show, case, size))


def time_calls(bench: Bench, calls: list[str]) -> None:
    def show(size: int) -> None:
        for found in bench.calls([name for name in calls if size in bench.call_sizes(name)], size):
            seconds = found["seconds"]
            row(found["case"], f"{size:,}", f"{seconds:.3g}", rate(found["work"], seconds, found["unit"]))

    table("Library call", "Particles", "Seconds", "Rate")
    for size in sorted({size for name in calls for size in bench.call_sizes(name)}):
        bench.attempt(partial(show, size))


def check_limits(bench: Bench) -> None:
    def check(name: str, found: float, limit: float) -> None:
        bench.failed |= found > limit
        row(name, f"{found:.3g}", f"{limit:.3g}", "yes" if found <= limit else "NO")

    def run(program: str, data: str, particles: int, options: str = "", device: str = "") -> Outcome:
        return bench.run(f"{program} filter --data @{data}.csv --particles {particles} {options}", device=device)

    table("Check", "Found", "Limit", "Met")
    # A device's memory is no part of the process's, so this is measured on the CPU. Blocks add a little to 2 d + 3.
    for program, data, states, options in [("local_level", "level", 1, LEVELS), ("tracking", "tracking", 4, "")]:
        small, large = (run(program, data, n, options, "cpu").peak_bytes for n in (2**19, 2**20))
        check(f"numbers a particle, d = {states}", (large - small) / 2**19 / 8, (2 * states + 3) * 1.03)
    short, long = (run("local_level", data, 2**19, device="cpu").peak_bytes for data in ("level", "rows1000"))
    check("memory for 10 times the steps", long / short, 1.03)

    # Out of cache from the start, and on a GPU long enough that opening it is not the whole time.
    particles, few, many = (2**24, "level", "rows1000") if bench.on_gpu else (2**22, "rows10", "level")

    def seconds(data: str, count: int) -> float:
        """The better of two, since a virtual machine is slow to give memory that it has not used lately."""
        return min(run("local_level", data, count).seconds for _ in range(2))

    base = seconds(few, particles)
    check("time for 10 times the particles", seconds(few, 10 * particles) / base, 11)
    check("time for 10 times the steps", seconds(many, particles) / base, 11)

    def best(command: str, size: int) -> Outcome:
        return min((bench.run(command.format(n=size)) for _ in range(2)), key=lambda found: found.seconds)

    for name, command, size, _ in PANEL_COMMANDS:
        even, ragged = (best(f"local_level {command} --data @{s}.csv --unit unit", size) for s in ("even", "ragged"))
        check(f"{name}: time for a ragged panel", ragged.seconds / even.seconds, 2)
        check(f"{name}: memory for a ragged panel", ragged.peak_bytes / even.peak_bytes, 2)
    # Ten times the states do not fit the same cache, so each costs more. A quadratic cost would give up to 100.
    for name, command in STATE_COMMANDS:
        narrow, wide = (best(f"lorenz96 {command} {BY_STATES}", size) for size in STATES[-2:])
        check(f"{name}: time for 10 times the states", wide.seconds / narrow.seconds, 20)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression; the checks are named 'limits'")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--bin", type=Path, default=ROOT / "build/release/bin", help="the folder of the programs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.bin.resolve(), args.device, Path(folder))
        chosen = [case for case in cases() if re.search(args.pattern, case.name)]
        calls = [name for name in bench.spawn(["bench_calls"])[0].splitlines() if re.search(args.pattern, name)]
        print(f"Device: {bench.device_name}")
        if args.device != "cpu":
            warm_up(bench, chosen, calls)
        if chosen:
            time_commands(bench, chosen)
        if calls:
            time_calls(bench, calls)
        if re.search(args.pattern, "limits"):
            bench.attempt(partial(check_limits, bench))
        return int(bench.failed)


if __name__ == "__main__":
    sys.exit(main())
