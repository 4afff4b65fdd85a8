"""Runs the examples on PoCL dressed as other GPUs. BIN is their folder, and PRELOAD the build of other_devices.cpp."""

import json
import os
import re
import resource
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

BIN = Path(os.environ["BIN"])
NILE = f"--data {Path(__file__).resolve().parents[2] / 'examples/data/nile.csv'} --seed 1"
SMALL = f"local_level filter {NILE} --particles 300 --json"
LARGE = f"local_level pmmh {NILE} --method bootstrap --chains 64 --particles 8192 --draws 1e5"
LAPTOP = "name=Graphics,vendor=Intel,fp64=0,units=96,shared_memory=1"
CARD = "name=Card,units=20,shared_memory=0"
CLOVER = "name=Radeon,language=OpenCL C 1.1 ,units=60,shared_memory=0"


def start(line: str, *devices: str, **settings: str) -> subprocess.Popen[str]:
    if devices:
        settings |= {f"DEVICE{k}": device for k, device in enumerate(devices)}
        settings |= {"LD_PRELOAD": os.environ["PRELOAD"], "POCL_DEVICES": " ".join(["pthread"] * len(devices))}
        settings["ASAN_OPTIONS"] = "verify_asan_link_order=0:detect_leaks=0"
    program, *words = line.split()
    pipe = subprocess.PIPE
    return subprocess.Popen([BIN / program, *words], env=os.environ | settings, stdout=pipe, stderr=pipe, text=True)


class Case(unittest.TestCase):
    def finish(self, job: subprocess.Popen[str], status: int = 0) -> tuple[str, str]:
        out, err = job.communicate(timeout=500)
        self.assertEqual(job.returncode, status, err)
        return out, err

    def device_of(self, options: str, *devices: str) -> str:
        out, err = self.finish(start(f"{SMALL} {options}", *devices, SHOW_LAUNCHES="1"))
        return str(json.loads(out)["device"]).split()[0] if out else err.split()[-3]

    def first_warning(self, line: str, *devices: str) -> str:
        with start(line, *devices) as job:
            assert job.stderr is not None
            warning = job.stderr.readline()
            time.sleep(0.5)
            self.assertIsNone(job.poll(), "it did not go on")
            job.kill()
        return warning


class Quick(Case):
    def test_the_most_capable_gpu_that_can_run_the_job_is_taken(self) -> None:
        for devices in ((LAPTOP, CARD), (CARD, LAPTOP), (CLOVER, CARD), (CARD + ",name=Small,units=2", CARD)):
            listing = json.loads(self.finish(start("shoal devices --json", *devices))[0])
            self.assertEqual(listing["devices"][int(listing["auto"])]["name"], "Card")
        self.assertEqual(self.device_of("--device gpu", LAPTOP, CARD), "Card")
        self.assertEqual(self.device_of("--device gpu", CARD + ",name=Games,units=80,fp64=0", CARD), "Card")
        self.assertEqual(self.device_of("--device gpu", CARD + ",name=Tight,units=80,largest_buffer=999", CARD), "Card")
        self.assertIn("no double precision", self.finish(start(f"{SMALL} --device gpu", LAPTOP), 2)[1])

    def test_auto_runs_on_the_cpu_what_no_gpu_can(self) -> None:
        self.assertIn("Graphics has no double precision", self.first_warning(LARGE, LAPTOP))
        self.assertIn("a single buffer on Card", self.first_warning(LARGE, CARD + ",largest_buffer=2e6"))
        history = LARGE.replace("64", "4").replace("1e5", "2e4") + " --keep-paths"
        self.assertIn("a single buffer on Card", self.first_warning(history, CARD + ",largest_buffer=2e7"))
        self.assertIn("OpenCL C 1.1", self.first_warning(LARGE, CLOVER))

    def test_a_driver_before_opencl_c_1_2_is_passed_over(self) -> None:
        self.assertEqual(self.device_of("--device opencl", CLOVER, "name=Host,gpu=0"), "Host")
        advice = [self.finish(start(f"{SMALL} --device {name}", CLOVER), 2)[1] for name in ("gpu", "opencl", "radeon")]
        for text in [*advice, self.finish(start("shoal devices", CLOVER))[1]]:
            self.assertRegex(text, "has OpenCL C 1.1, and shoal needs 1.2.*ROCm.*RUSTICL_ENABLE")

    def test_a_launch_is_bounded_by_its_work(self) -> None:
        def ticks(chains: int, particles: int) -> int:
            with tempfile.NamedTemporaryFile("w", suffix=".csv") as data:
                print("flow\n" + "1000\n" * 5000, end="", file=data, flush=True)
                size = f"--chains {chains} --particles {particles}"
                line = f"local_level pmmh --data {data.name} {size} --method bootstrap --draws 9 --device gpu"
                return int(self.finish(start(line, CARD, SHOW_LAUNCHES="1"))[1].split()[-2])

        self.assertLess(ticks(1024, 1024) * 1024 * 1024, 2e8)
        self.assertGreater(ticks(16, 256), 1000)

    def test_kernels_are_opencl_c_1_2(self) -> None:
        with tempfile.NamedTemporaryFile("r") as log:
            line = f"{SMALL} --device opencl --resampler residual --quantiles 0.5"
            self.finish(start(line, "gpu=0", SOURCE_LOG=log.name))
            source = log.read()
        self.assertIn("SLICE_ARGUMENT", source)
        self.assertIsNone(re.search(r"__VA_ARGS__|define \w+\([^)]*\.\.\.", source))

    def test_an_unwritable_home_is_named(self) -> None:
        job = start(
            f"{SMALL} --device portable", HOME="/proc/none", XDG_CACHE_HOME="/proc/none", POCL_CACHE_DIR="/proc/none"
        )
        self.assertIn("set POCL_CACHE_DIR", self.finish(job, 2)[1])

    def test_jobs_beyond_memory_are_refused_before_they_take_any(self) -> None:
        for line, cure in (
            ("smc2 --draws 1e7 --particles 1e4", "draws"),
            ("if2 --starts 1e7", "starts"),
            ("pmmh --chains 1e7 --draws 1 --particles 1e4", "chains"),
            ("pgibbs --chains 4000 --particles 1e6 --draws 9", "fewer particles"),
            ("smooth --particles 1e9 --method bootstrap", "--lag"),
        ):
            with self.subTest(line), start(f"local_level {line} {NILE}") as job:
                assert job.stderr is not None
                message = job.stderr.read()
                usage: resource.struct_rusage = os.wait4(job.pid, 0)[2]
                self.assertRegex(message, f"needs .* GiB.*{cure}")
                self.assertLess(usage.ru_maxrss, 500_000)  # KiB


class Slow(Case):
    def test_selftest_passes_without_fp64_or_rounded_division(self) -> None:
        self.assertIn("All checks passed", self.finish(start("shoal selftest", "gpu=0,fp64=0,fp32=6"))[0])

    def test_the_filters_tests_pass_without_fp64(self) -> None:
        self.finish(start("test_filter", "gpu=0,fp64=0"))


if __name__ == "__main__":
    unittest.main()
