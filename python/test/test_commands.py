"""Data, options, results, warnings and interruption."""

import datetime
import inspect
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray
from common import NILE, PROGRAMS, QUICK
from example_models import LocalLevel, Lorenz96, RegimeSwitching, Sir

import shoal

pytestmark = pytest.mark.filterwarnings("ignore::shoal.ShoalWarning")
FLOW = pd.read_csv(NILE)["flow"].to_numpy(float)
IN_BED = {"B": [1, 6, 26, 73, 222, 293, 258, 236, 191, 124, 69, 26, 11, 4]}
PARTICLES: dict[str, Any] = {"particles": 200, "method": "bootstrap", **QUICK}


@pytest.fixture(scope="module")
def fit() -> shoal.Result:
    return shoal.pmmh(Sir(), IN_BED, chains=2, draws=30, warmup=30, particles=100, set={"beta": 1.9}, **QUICK)


def test_every_kind_of_table_gives_the_same_bits() -> None:
    tables = [NILE, str(NILE), pd.read_csv(NILE), pl.read_csv(NILE), {"flow": FLOW}, {"flow": list(FLOW)}]
    assert len({shoal.filter(LocalLevel(), table, **PARTICLES).log_likelihood for table in tables}) == 1


def test_every_kind_of_missing_value() -> None:
    cells = [1120, None, 963]
    tables = [
        {"flow": [1120, np.nan, 963]},
        {"flow": cells},
        {"flow": ["1120", "", "963.0"]},
        {"flow": np.ma.array([1120, 0, 963], mask=[0, 1, 0])},
        pd.DataFrame({"flow": pd.array(cells, dtype="Int64")}),
        pl.DataFrame({"flow": cells}),
    ]
    assert len({shoal.filter(LocalLevel(), table, **PARTICLES).log_likelihood for table in tables}) == 1


def test_dates_go_in_and_come_out() -> None:
    days = [datetime.date(1978, 1, 22) + datetime.timedelta(k) for k in range(14)]
    frame = pd.DataFrame(IN_BED | {"day": pd.to_datetime(days)})
    expected = shoal.filter(Sir(), IN_BED, **PARTICLES).log_likelihood
    zoned = frame.assign(day=frame["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Dhaka"))
    for table in (frame, frame.set_index("day"), zoned, pl.DataFrame(IN_BED | {"day": days})):
        result = shoal.filter(Sir(), table, time="day", start=datetime.date(1978, 1, 21), **PARTICLES)
        assert result.log_likelihood == expected
        assert list(result.to_pandas()["time"].dt.date) == days


@pytest.mark.parametrize("date", [datetime.date.fromisoformat, pd.Timestamp, np.datetime64])
def test_a_model_computes_with_dates(date: Any) -> None:
    class Lockdown(shoal.Model, start=date("2020-03-20")):
        days_locked = shoal.State()

        def initial(self) -> None:
            self.days_locked = 0

        def move(self) -> None:
            for t, h in shoal.substeps(self.time, self.dt, 1):
                if date("2020-03-23") <= t < date("2020-03-23") + datetime.timedelta(4):
                    self.days_locked += h

    days = pd.to_datetime(["2020-03-22", "2020-03-25", "2020-04-01"])
    result = shoal.simulate(Lockdown(), {"day": days}, time="day", paths=1, keep=1, **QUICK)
    assert result["paths"]["days_locked"].ravel().tolist() == [0, 2, 4]
    with pytest.raises(shoal.InputError, match="starts at a date, but the rows' times are numbers"):
        shoal.simulate(Lockdown(), {"day": [2, 5, 12]}, time="day", **QUICK)
    with pytest.raises(shoal.InputError, match="computes with dates, but the rows' times are numbers"):
        shoal.simulate(Lockdown(), {"day": [2, 5, 12]}, time="day", start=0, **QUICK)


def test_categories_split_a_panel() -> None:
    columns = {"site": ["Aswan", "Roda"] * 3, "year": [1, 1, 2, 2, 3, 3], "flow": FLOW[:6]}
    frames = pd.DataFrame(columns).astype({"site": "category"}), pl.DataFrame(columns).cast({"site": pl.Categorical})
    for frame in frames:
        assert list(shoal.filter(LocalLevel(), frame, unit="site", time="year", **PARTICLES).units) == ["Aswan", "Roda"]


def test_arrays_in_options_data_and_results() -> None:
    result = shoal.filter(RegimeSwitching(), {"growth": [1, 0]}, set={"mean": [1, -1], "sd[1]": 2}, **QUICK)
    assert (result.parameters["mean[1]"], result.parameters["sd[1]"]) == (-1, 2)
    paths = shoal.simulate(Lorenz96(), rows=3, keep=1, option={"size": 5}, quantiles=[], **QUICK)["paths"]
    filtered = shoal.filter(Lorenz96(), {"y": paths["y"][0]}, option={"size": 5}, **PARTICLES)
    assert filtered["filter"]["x_mean"].shape == (3, 5)
    assert filtered.to_polars()["x_mean[4]"].to_list() == filtered["filter"]["x_mean"][:, 4].tolist()


def test_bad_input_is_named() -> None:
    with pytest.raises(shoal.InputError, match="`particles` takes a whole number"):
        shoal.filter(LocalLevel(), NILE, particles=2.5)
    with pytest.raises(shoal.InputError, match="flow"):
        shoal.filter(LocalLevel(), {"level": [1]})
    with pytest.raises(TypeError, match="partciles"):
        shoal.filter(LocalLevel(), NILE, partciles=10)  # type: ignore[call-arg]


def test_every_command_and_option_of_the_command_line_is_a_keyword() -> None:
    usage = subprocess.run([PROGRAMS / "local_level", "--help"], check=True, capture_output=True, text=True).stdout
    for line in usage.split("Commands:\n")[1].split("\n\n")[0].splitlines():
        name, description = line.split(maxsplit=1)
        function = getattr(shoal, name)
        assert function.__doc__.startswith(description.split(";")[0])
        for keyword in inspect.signature(function).parameters:
            assert f"{keyword}: " in function.__doc__


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("smooth", {"particles": 50}),
        ("pgibbs", {"particles": 20, "draws": 10, "warmup": 10, "chains": 2}),
        ("mle", {}),
        ("smc2", {"particles": 20, "draws": 50}),
        ("if2", {"particles": 50, "iterations": 2, "starts": 2, "slices": {"log_r": (9, 10, 5)}}),
    ],
)
def test_other_commands_match_the_command_line(command: str, options: dict[str, Any], tmp_path: Path) -> None:
    data, output = tmp_path / "data.csv", tmp_path / "result.csv"
    pd.DataFrame({"flow": FLOW[:10]}).to_csv(data, index=False)
    typed = options | QUICK
    words = ["--slice-over=log_r=9:10:5" if name == "slices" else f"--{name}={value}" for name, value in typed.items()]
    subprocess.run([PROGRAMS / "local_level", command, f"--data={data}", f"--output={output}", *words], check=True)
    result = getattr(shoal, command)(LocalLevel(), data, **options, **QUICK)
    pd.testing.assert_frame_equal(result.to_pandas(), shoal.load(output).to_pandas())


def test_a_result_is_what_its_file_holds(fit: shoal.Result, tmp_path: Path) -> None:
    fit.save(tmp_path / "fit.nc")
    assert fit.to_xarray()["posterior"]["beta"].dims == ("chain", "draw")
    with xarray.open_datatree(tmp_path / "fit.nc") as tree:
        xarray.testing.assert_equal(tree, fit.to_xarray())
    assert "<iframe" in str(fit._repr_html_())


def test_a_fit_feeds_a_forecast_in_every_form(fit: shoal.Result, tmp_path: Path) -> None:
    fit.save(tmp_path / "fit.nc")
    forms = fit, pickle.loads(pickle.dumps(fit)), tmp_path / "fit.nc", shoal.load(tmp_path / "fit.nc")
    model = pickle.loads(pickle.dumps(Sir()))
    forecasts = [shoal.forecast(model, IN_BED, from_=form, horizon=2, paths=60, **PARTICLES) for form in forms]
    assert all(forecast.last_row == forecasts[0].last_row for forecast in forecasts)


def test_warnings_point_at_the_call() -> None:
    with pytest.warns(shoal.ShoalWarning) as caught:
        result = shoal.filter(Sir(), IN_BED, set={"beta": 0.5}, **PARTICLES)
    assert caught[0].filename == __file__
    assert result.warnings == [str(warning.message) for warning in caught]


class Slow(LocalLevel):
    def declare(self) -> None:
        time.sleep(1.1)  # Progress is shown only after the first second.


def test_progress_is_redrawn_on_a_terminal(monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]) -> None:
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shoal.filter(Slow(), NILE, **PARTICLES)
    assert re.fullmatch(r"(\r\d+ of 100 rows.*)+\r\033\[K", capsys.readouterr().err)


def test_an_online_filter_matches_the_filter_and_pickles() -> None:
    online = shoal.OnlineFilter(LocalLevel(), **PARTICLES)
    online.update({"flow": FLOW[:50]})
    online = pickle.loads(pickle.dumps(online))
    forked = online.fork()
    for flow in FLOW[50:]:
        last = online.update({"flow": flow})
    assert online.log_likelihood == shoal.filter(LocalLevel(), NILE, **PARTICLES).log_likelihood
    assert online.weights() @ online.particles("level") == pytest.approx(last["filter"]["level_mean"][0])
    assert forked.update({"flow": FLOW[50:]}).log_likelihood != online.log_likelihood


def test_an_online_filter_can_be_corrected() -> None:
    online = shoal.OnlineFilter(LocalLevel(), **PARTICLES | {"particles": 4})
    first = online.update({"flow": 1120}).log_likelihood
    online.update({"flow": 0})
    online.undo_update()
    assert (online.rows, online.log_likelihood) == (1, first)
    online.set_particles("level", [1, 3, 5, 7])
    online.set_weights([1, 1, 0, 0])
    names, means, matrix = online.covariance()
    assert (names, means.tolist(), matrix.tolist()) == (["level"], [2], [[1]])
    assert online.result().to_pandas()["level"].tolist() == [1, 3, 5, 7]
    online.restart()
    assert online.log_likelihood == 0


def test_ctrl_c_from_another_thread_stops_a_run_and_keeps_its_checkpoint(tmp_path: Path) -> None:
    """The other thread can send the signal only because the run has released the interpreter's lock."""
    checkpoint, finished = tmp_path / "run.saved", threading.Event()
    options = PARTICLES | {"particles": 20_000, "checkpoint": checkpoint}
    data = {"flow": np.tile(FLOW, 600)}  # Seconds of work, so the first checkpoint comes long before the end.

    def interrupt() -> None:
        while not checkpoint.exists() and not finished.wait(0.005):
            pass
        if not finished.is_set():
            os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with SIGINT ignored.
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        try:
            shoal.filter(LocalLevel(), data, checkpoint_every=0.02, **options)
        finally:
            finished.set()
    resumed = shoal.filter(LocalLevel(), data, resume=True, **options)
    assert resumed.log_likelihood == shoal.filter(LocalLevel(), data, **options | {"checkpoint": None}).log_likelihood


class Endless(LocalLevel):
    """One row takes it a minute."""

    def move(self) -> None:
        for _ in shoal.repeat(2000):
            self.level = np.sin(self.level) + shoal.standard_normal()


@pytest.mark.parametrize("command", ["filter", "pmmh"])
def test_ctrl_c_does_not_wait_for_the_end_of_a_row(command: str) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        getattr(shoal, command)(Endless(), NILE, **PARTICLES | {"particles": 2_000_000})


def test_threads_may_run_models_at_once() -> None:
    def log_likelihood(size: int) -> float:
        data = {"y": np.ones((3, size))}
        return float(shoal.filter(Lorenz96(), data, option={"size": size}, **PARTICLES).log_likelihood)

    sizes = [4, 5, 6] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(log_likelihood, sizes)) == [log_likelihood(size) for size in sizes]


def test_opencl_agrees_with_the_cpu() -> None:
    *others, cpu = shoal.devices()
    assert cpu.id == "cpu"
    if not others:
        pytest.skip("there is no OpenCL device")
    found = [shoal.filter(Sir(), IN_BED, **PARTICLES | {"device": device.id}) for device in (cpu, others[0])]
    assert found[0].log_likelihood == pytest.approx(found[1].log_likelihood)


def test_the_package_imports_no_frame_library() -> None:
    code = "import shoal, sys; assert not {'pandas', 'polars', 'xarray', 'netCDF4'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
