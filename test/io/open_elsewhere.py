"""Opens shoal's files in the programs that users have: open_elsewhere.py arviz|chromium WRITE_SAMPLES."""

import html
import importlib.util
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
AWKWARD_NAME = '=1+1; "a/b", </script><b id=x>débit'


def check_arviz(folder):
    import arviz
    import numpy
    import pandas
    import xarray

    for engine in ["h5netcdf", "netcdf4"]:
        result = arviz.from_netcdf(folder / "awkward.nc", engine=engine)
        posterior = result["posterior"]
        assert posterior["cov"].dims == ("chain", "draw", "cov_dim_0", "cov_dim_1")
        assert numpy.allclose(posterior["cov"][0, 0], [[0.1 + 7 / 3, 0.1 + 13 / 3], [0.1 + 19 / 3, 0.1 + 25 / 3]])
        assert list(posterior["beta_dim_0"].values) == ["Hull", "York"]
        assert posterior["level"].sel(chain=1, draw=0, time="1978-01-29") == 8
        assert posterior.attrs["seed"] == 2**64 - 1 and posterior.attrs["inference_library"] == "shoal"
    observed = xarray.open_dataset(folder / "awkward.nc", group="observed_data")
    assert [variable.attrs["long_name"] for variable in observed.data_vars.values()] == [AWKWARD_NAME]

    minutes = pandas.date_range("2024-03-01", periods=200, freq="5min").to_numpy()
    for engine in ["h5netcdf", "netcdf4"]:
        timed = xarray.open_dataset(folder / "minutes.nc", group="filter", engine=engine)
        assert (timed["time"].to_numpy() == minutes).all()
        assert numpy.isnat(timed["row_time"][0]) and (timed["row_time"].to_numpy()[1:] == minutes[1:]).all()

    fit = arviz.from_netcdf(folder / "fit.nc")
    assert list(arviz.summary(fit).index) == ["log_r", "log_q", "k"]
    table = pandas.read_csv(folder / "fit.csv", float_precision="round_trip")
    draws = table[table.variable == "log_q"].pivot(index="chain", columns="draw", values="value")
    assert (draws.to_numpy() == fit["posterior"]["log_q"].to_numpy()).all()


def check_chromium(folder):
    for name, plots in [("series", 4), ("fit", 11), ("awkward", 32)]:
        command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        command += [f"--user-data-dir={folder / 'profile'}", "--dump-dom", (folder / f"{name}.html").as_uri()]
        page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
        assert re.findall(r'<body data-drawn="(\d+)"', page) == [str(plots)], name
    assert f"<h1>{html.escape(AWKWARD_NAME, quote=False)}</h1>" in page and '<b id="x"' not in page


def main():
    program, write_samples = sys.argv[1:]
    if not (importlib.util.find_spec(program) if program == "arviz" else shutil.which(program)):
        print(f"{program} is not installed")
        return SKIPPED
    with tempfile.TemporaryDirectory(prefix="shoal test ") as folder:
        subprocess.run([write_samples, folder], check=True)
        {"arviz": check_arviz, "chromium": check_chromium}[program](Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main())
