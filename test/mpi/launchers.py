"""Runs an example in the environments that launchers make. MPIRUN and BIN say where the programs are.

OPEN_MPI_5 may name the folder of an Open MPI 5, such as conda-forge's, to test its mpirun too.
"""

import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

NILE = Path(__file__).resolve().parents[2] / "examples/data/nile.csv"
PROGRAM = [f"{os.environ['BIN']}/local_level", "filter", "--particles", "1000", "--json", "--data"]
OPEN_MPI_5 = os.environ.get("OPEN_MPI_5", "")


def slurm(tasks: int, task: int, step: int | None = 0) -> dict[str, str]:
    job = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "SLURM_PROCID": str(task)}
    return job if step is None else job | {"SLURM_STEP_ID": str(step), "SLURM_STEP_NUM_TASKS": str(tasks)}


class Launchers(unittest.TestCase):
    def setUp(self) -> None:
        self.output = Path(self.enterContext(tempfile.TemporaryDirectory())) / "result.csv"

    def run_in(self, settings: dict[str, str], *launcher: str) -> subprocess.CompletedProcess[str]:
        words = [*launcher, *PROGRAM, str(NILE), "--output", str(self.output)]
        return subprocess.run(
            words, env=os.environ | settings, capture_output=True, text=True, timeout=120, check=False
        )

    def check_refused(self, settings: dict[str, str], *launcher: str) -> None:
        done = self.run_in(settings, *launcher)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertRegex(done.stderr, "mpirun.*SHOAL_MPI=off")
        self.assertFalse(self.output.exists())

    def ranks(self, settings: dict[str, str], *launcher: str) -> int:
        done = self.run_in(settings, *launcher)
        self.assertEqual(done.returncode, 0, done.stderr)
        return int(json.loads(done.stdout).get("ranks", 1))

    def cores_of_ranks(self, settings: dict[str, str], *launcher: str) -> list[int]:
        """The ranks wait for a second row while they are looked at."""
        words = [*launcher, *PROGRAM, "-"]
        environment = os.environ | settings
        with subprocess.Popen(words, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
            assert job.stdin is not None
            assert job.stdout is not None
            print("flow\n1000", file=job.stdin, flush=True)
            job.stdout.readline()
            time.sleep(0.1)
            waiting, cores = [job.pid], []
            while waiting:
                process = Path(f"/proc/{waiting.pop()}")
                waiting += [int(n) for task in process.glob("task/*/children") for n in task.read_text().split()]
                if (process / "comm").read_text() == "local_level\n":
                    cores.append(len(os.sched_getaffinity(int(process.name))))
            job.stdin.close()
            job.stdout.read()
        return cores

    def check_binding(self, settings: dict[str, str], mpirun: str) -> None:
        cores = len(os.sched_getaffinity(0))
        if cores < 2:
            self.skipTest("there is one core")
        script = ["sh", "-c", '"$@"; true', "sh"]
        self.assertEqual(self.cores_of_ranks(settings, mpirun, "-n", "2"), [cores] * 2)
        self.assertEqual(self.cores_of_ranks(settings, mpirun, "-n", "2", *script), [cores] * 2)
        self.assertEqual(self.cores_of_ranks(settings, mpirun, "-n", "2", "--bind-to", "hwthread"), [1, 1])

    def test_tasks_that_cannot_share_the_job_are_refused(self) -> None:
        for settings in (slurm(2, 0), slurm(2, 1), slurm(4, 3, None), {"PMI_SIZE": "2"}, {"MV2_COMM_WORLD_SIZE": "2"}):
            with self.subTest(settings):
                self.check_refused(settings)
        self.assertEqual(self.ranks(slurm(2, 1) | {"SHOAL_MPI": "off"}), 1)

    def test_tasks_that_open_mpi_fails_to_join_are_refused(self) -> None:
        self.check_refused({"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "1"})

    def test_one_task_starts_no_mpi(self) -> None:
        pmix = {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.7.0"}
        interactive = 0xFFFFFFFA
        for settings in (slurm(1, 0), slurm(1, 0) | pmix, slurm(4, 0, None), slurm(4, 0, interactive)):
            with self.subTest(settings):
                done = self.run_in(settings | {"LD_DEBUG": "files"})
                self.assertEqual(done.returncode, 0)
                self.assertNotIn("libmpi", done.stderr)

    def test_mpirun_within_a_step_shares_the_job(self) -> None:
        inside = ["env", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=1"]
        self.assertEqual(self.ranks({}, os.environ["MPIRUN"], "-n", "2", *inside), 2)

    def test_two_ranks_use_every_core(self) -> None:
        self.check_binding(
            {"OMPI_MCA_rmaps_base_oversubscribe": "0", "PRTE_MCA_rmaps_default_mapping_policy": ""},
            os.environ["MPIRUN"],
        )

    @unittest.skipUnless(OPEN_MPI_5, "OPEN_MPI_5 is not set")
    def test_open_mpi_5(self) -> None:
        mpirun = f"{OPEN_MPI_5}/bin/mpirun"
        settings = {
            "OMPI_MCA_btl": "self,sm",
            "PRTE_MCA_rmaps_default_mapping_policy": "",
            "OMPI_MCA_rmaps_base_oversubscribe": "0",
        }
        self.check_binding(settings | {"LD_LIBRARY_PATH": f"{OPEN_MPI_5}/lib"}, mpirun)
        # With the library that it was built for, the job is shared or refused, but never done twice.
        done = self.run_in({}, mpirun, "-n", "2", "env", "-u", "LD_LIBRARY_PATH")
        self.assertTrue(done.returncode != 0 or json.loads(done.stdout)["ranks"] == 2)


if __name__ == "__main__":
    unittest.main()
