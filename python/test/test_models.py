"""A model's variables, distributions and solvers."""

import math
import pickle
from typing import Any

import numpy as np
import pytest
import scipy.stats
from common import QUICK, Evaluator

import shoal
from shoal import Derived, Input, Normal, Observed, Parameter, State, draw


def path_of(model: shoal.Model, data: Any = None, **options: Any) -> dict[str, Any]:
    paths = shoal.simulate(model, data, paths=1, keep=1, **QUICK, **options)["paths"]
    return {name: np.squeeze(values).tolist() for name, values in paths.items()}


class Snapshots(shoal.Model, start=0):
    x, y, v = State(), State(), State(3)
    before, first = State(), State()

    def initial(self) -> None:
        self.x, self.y, self.v, self.before, self.first = 1, 2, [1, 2, 3], 0, 0

    def move(self) -> None:
        old, values = self.x, self.v
        self.x, self.y = self.y, self.x
        for k in range(self.y):
            self.x += 10
            self.v[k] += 100
        self.v[1:] = self.v[:-1]
        self.before, self.first = old, values[0]


def test_a_read_is_a_snapshot() -> None:
    assert path_of(Snapshots(), rows=1) == {"x": 12, "y": 1, "v": [101, 101, 2], "before": 1, "first": 1}


class Rainfall(shoal.Model, start=0):
    total, steps = shoal.Counter(), shoal.Counter()
    rain, halfway = Input(), State()

    def initial(self) -> None:
        self.halfway = 0

    def move(self) -> None:
        total = 0
        for t, h in shoal.substeps(self.time, self.dt, 0.25):
            total += self.rain * h
            if t >= 0.5:
                break
            self.steps += 1
        self.total, self.halfway = total, self.rain.after(self.dt / 2)


def test_substeps_interpolate_inputs_and_carry_locals() -> None:
    found = path_of(Rainfall(), {"time": [1]}, time="time", inputs={"time": [0, 1], "rain": [0, 4]})
    assert found == {"total": (0 + 1 + 2) * 0.25, "steps": 2, "halfway": 2}


def solutions(a: Any, b: Any) -> Any:
    def dose(t: Any, x: Any) -> Any:
        if 2 < t % 7 < 2.01:
            return 1
        return 0

    _, gradient = shoal.value_and_gradient(lambda v: v[0] * np.sin(v[1]), [2, 0.5])
    _, jacobian = shoal.value_and_jacobian(lambda v: v * v[0], [2, 3])
    return [
        shoal.rk4(lambda x: -x, 1, 1, 0.01),
        *shoal.dormand_prince(lambda x: [x[1], -x[0]], [0, 1], 1, relative=1e-9),
        shoal.rosenbrock(lambda x: 1e6 * (3 - x), 0, 1, relative=1e-8),
        shoal.dormand_prince(dose, 0, 14, start=0),
        *shoal.euler_maruyama(lambda x: [1, 2], lambda x: np.zeros((2, 3)), [0, 0], 2, 0.5),
        *gradient,
        *jacobian[1],
    ]


def test_solvers_and_derivatives() -> None:
    expected = [math.exp(-1), math.sin(1), math.cos(1), 3, 0.02, 2, 4, math.sin(0.5), 2 * math.cos(0.5), 3, 2]
    np.testing.assert_allclose(path_of(Evaluator(solutions, len(expected)), rows=1)["out"], expected, rtol=1e-7)


def test_densities_outside_a_model() -> None:
    assert shoal.log_density(shoal.Gamma(shape=2, scale=3), 1.5) == pytest.approx(
        scipy.stats.gamma(2, 0, 3).logpdf(1.5)
    )
    assert shoal.log_density(shoal.StudentT(4), 1) == pytest.approx(scipy.stats.t(4).logpdf(1))
    factored = shoal.MultivariateNormal.from_cholesky([0, 1], [[2, 0], [1, 1]])
    exact = scipy.stats.multivariate_normal([0, 1], [[4, 2], [2, 2]])
    assert shoal.log_density(factored, [1, 1]) == pytest.approx(exact.logpdf([1, 1]))


class Gumbel(shoal.Distribution):
    def __init__(self, location: Any, scale: Any) -> None:
        self.location, self.scale = location, scale

    def check(self, checks: Any) -> None:
        checks.positive("scale", self.scale)

    def sample(self) -> Any:
        return self.location - self.scale * np.log(-np.log(shoal.standard_uniform()))

    def log_density(self, x: Any) -> Any:
        z = (x - self.location) / self.scale
        return -z - np.exp(-z) - np.log(self.scale)


class Extremes(shoal.Model):
    scale, x, y = Parameter(2), State(), Observed()

    def initial(self) -> None:
        self.x = 1

    def observe(self) -> None:
        draw(self.y, Gumbel(self.x, self.scale))


def test_a_distribution_of_ones_own() -> None:
    exact = scipy.stats.gumbel_r(1, 2)
    found = shoal.filter(Extremes(), {"y": [0.5, np.nan, 3]}, particles=1000, **QUICK)
    assert found.log_likelihood == pytest.approx(exact.logpdf([0.5, 3]).sum())
    drawn = shoal.simulate(Extremes(), rows=1, paths=10_000, **QUICK).last_row["y"]
    assert abs(drawn["mean"] - exact.mean()) < 4 * drawn["standard_error"]
    with pytest.raises(shoal.Error, match="Gumbel: .*scale"):
        shoal.filter(Extremes(), {"y": [1]}, set={"scale": -1}, **QUICK)


class Walk(shoal.Model):
    x, y, doubled = State(), Observed(), Derived()
    __sd = 1

    def initial(self) -> None:
        draw(self.x, Normal(0, self.__sd))

    def move(self) -> None:
        draw(self.x, Normal(self.x, self.__sd))

    def observe(self) -> None:
        draw(self.y, Normal(self.x, 1))

    def derive(self) -> None:
        self.doubled = 2 * self.x


class Reflected(Walk):
    def move(self) -> None:
        if self.x < 100:
            super().move()
        if self.x >= 0:
            return
        self.x = self.distance

    @property
    def distance(self) -> Any:
        return self.x if self.x > 0 else -self.x


class Mistyped(Walk):
    def move(self) -> None:
        self.X = self.x + 1


def test_a_subclass_and_its_name() -> None:
    result = shoal.simulate(Reflected, rows=3, keep=100, paths=100, **QUICK)
    assert result.model == "Reflected"
    assert result["paths"]["x"][:, 1:].min() >= 0
    assert shoal.describe(Walk()).methods["transition density"] == "yes"


def test_an_undeclared_state_is_refused() -> None:
    with pytest.raises(shoal.ModelError, match=r"test_models.py:\d+: .*self.X.*declare it as a State"):
        shoal.simulate(Mistyped(), rows=2)


class Clinics(shoal.Model):
    titre = Observed(most=3)
    open = Input(levels=["no", "yes"])
    weekly, x = shoal.Counter(reset=shoal.Reset.every(2)), State(["child", "adult"])

    def declare(self) -> None:
        self.town, self.bias = Input(levels=self.levels("town")), Parameter(1, size=self.levels("town"))

    def initial(self) -> None:
        self.x = [0, 5]

    def move(self) -> None:
        self.weekly += 1

    def observe(self) -> None:
        mean = self.x["adult"] + self.bias[self.town] + (self.open == "yes")
        for k in range(shoal.count_present(self.titre)):
            draw(self.titre[k], shoal.Truncated(Normal(mean, 1), 0))


def test_labels_levels_lists_and_resets() -> None:
    data = {"day": [1, 1, 2, 3], "titre": [5, 6, 7, 8], "town": ["York", "York", "Hull", "York"]}
    data["open"] = ["no", "no", "yes", "yes"]
    found = shoal.filter(Clinics(), data, time="day", set={"bias": {"Hull": 2}}, particles=1000, **QUICK)
    means = np.array([6, 6, 8, 7])
    assert found.log_likelihood == pytest.approx(
        scipy.stats.truncnorm(-means, np.inf, means).logpdf([5, 6, 7, 8]).sum()
    )
    assert found["filter"]["weekly_mean"].tolist() == [0, 1, 1]


class Priors(shoal.Model):
    correlations, cuts = shoal.Correlations(2), Parameter([0, 1], shoal.Support.ordered())
    largest = Derived()

    def prior(self) -> None:
        draw(self.correlations, shoal.LKJ(2, 1))
        draw(self.cuts, shoal.Ordered(shoal.Uniform(0, 1), 2))

    def observe(self) -> None:
        shoal.factor(np.log(1 + shoal.correlation_matrix(self.correlations)[0, 1]))

    def derive(self) -> None:
        self.largest = self.cuts[-1]


def test_joint_priors() -> None:
    posterior = shoal.sample(Priors(), {"row": [1]}, particles=4000, **QUICK)["posterior"]
    assert posterior["correlations"].mean() == pytest.approx(1 / 3, abs=0.04)
    assert posterior["largest"].mean() == pytest.approx(2 / 3, abs=0.02)


class Lakes(shoal.Model):
    upper, lower, catch = State(2), State(), Observed(size=2)

    def __init__(self) -> None:
        self.add_block("upper", [self.upper, self.catch[0]])
        self.add_block("lower", [self.lower, self.catch[1:]])
        self.set_distances([[0, 5], [5, 0]])

    def initial(self) -> None:
        draw([self.upper, self.lower], Normal(0, 1))

    def observe(self) -> None:
        draw(self.catch, Normal([self.upper.sum(), self.lower], 1))


@pytest.mark.filterwarnings("ignore:.*is approximate")
@pytest.mark.parametrize("method", ["block", "ensemble"])
def test_blocks(method: Any) -> None:
    model = pickle.loads(pickle.dumps(Lakes()))
    found = shoal.filter(model, {"catch": [[1, -1]]}, method=method, particles=20_000, **QUICK)
    assert found.log_likelihood == pytest.approx(scipy.stats.norm(0, np.sqrt([3, 2])).logpdf([1, -1]).sum(), abs=0.04)


class FromScipy(shoal.Model):
    x, y = State(), Observed()

    def initial(self) -> None:
        self.x = scipy.stats.gamma.rvs(2, scale=3)

    def observe(self) -> None:
        draw(self.y, scipy.stats.poisson(self.x))


def test_scipys_distributions_are_drawn_and_observed() -> None:
    found = shoal.filter(FromScipy(), {"y": [4]}, particles=10_000, replicates=10, **QUICK)
    assert abs(found.log_likelihood - scipy.stats.nbinom(2, 1 / 4).logpmf(4)) < 4 * found.standard_error


class Either(shoal.Model, start=0):
    north, south = State(2), State(2)

    def initial(self) -> None:
        self.north = self.south = 0

    def move(self) -> None:
        region = self.north if draw(Normal(0, 1)) > 0 else self.south
        region[0] += 1


def test_a_state_cannot_be_set_through_a_traced_choice_of_arrays() -> None:
    with pytest.raises(shoal.ModelError, match=r"test_models.py:\d+: this changes .* in place"):
        shoal.simulate(Either(), rows=1)


SETTINGS = {"global": 0.0}


def test_a_later_call_sees_every_change_to_a_model(monkeypatch: pytest.MonkeyPatch) -> None:
    enclosed, table = 0.0, np.zeros(2)

    class Shifted(shoal.Model, start=0):
        x, push, shift = State(), Input(), 0.0

        def initial(self) -> None:
            self.x = 1

        def move(self) -> None:
            for h in shoal.substeps(self.dt, 0.5):
                self.x += h * self.push
            self.x += self.shift + SETTINGS["global"] + enclosed + table[draw(shoal.Binomial(1, 1))]

    model, inputs = Shifted(), {"time": [0, 1], "push": [0.0, 0.0]}

    def ends() -> set[float]:
        return {path_of(model, {"time": [1]}, time="time", inputs=inputs)["x"] for _ in range(3)}

    assert ends() == {1}
    model.shift = 2
    assert ends() == {3}
    monkeypatch.setitem(SETTINGS, "global", 4)
    assert ends() == {7}
    enclosed = 8
    assert ends() == {15}
    table[1] = 16
    assert ends() == {31}
    inputs["push"][:] = [32, 32]
    assert ends() == {63}


class Restless(Walk):
    noise = 0.0

    def move(self) -> None:
        self.x += np.random.normal(0, self.noise)


def test_a_method_that_differs_each_time_is_refused_after_one_that_did_not() -> None:
    model = Restless()
    assert path_of(model, rows=2) == path_of(model, rows=2)
    model.noise = 1
    for _ in range(2):
        with pytest.raises(shoal.ModelError, match="something else each time"):
            path_of(model, rows=2)


class Patches(shoal.Model, start=0):
    """Counts in unrelated patches, written with whole arrays. Given the rate, each is Poisson at every row."""

    def __init__(self, size: int) -> None:
        self.rates = 1 + np.arange(size) % 7
        self.arrived, self.kept, self.seen = shoal.State(size), shoal.State(size), shoal.Observed(size=size)

    def initial(self) -> None:
        shoal.draw(self.arrived, shoal.Poisson(4 * self.rates))
        self.kept = 0

    def move(self) -> None:
        shoal.draw(self.arrived, shoal.Poisson(4 * self.rates))
        self.kept = shoal.draw(shoal.Binomial(self.arrived, 0.5))

    def observe(self) -> None:
        shoal.draw(self.seen, shoal.Binomial(self.kept, 0.5))


@pytest.mark.filterwarnings("ignore::shoal.ShoalWarning")
@pytest.mark.parametrize("size", [10, 40, 1000])
def test_arrays_of_counts_have_their_own_laws_and_blocks(size: int) -> None:
    model, particles = Patches(size), 2000
    means = shoal.simulate(model, rows=1, paths=particles, **QUICK)["simulation"]["seen_mean"].ravel()
    assert np.all(np.abs(means - model.rates) < 5 * np.sqrt(model.rates / particles))

    seen = np.array([model.rates, model.rates + 1], dtype=float)
    seen[1, 3] = np.nan
    found = shoal.filter(model, {"seen": seen}, method="block", particles=particles, **QUICK).log_likelihood
    # A patch's weights have a relative variance below 1, so each estimate is also low by less than half its variance.
    variance = seen.size / particles
    exact = np.nansum(scipy.stats.poisson.logpmf(seen, model.rates))
    assert abs(found - exact) < 4 * np.sqrt(variance) + variance / 2


def test_a_long_array_is_drawn_from_its_values_before_the_draw() -> None:
    class Shift(shoal.Model):
        x, before, after = State(20), State(20), State(20)

        def initial(self) -> None:
            self.x, self.before, self.after = np.arange(20), 0, 0

        def move(self) -> None:
            old, new = self.x, self.x
            draw(new, shoal.Binomial(np.roll(self.x, 1), 1))
            draw(self.x, shoal.Binomial(self.x[0], 1))
            self.before, self.after = old, new

    path = {name: values[1] for name, values in path_of(Shift(), rows=2).items() if name != "time"}
    assert path == {"x": [19] * 20, "before": [*range(20)], "after": [19, *range(19)]}
