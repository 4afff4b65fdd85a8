"""Times the block and ensemble filters, checks them against their targets, and prints a table in Markdown.

python3 bench/many_states.py DATA_FOLDER                 on one core
python3 bench/many_states.py DATA_FOLDER --device gpu

The folder holds spat.csv, spat_covar.csv, spat_towns.csv and he10_mle.csv.
"""

import argparse
import statistics
import sys

from compare import HERE, Result, run

# Each job's most seconds. spatPomp's block filter takes 21 s for the first.
CPU_TARGETS = {"towns:10:block:f64:500": 2.1}
GPU_TARGETS = {"towns:20:block:f32:10000,g=100": 1.0}
# The log-likelihood of ten uncoupled towns has an sd of about 17, so its target is for the mean over several seeds.
ACCURACY, SEEDS, LEAST_LOG_LIKELIHOOD = "towns:10:block:{}:2000,runs=0,seed={}", 10, -30_200
# Jobs whose time and memory should be linear in the units.
SCALING = ["ring:{}:block:f32:2000,block-size=2", "ring:{}:ensemble:f32:500,localisation=3"]
FEW, MANY = 100, 1000
MOST_GROWTH = 1.5 * MANY / FEW  # The larger job may no longer fit in the cache.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--program", default=str(HERE.parent / "build" / "release" / "bin" / "bench_many_states"))
    arguments = parser.parse_args()
    on_cpu = arguments.device == "cpu"

    def timed(job: str) -> Result:
        """Runs a job in a process of its own, so that the memory is the job's."""
        return run([arguments.program, arguments.folder, arguments.device, job], on_cpu)[0]

    verdicts = []

    def show(result: Result, target: str, met: bool) -> None:
        verdicts.append(met)
        figures = f"{result['seconds']:.3g} | {result['megabytes']} | {result['log_likelihood']:.1f}"
        print(f"| {result['job']} | {figures} | {target} | {'yes' if met else 'NO'} |", flush=True)

    print("| Job | Seconds | Host MB | Log-likelihood | Target | Met |\n|---|---|---|---|---|---|")
    for job, seconds in (CPU_TARGETS if on_cpu else GPU_TARGETS).items():
        result = timed(job)
        show(result, f"{seconds} s", result["seconds"] <= seconds)
    results = [timed(ACCURACY.format("f64" if on_cpu else "f32", seed + 1)) for seed in range(SEEDS)]
    values = [result["log_likelihood"] for result in results]
    mean, sd = statistics.mean(values), statistics.stdev(values)
    target = f"{LEAST_LOG_LIKELIHOOD} or more: {SEEDS} seeds have a mean of {mean:.1f} and an sd of {sd:.1f}"
    show(results[0], target, mean >= LEAST_LOG_LIKELIHOOD)
    for job in SCALING:
        few, many = timed(job.format(FEW)), timed(job.format(MANY))
        time, memory = many["seconds"] / few["seconds"], many["megabytes"] / few["megabytes"]
        show(few, "", True)
        show(many, f"linear: {time:.1f} x the time, {memory:.1f} x the memory", max(time, memory) <= MOST_GROWTH)
    print(f"\nThe device was {results[0]['device']}.")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
