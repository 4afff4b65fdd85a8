"""Each example model gives the numbers of the C++ program of the same name, under the same seed."""

import subprocess
from pathlib import Path

import example_models
import numpy as np
import pytest
from common import PROGRAMS, QUICK

import shoal

pytestmark = pytest.mark.filterwarnings("ignore::shoal.ShoalWarning")
FILTERED = [
    *"local_level stochastic_volatility leverage trend_inflation regime_switching tracking bearings".split(),
    *"sir seir lorenz96 ring coupled_measles".split(),
]


def twin_of(program: str) -> shoal.Model:
    model: shoal.Model = getattr(example_models, program.title().replace("_", ""))()
    return model


def run_program(program: str, command: str, **options: object) -> None:
    words = [word for name, value in (QUICK | options).items() for word in (f"--{name.replace('_', '-')}", str(value))]
    subprocess.run([str(PROGRAMS / program), command, *words], check=True, capture_output=True)


def assert_same(result: shoal.Result, file: Path) -> None:
    """The compiler may fuse a product and a sum in one twin and not in the other, which changes only the last bits."""
    expected = shoal.load(file)
    assert list(result.groups) == list(expected.groups)
    for name, group in expected.groups.items():
        for variable, values in group.items():
            np.testing.assert_allclose(result[name][variable], values, rtol=1e-9, atol=1e-9, err_msg=variable)


@pytest.mark.parametrize("program", [*FILTERED, "option_price"])
def test_simulation_and_filter(program: str, tmp_path: Path) -> None:
    data, output = tmp_path / "data.csv", tmp_path / "result.csv"
    run_program(program, "simulate", rows=12, paths=20, keep=20, output=output, write_data=data)
    assert_same(shoal.simulate(twin_of(program), rows=12, paths=20, keep=20, **QUICK), output)
    if program in FILTERED:
        method = {"bearings": "guided", "ring": "block", "coupled_measles": "block"}.get(program, "bootstrap")
        run_program(program, "filter", data=data, particles=500, method=method, output=output)
        assert_same(shoal.filter(twin_of(program), data, particles=500, method=method, **QUICK), output)  # type: ignore[arg-type]


def test_measles(tmp_path: Path) -> None:
    data, inputs, output = tmp_path / "data.csv", tmp_path / "inputs.csv", tmp_path / "result.csv"
    data.write_text("time,cases\n1950.014,43\n1950.033,60\n1950.052,55\n")
    inputs.write_text("time,pop,birthrate\n1949,3.3e6,5.8e4\n1951,3.4e6,5.6e4\n")
    options = {"time": "time", "inputs": inputs, "particles": 500, "method": "bootstrap"}
    run_program("measles", "filter", data=data, output=output, **options)
    assert_same(shoal.filter(example_models.Measles(), data, **options, **QUICK), output)


@pytest.mark.parametrize(("program", "twin"), [("node", "Oscillator"), ("pet", "Compartments")])
def test_static_simulation(program: str, twin: str, tmp_path: Path) -> None:
    design, output = tmp_path / "design.csv", tmp_path / "result.csv"
    design.write_text("minutes,frame\n0.5,0.5\n4,1\n30,5\n")
    rows = {"data": design} if program == "pet" else {"rows": 1}
    run_program(program, "simulate", paths=20, keep=20, output=output, **rows)
    assert_same(shoal.simulate(getattr(example_models, twin)(), paths=20, keep=20, **rows, **QUICK), output)


def test_logistic_regression(tmp_path: Path) -> None:
    random, data, output = np.random.default_rng(1), tmp_path / "data.csv", tmp_path / "result.csv"
    x = random.normal(size=(40, 2))
    rows = np.column_stack([x, x[:, 0] + random.logistic(size=40) > 0])
    np.savetxt(data, rows, delimiter=",", header="a,b,y", comments="")
    run_program("logistic_regression", "sample", data=data, particles=500, output=output)
    found = shoal.sample(example_models.LogisticRegression(), data, particles=500, **QUICK)["posterior"]["beta"]
    expected = shoal.load(output)["posterior"]["beta"]
    # Each posterior mean has a Monte Carlo error of about a tenth of the posterior sd.
    assert np.all(np.abs(found.mean((0, 1)) - expected.mean((0, 1))) < 0.5 * expected.std((0, 1)))


def test_normal_mixture_has_the_exact_evidence_of_one_component() -> None:
    y = np.random.default_rng(1).normal(size=20)
    spread, middle = np.ptp(y), y.min() + np.ptp(y) / 2
    mean, precision = np.meshgrid(np.linspace(-3, 3, 601), np.linspace(0.005, 6, 1200))
    scale = 50 / spread**2
    log_prior = -(((mean - middle) / spread) ** 2) / 2 - np.log(spread * np.sqrt(2 * np.pi))
    log_prior += np.log(precision / scale**2) - precision / scale
    fit = sum(np.log(precision / (2 * np.pi)) / 2 - precision * (value - mean) ** 2 / 2 for value in y)
    exact = np.log(np.exp(log_prior + fit).sum() * 0.01 * 0.005)
    found = shoal.sample(example_models.NormalMixture(), {"y": y}, option={"components": 1}, particles=4000, **QUICK)
    assert found.log_evidence == pytest.approx(exact, abs=0.2)
