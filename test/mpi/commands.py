"""Runs the examples under mpirun, and compares them with runs in one process. MPIRUN and BIN say where they are."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

BOOTSTRAP = ["--method", "bootstrap"]
NILE = ["--data", str(Path(__file__).resolve().parents[2] / "examples/data/nile.csv")]
ABOUT_THE_RUN = {"device", "options", "seconds", "ranks", "mpi_rounds", "mpi_messages", "mpi_bytes", "sampling_seconds"}
ABOUT_THE_RUN.add("checksum")  # which covers those


def command(ranks, words, program="local_level"):
    launcher = [os.environ["MPIRUN"], "-n", str(ranks)] if ranks else []
    return [*launcher, f"{os.environ['BIN']}/{program}", *map(str, words)]


def run(ranks, words, program="local_level", given=""):
    return subprocess.run(command(ranks, words, program), input=given, capture_output=True, text=True, timeout=300)


def findings(value):
    if not isinstance(value, dict):
        return value
    return {key: findings(item) for key, item in value.items() if key not in ABOUT_THE_RUN}


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def result(self, ranks, words, program="local_level"):
        output = self.folder / "result.csv"
        done = run(ranks, [*words, "--json", "--output", output], program)
        self.assertEqual(done.returncode, 0, done.stderr)
        summary = json.loads(done.stdout)  # which a second rank's copy would spoil
        self.assertEqual(summary.get("ranks", 1), max(ranks, 1))
        lines = output.read_text().splitlines()
        return findings(summary), [line for line in lines if not ABOUT_THE_RUN & set(line.split(",")[:2])]

    def check_same(self, words, counts=(1, 2, 3, 4), program="local_level"):
        words = [*words, "--seed", 5]
        expected = self.result(0, words, program)
        for ranks in counts:
            with self.subTest(words=words, ranks=ranks):
                summary, lines = self.result(ranks, words, program)
                self.assertEqual(summary, expected[0])
                self.assertTrue(lines == expected[1], "the outputs differ")

    def check_resumes_after_a_kill(self, words, before, after):
        words = [*words, "--seed", 5]
        saved = self.folder / "run.ckpt"
        saving = ["--checkpoint", saved, "--checkpoint-every", 0]
        with subprocess.Popen(command(before, words + saving), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
            try:
                while not saved.exists():
                    self.assertIsNone(job.poll())
                    time.sleep(0.005)
                ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
                os.kill(int(ranks[-1]), signal.SIGKILL)
                printed, _ = job.communicate(timeout=60)
            finally:
                job.terminate()
        self.assertNotEqual(job.returncode, 0)
        self.assertEqual(printed, b"")
        self.assertEqual(self.result(after, [*words, "--checkpoint", saved, "--resume"]), self.result(0, words))

    def check_sample(self, words, counts):
        data = self.folder / "doses.csv"
        data.write_text("dose,cured\n" + "".join(f"{k % 7},{int(k % 7 + k % 5 > 5)}\n" for k in range(20)))
        self.check_same(["sample", "--data", data, *words], counts, "logistic_regression")

    def simulated(self, program, size):
        """Writes five rows of a model's data, and gives the options that read them."""
        data = self.folder / "simulated.csv"
        run(0, ["simulate", "--option", size, "--rows", 5, "--paths", 1, "--seed", 1, "--write-data", data], program)
        return ["--option", size, "--data", data, "--time", "time"]

    def check_refused(self, done, status, text):
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual(done.stdout, "")
        self.assertEqual(done.stderr.count("local_level: "), 1, done.stderr)
        self.assertIn(text, done.stderr)


class Quick(Case):
    def test_one_filter(self):
        self.check_same(["filter", *NILE, "--particles", 10007, "--predicted"])

    def test_replicates(self):
        self.check_same(["filter", *NILE, "--particles", 500, "--replicates", 7, "--resampler", "residual"], [3])

    def test_exact_and_marginal_filters(self):
        self.check_same(["filter", *NILE, "--method", "exact", "--predicted", "--quantiles", 0.25], [3])
        self.check_same(["pmmh", *NILE, "--method", "exact", "--draws", 30, "--warmup", 30], [3])
        words = ["filter", *NILE, "--column", "inflation=flow", "--method", "marginal", "--particles", 1001]
        self.check_same([*words, "--quantiles", 0.25], [3], "trend_inflation")

    def test_block_and_ensemble_filters(self):
        for program, size in (("ring", "sites=6"), ("coupled_measles", "towns=3")):
            data = self.simulated(program, size)
            for method in ("block", "ensemble"):
                words = ["filter", *data, "--method", method, "--particles", 300]
                self.check_same(words, [2], program)
                self.check_same([*words, "--replicates", 3], [2], program)

    def test_simulate(self):
        self.check_same(["simulate", "--rows", 5, "--paths", 1001, "--keep", 600, "--prior"], [3])

    def test_rows_on_standard_input(self):
        words = ["filter", "--data", "-", "--particles", 1001, "--seed", 5]
        alone, shared = (run(ranks, words, given=Path(NILE[1]).read_text()) for ranks in (0, 3))
        self.assertEqual(len(alone.stdout.splitlines()), 101)
        self.assertEqual(shared.stdout, alone.stdout)
        self.assertEqual(shared.stderr.count("seed 5"), 1)

    def test_a_killed_rank_ends_the_job_which_resumes_on_other_ranks(self):
        self.check_resumes_after_a_kill(["filter", *NILE, "--particles", 1000003], 3, 2)

    def test_a_file_that_one_rank_lacks(self):
        (self.folder / "0.csv").symlink_to(NILE[1])
        own_file = 'exec "$0" filter --data "$1/$OMPI_COMM_WORLD_RANK.csv"'
        both = [os.environ["MPIRUN"], "-n", "2", "sh", "-c", own_file, *command(0, [self.folder])]
        self.check_refused(subprocess.run(both, capture_output=True, text=True, timeout=60), 2, "on rank 1: ")

    def test_what_cannot_be_shared_says_so(self):
        self.check_refused(run(2, ["smooth", *NILE]), 2, "cannot be shared among ranks")
        self.check_refused(run(2, ["filter", *NILE, "--resampler", "multinomial"]), 2, "cannot be split among 2 ranks")

    def test_mpi_is_not_loaded_without_a_launcher(self):
        environment = {**os.environ, "LD_DEBUG": "files"}
        done = subprocess.run(command(0, ["filter", *NILE]), capture_output=True, text=True, env=environment)
        self.assertIn("libstdc++", done.stderr)
        self.assertNotIn("libmpi", done.stderr)


class Fits(Case):
    def test_pmmh(self):
        self.check_same(["pmmh", *NILE, "--chains", 5, "--warmup", 40, "--draws", 40, "--keep-paths", *BOOTSTRAP])
        self.check_same(["pmmh", *NILE, "--chains", 5, "--warmup", 40, "--draws", 40, "--thin", 3], [2, 4])

    def test_pmmh_resumes_after_a_kill(self):
        self.check_resumes_after_a_kill(
            ["pmmh", *NILE, *BOOTSTRAP, "--particles", 500, "--warmup", 100, "--draws", 200], 4, 3
        )

    def test_pgibbs(self):
        self.check_same(["pgibbs", *NILE, "--chains", 5, "--warmup", 20, "--draws", 20], [2, 3])

    def test_mle(self):
        self.check_same(["mle", *NILE, "--starts", 3], [2])
        noisy = ["--method", "bootstrap", "--iterations", 4, "--particles", 100]
        self.check_same(["mle", *NILE, "--starts", 3, *noisy], [2])

    def test_if2(self):
        self.check_same(["if2", *NILE, "--starts", 5, "--iterations", 4, "--particles", 300], [2, 3])
        self.check_same(["if2", *NILE, "--starts", 1, "--iterations", 2, "--particles", 1001], [3])

    def test_forecast(self):
        self.check_same(["forecast", *NILE, "--particles", 1001, "--paths", 2003, "--quantiles", "none"], [3])
        draws = self.folder / "draws.csv"
        draws.write_text("log_r,log_q\n" + "".join(f"{9 + k / 9},7\n" for k in range(7)))
        self.check_same(["forecast", *NILE, "--from", draws], [2, 4])

    def test_many_states(self):
        data = self.simulated("ring", "sites=6")
        search = ["--method", "block", "--estimate", "coupling", "--starts", 3, "--iterations", 3, "--particles", 100]
        for words in (["if2", *search], ["mle", *search], ["forecast", "--method", "ensemble", "--quantiles", "none"]):
            self.check_same([*words, *data], [2], "ring")

    def test_smc2(self):
        self.check_same(["smc2", *NILE, *BOOTSTRAP, "--draws", 101], [2, 3, 4])

    def test_sample_by_islands(self):
        self.check_sample([], [3])

    def test_sample_on_slices(self):
        self.check_sample(["--islands", 1, "--particles", 5003], [2, 3, 4])
        self.check_sample(["--islands", 2, "--particles", 100006, "--method", "ibis", "--move", "random-walk"], [3])

    def test_sample_thins_what_no_rank_should_hold(self):
        self.check_sample(["--islands", 1, "--particles", 1200007, "--move", "random-walk", "--moves", 1], [3])


class OnOpenCL(Case):
    def test_one_filter(self):
        self.check_same(["filter", *NILE, "--particles", 10007, "--device", "opencl", "--precision", "single"])

    def test_sample_on_slices(self):
        self.check_sample(["--islands", 1, "--particles", 3001, "--move", "random-walk", "--device", "opencl"], [2])

    def test_groups_of_many_work_items(self):
        self.check_same(["filter", *NILE, "--particles", 10007, "--device", "opencl", "--local-size", 96], [3])

    def test_pmmh(self):
        self.check_same(
            ["pmmh", *NILE, *BOOTSTRAP, "--particles", 100, "--warmup", 10, "--draws", 10, "--device", "opencl"], [3]
        )


if __name__ == "__main__":
    unittest.main()
