"""An installed wheel needs nothing from the system but what Python and C++ do."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from common import ROOT

import shoal

pytestmark = pytest.mark.skipif(
    not (Path(shoal.__file__).parent.parent / "shoal_smc.libs").is_dir(),
    reason="shoal was not installed from its wheel",
)
SYSTEM = ("ld-linux", "libc.", "libm.", "libdl.", "libpthread.", "librt.", "libstdc++.", "libgcc_s.", "libz.")
PROGRAM = """
import shoal, example_models
shoal.filter(example_models.Sir(), {"B": [1, 6, 26]}, output="result.nc")
assert shoal.load("result.nc").attributes["model"] == "Sir"
assert [device.id for device in shoal.devices()] == ["cpu"]
print(open("/proc/self/maps").read())
"""


def test_it_runs_with_the_systems_libraries_hidden(tmp_path: Path) -> None:
    """The dynamic loader looks first in a folder of empty files with their names, and so fails to load them."""
    pythons_own = [sys.executable, *Path(sysconfig.get_config_var("DESTSHARED")).glob("*.so")]
    needed = subprocess.run(["ldd", *pythons_own], check=True, capture_output=True, text=True).stdout
    for library in Path("/usr/lib/x86_64-linux-gnu").glob("lib*.so*"):
        if not library.name.startswith(SYSTEM) and library.name not in needed:
            (tmp_path / library.name).touch()
    environment = {"LD_LIBRARY_PATH": tmp_path, "OCL_ICD_VENDORS": tmp_path, "PYTHONPATH": ROOT / "python/examples"}
    run = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "opencl-loader" in run.stdout
