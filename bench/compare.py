"""Runs shoal and JAX side by side, checks each answer, and prints a table in Markdown.

python3 bench/compare.py gpu      the GPU jobs
python3 bench/compare.py cpu      the same on one core
python3 bench/compare.py cores    the gain from all cores
python3 bench/compare.py costs    what moments, other sizes and each resampler cost (add --device gpu)
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
EXACT_SV = -94.436407
STATES = {"sv": 1, "track": 4, "lorenz96": 8}  # of the jobs that memory may limit
SCHEMES = ["stratified", "multinomial", "residual", "residual-stratified", "residual-systematic"]

Result = dict[str, Any]


@dataclass
class Job:
    spec: str
    target: float  # times JAX


# On a GPU, the target rates on an H100 over JAX's there.
GPU_JOBS = [
    Job(f"sv:f32:{2**24}", 100 / 23.8),
    Job(f"sv:f64:{2**24}", 50 / 14.5),
    Job(f"sv:f32:{2**20}", 56 / 18.4),
    Job("sv:f32:4096", 20.7 / 4.7),
    Job("sv:f32:1024:4096", 150 / 27.7),
    Job(f"track:f32:{2**22}", 49 / 16.2),
    Job(f"lorenz96:f32:{2**22}", 23 / 7.6),
    Job(f"sir:f32:{2**20}", 4.4 / 0.22),
    Job(f"gmm:f32:{2**18}", 1.2 / 0.49),
    Job(f"logit:f32:{2**18}", 0.33 / 0.13),
]
CPU_JOBS = [
    Job("sv:f32:65536", 4),
    Job("sv:f64:65536", 4),
    Job("track:f32:65536", 2),
    Job("lorenz96:f32:65536", 2),
    Job("sir:f64:4096", 12),
    Job("gmm:f32:4096", 2),
    Job("logit:f32:4096", 2),
]


def run(command: list[str], one_core: bool = False, **environment: str) -> list[Result]:
    if one_core:
        command = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0))), *command]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | environment)
    return [json.loads(line) for line in output.stdout.splitlines()]


def jax(specs: list[str], on_gpu: bool, one_core: bool = False) -> list[Result]:
    command = [sys.executable, str(HERE / "peers" / "jax_peer.py"), *specs]
    return run(command, one_core, JAX_PLATFORMS="cuda" if on_gpu else "cpu")


def in_double(spec: str) -> str:
    return spec.replace("f32", "f64")


def agrees(ours: Result, peer: Result | None) -> bool:
    """With the exact value for sv, and otherwise with the peer in double precision, within Monte Carlo error."""
    answers = ours["answers"]
    mean, variance = statistics.mean(answers), statistics.variance(answers)
    if peer is None:
        _, _, particles, *_ = ours["job"].split(":")
        bias = 20 / int(particles)  # a log-likelihood is low by half its variance, about 20 / N here
        return bool(abs(mean + bias - EXACT_SV) < 5 * (variance / len(answers)) ** 0.5 + bias / 2)
    pooled = (variance + statistics.variance(peer["answers"])) / 2
    error = (pooled / len(answers) + pooled / len(peer["answers"])) ** 0.5
    return bool(abs(mean - statistics.mean(peer["answers"])) < 5 * error)


def bandwidth_share(spec: str, rate: float, bandwidth: float) -> str:
    """One read and one write of each state and weight, for populations too large for the cache."""
    name, precision, particles, *_ = spec.split(":")
    if name not in STATES or int(particles) < 2**22:
        return ""
    return f"{rate * 2 * (STATES[name] + 1) * (8 if precision == 'f64' else 4) / bandwidth:.0%}"


def side_by_side(program: str, on_gpu: bool, names: list[str], bandwidth: float) -> bool:
    jobs = [job for job in (GPU_JOBS if on_gpu else CPU_JOBS) if not names or job.spec.split(":")[0] in names]
    specs = [job.spec for job in jobs]
    ours = run([program, "gpu" if on_gpu else "cpu", *specs], not on_gpu)
    peers = {result["job"]: result for result in jax(specs, on_gpu, not on_gpu)}
    for spec in specs:
        if not spec.startswith("sv") and in_double(spec) not in peers:
            os.environ["FORMS"] = peers[spec]["form"]
            peers[in_double(spec)] = jax([in_double(spec)], on_gpu)[0]
    unit, scale = ("G/s", 1e9) if on_gpu else ("M/s", 1e6)
    print(f"shoal on {ours[0]['device']}, JAX on {peers[specs[0]]['device']}\n")
    print(f"| Job | shoal, {unit} | JAX, {unit} | Ratio | Target | Of bandwidth | Answer | Right |\n|{'---|' * 8}")
    all_right = True
    for job, own in zip(jobs, ours, strict=True):
        peer = peers[job.spec]["rate"]
        right = agrees(own, None if job.spec.startswith("sv") else peers[in_double(job.spec)])
        all_right &= right
        print(
            f"| {job.spec} | {own['rate'] / scale:.3g} | {peer / scale:.3g} | {own['rate'] / peer:.1f} "
            f"| {job.target:.1f} | {bandwidth_share(job.spec, own['rate'], bandwidth)} "
            f"| {statistics.mean(own['answers']):.4f} | {'yes' if right else 'NO'} |",
            flush=True,
        )
    return all_right


def scaling(program: str) -> None:
    """Processes that share nothing show what the cores can give when all are busy."""
    job, cores = f"sv:f32:{2**18}", sorted(os.sched_getaffinity(0))
    one, every = run([program, "cpu", *(f"{job},threads={count},runs=21" for count in (1, 0))])
    with ThreadPoolExecutor(len(cores)) as pool:
        commands = (["taskset", "--cpu-list", str(core), program, "cpu", f"{job},threads=1"] for core in cores)
        apart = sum(results[0]["rate"] for results in pool.map(run, commands))
    print(
        f"\n{job} on {every['device']}: {every['rate'] / one['rate']:.1f} times one thread; "
        f"a process on each core: {apart / one['rate']:.1f} times"
    )


def costs(program: str, device: str, size: int) -> None:
    variants = {"moments": f"{size},moments=1", "N no power of two": f"{size * 15 // 16 + 1}"}
    variants |= {scheme: f"{size},resampler={scheme}" for scheme in SCHEMES}
    columns = []
    for precision in ("f32", "f64"):
        specs = [f"sv:{precision}:{rest},runs=7" for rest in (str(size), *variants.values())]
        # A card's clock wanders under load, so each takes its median of three rounds.
        results = run([program, device, *specs * 3], device == "cpu")
        plain, *others = (statistics.median(r["rate"] for r in results if r["job"] == spec) for spec in specs)
        columns.append([plain / other for other in others])
    print(f"Time for a particle-step of sv with {size} particles on {results[0]['device']}, over the plain job's\n")
    print("| Variant | Single | Double |\n|---|---|---|")
    for name, single, double in zip(variants, *columns, strict=True):
        print(f"| {name} | {single:.2f} | {double:.2f} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=["gpu", "cpu", "cores", "costs"])
    parser.add_argument("--jobs", nargs="+", default=[], help="only these, such as sv sir")
    parser.add_argument("--device", default="cpu", help="for costs")
    parser.add_argument("--size", type=int, help="the particles, for costs")
    parser.add_argument("--bandwidth", type=float, default=3.0e12, help="the GPU's copy rate in bytes a second")
    parser.add_argument("--program", default=str(HERE.parent / "build" / "release" / "bin" / "bench_jobs"))
    args = parser.parse_args()
    if args.table == "costs":
        costs(args.program, args.device, args.size or (2**16 if args.device == "cpu" else 2**24))
        return 0
    if args.table == "cores":
        scaling(args.program)
        return 0
    return 0 if side_by_side(args.program, args.table == "gpu", args.jobs, args.bandwidth) else 1


if __name__ == "__main__":
    sys.exit(main())
