"""Times published models in shoal, pypomp and hand-written CUDA, checks each answer, and prints a table in Markdown.

python3 bench/published.py gpu DATA_FOLDER    needs nvcc, and pypomp on a GPU
python3 bench/published.py cpu DATA_FOLDER    on one core

The folder holds dacca.csv, london.csv, their _covar.csv files, age_sim.csv and age_england.csv.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import HERE, Result, run

# Seconds, on an H100 and on a Zen 5 core.
GPU_TARGETS = {
    "cholera:f32:100:5000": 0.045,
    "cholera:f64:100:5000": 0.14,
    "measles:f32:100:5000": 0.43,
    "measles:f64:100:5000": 2.0,
    "cholera:f64:1:5000": 0.03,
    "measles:f64:1:5000": 0.15,
    "cholera-if2:f32:100:5000": 0.15,
    "cholera-if2:f64:100:5000": 0.40,
    "seir:f64:1:100000": 1.5,
}
CPU_TARGETS = {
    "cholera:f32:1:5000": 0.27,
    "cholera:f64:1:5000": 0.50,
    "measles:f32:1:5000": 0.55,
    "measles:f64:1:5000": 0.95,
    "ages:f64:1:2000": 0.70,
}
# Each log-likelihood, its standard error, and the sd of one filter of the sizes above.
ANSWERS = {"cholera": (-3748.2, 0.3, 0.9), "measles": (-3801.5, 0.6, 2.0), "ages": (-1465.0, 0.15, 0.4)}


def is_right(result: Result) -> str:
    name, _, filters, _ = result["job"].split(":")
    if name not in ANSWERS:
        return ""
    answer, error, sd = ANSWERS[name]
    return "yes" if abs(result["log_likelihood"] - answer) < 3 * (error**2 + sd**2 / int(filters)) ** 0.5 else "NO"


def pypomp_seconds(specs: list[str], on_gpu: bool) -> dict[str, float]:
    seconds = {}
    for precision in ("f32", "f64"):
        own = [spec for spec in specs if spec.startswith(("cholera", "measles")) and precision in spec]
        command = [sys.executable, str(HERE / "peers" / "pypomp_peer.py"), *own]
        for result in run(command, not on_gpu, JAX_PLATFORMS="cuda" if on_gpu else "cpu"):
            seconds[result["job"]] = result["seconds"]
    return seconds


def cuda_seconds(folder: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        program = str(Path(scratch) / "epidemics")
        options = ["-O3", "-std=c++17", "-arch=native", "--use_fast_math"]
        subprocess.run(["nvcc", *options, str(HERE / "peers" / "epidemics.cu"), "-o", program], check=True)
        output = "".join(subprocess.check_output([program, folder, size, "5000"], text=True) for size in ("100", "1"))
    found = re.findall(r"(\w+) (f\d+), (\d+) x (\d+): ([\d.]+) s", output)
    return {":".join(fields[:4]): float(fields[4]) for fields in found}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=["gpu", "cpu"])
    parser.add_argument("folder")
    parser.add_argument("--program", default=str(HERE.parent / "build" / "release" / "bin" / "bench_published"))
    args = parser.parse_args()
    on_gpu = args.device == "gpu"
    targets = GPU_TARGETS if on_gpu else CPU_TARGETS
    ours = run([args.program, args.folder, args.device, *targets], not on_gpu)
    peers = [pypomp_seconds(list(targets), on_gpu), cuda_seconds(args.folder) if on_gpu else {}]
    print(f"Seconds on {ours[0]['device']}\n")
    print(f"| Job | shoal | pypomp | CUDA | Target | Log-likelihood | Right |\n|{'---|' * 7}")
    for own in ours:
        spec = own["job"]
        others = " | ".join(f"{peer[spec]:.3g}" if spec in peer else "" for peer in peers)
        answer = f"{own['log_likelihood']} | {is_right(own)}"
        print(f"| {spec} | {own['seconds']:.3g} | {others} | {targets[spec]} | {answer} |")
    return 1 if any(is_right(own) == "NO" for own in ours) else 0


if __name__ == "__main__":
    sys.exit(main())
