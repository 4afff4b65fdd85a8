"""Python's and numpy's own reading of a function is what the device computes, or else tracing it is a clear error."""

import itertools
import math
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.special
import scipy.stats
from common import assert_agrees, trace

import shoal

MATRIX = np.array([[2.0, 0.5, 0.1], [0.5, 3.0, -1.0], [0.1, -1.0, 4.0]])


def arithmetic(a: Any, b: Any) -> Any:
    signs = [a % 3, b % -2, a % (b + 20), a // 2, b // -0.75, *divmod(b, 2), round(b), round(b * 2), round(b, 1)]
    return [*signs, a**2, 2**a, abs(b) ** 0.5, int(b), math.floor(b), (a > 0) + 1, (a > 0) & (b > 0), a in (1, 3)]


def ufuncs(a: Any, b: Any) -> Any:
    unary = np.exp, np.expm1, np.sin, np.arctan, np.tanh, np.cbrt, np.sign, np.rint, np.ceil, np.isnan, np.isfinite
    special = scipy.special.expit, scipy.special.erf, scipy.special.ndtr, scipy.special.log_expit
    binary = np.hypot, np.arctan2, np.logaddexp, np.maximum, np.fmin, np.heaviside, np.logical_xor
    return [*(f(b) for f in (*unary, *special)), *(f(a, b) for f in binary), *np.exp([a, 1.0]), np.clip(b, -1, 1)]


def reductions(a: Any, b: Any) -> Any:
    v = np.array([a, b, 1.5, a * b])
    numbers = [v.sum(), np.mean(v), np.var(v), v.std(), v.max(), np.prod(v), np.linalg.norm(v), np.argmax(v), sum(v)]
    tests = [np.any(v > 2), (v > -1).all(), any(x > 2 for x in v), np.count_nonzero(v), max(v), np.sum([a, b])]
    arrays = np.cumsum(v), np.sort(v), np.diff(v), np.roll(v, 1), np.where(v > 0, v, 0), np.clip(v, 0, 1), np.round(v)
    return np.concatenate([numbers, tests, *arrays, [np.interp(b, [-1, 0, 2], [3, a, 5])]])


def matrices(a: Any, b: Any) -> Any:
    v = np.array([a, b, 1.0])
    m = MATRIX + np.outer(v, v) + np.diag(v * v)
    products = MATRIX @ v, v @ m, m @ MATRIX, v @ v, np.dot(m, v), m.T.sum(axis=0), np.trace(m)
    solved = np.linalg.solve(m, v), np.linalg.cholesky(m), np.linalg.inv(m), np.linalg.det(m), np.linalg.inv(np.eye(2))
    return np.concatenate([np.ravel(x) for x in (*products, *solved)])


def traced_indices(a: Any, b: Any) -> Any:
    i, m = a % 3, np.zeros((3, 3))
    m[i, 1] = b
    m[i] += np.array([1.0, 2.0, 3.0])
    m[i - 1, i] -= 1
    m[i][0] = a
    return [MATRIX[i, -i], *MATRIX[i], *MATRIX[:, i], MATRIX[i][i], [5, b, 7][i], m[i, i], *m.ravel()]


def aliases_and_views(a: Any, b: Any) -> Any:
    v = np.ones(3)
    same, tail, copied = v, v[1:], v.copy()
    for _ in range(a):
        v += b
        v[2] *= 2
    return [*same, *tail, *copied]


@dataclass
class Point:
    x: Any
    y: Any


def containers(a: Any, b: Any) -> Any:
    counts, point, pair = {"up": 0, "name": "kept"}, Point(0, 1), (1, 2)
    for k in range(a):
        if b > k - 1:
            counts["up"] += 1
            point.x += k
        pair = (pair[1], pair[0] + b)
    return [counts["up"], point.x, point.y, *pair, len(counts["name"])]


def search(a: Any, b: Any) -> Any:
    best = None
    for value in (a, b, a * b):
        if value > 0 and (best is None or value > best):
            best = value
    steps = 0
    while True:
        trial = b + steps
        steps += 1
        if trial > 2:
            break
    for k in range(1000):
        if k * k > a + 40:
            break
    return [-1 if best is None else best, trial, steps, k]


def other_loops(a: Any, b: Any) -> Any:
    total, v = 0, np.array([a, b, 1.0])
    for i, k in enumerate(reversed(range(a))):
        total = 2 * total + i - k
    for count in itertools.count(1, 2):
        if count > a:
            break
    v[v < 0] = 0
    return [total, count, sum(k * b for k in range(a) if k != 1), *sorted([a, b]), *v.astype(int)]


def closures(a: Any, b: Any) -> Any:
    def scaled(x: Any) -> Any:
        if x < 0:
            return 0
        return x * scale

    scale: Any = 1
    if a > 0:
        scale = b
    return [scaled(a), scaled(b), *map(lambda x: x if x > 0 else -x, (a, b))]


def conditional_in_a_loop(a: Any, b: Any) -> Any:
    last, latest = -1, None
    for k in range(a):
        if k < b:
            last = latest = k
    return [last, -1 if latest is None else latest]


@dataclass(slots=True)
class Patch:
    count: Any
    stages: int = 2

    @property
    def is_crowded(self) -> Any:
        return 2 < self.count < 5

    def grow(self, change: Any) -> None:
        self.count += -change if self.is_crowded else 1

    def __call__(self, least: Any) -> Any:
        return max(self.count, least)


def changed_by_functions(a: Any, b: Any) -> Any:
    patches, sizes = [Patch(1), Patch(b)], {"S": 9, "I": 1}

    def flow(source: str, target: str, amount: Any) -> None:
        sizes[source] -= amount
        sizes[target] += amount

    for _ in range(a):
        flow("S", "I", b)
        for patch in patches:
            patch.grow(b + len(np.zeros(patch.stages)))
    for patch in patches:
        patch.count += 1
        if b > 0:
            break
    return [*sizes.values(), *[patch(0) for patch in patches]]


def members_and_queues(a: Any, b: Any) -> Any:
    groups, delayed, recent = {"S": np.ones(2), "I": np.zeros(2)}, [1, 2, 3], deque([1, 2], maxlen=2)
    for k in range(a):
        infected = groups["S"] * b
        groups["S"] = groups["S"] - infected
        groups["I"] += infected
        delayed.append(k)
        recent.append(delayed.pop(0))
    return [*groups["S"], *groups["I"], *delayed, *recent]


def names_that_never_share(a: Any, b: Any) -> Any:
    old, new, cube = np.ones(2), np.zeros(2), np.zeros((3, 3, 2))
    for _ in range(a):
        new[0], new[1] = old[1] + b, old[0]
        old, new = new, old
        proposal = old + b
        if proposal[0] > 0:
            old = proposal
        old[1] += 1
    cube[a % 3][1 - a % 3][0] = b
    return [*old, *cube.ravel()]


def more_of_numpy(a: Any, b: Any) -> Any:
    v, square = np.array([a, b, 1.0]), np.array([[a, b], [0, 1]])
    places = np.searchsorted([-1, 0, 2], b), np.digitize(b, [-1, 0, 2]), *np.argmax(square, axis=0)
    numbers = np.median(v), np.nanmean(np.array([a, np.nan])), np.interp(b, [0, 1], [1, 2], left=0, right=5)
    scalars = np.exp(b).clip(0, 1), np.int64(b), isinstance(b, float), np.isscalar(b), pd.notna(b), reduce(max, v)
    arrays = np.divide(1, v, out=np.zeros(3), where=v != 0), np.sort(square, axis=0).ravel(), (v > 0) + (v > -1)
    return np.concatenate([places, numbers, scalars, *arrays, np.linspace(0, b, 3), np.vectorize(max)(v, 0.0)])


def with_scipy(a: Any, b: Any) -> Any:
    stats, special, x, k = scipy.stats, scipy.special, abs(b) + 0.25, abs(a)
    located = stats.norm, stats.cauchy, stats.laplace, stats.logistic, stats.uniform, stats.halfnorm
    shaped = stats.t, stats.gamma, stats.invgamma, stats.lognorm, stats.weibull_min
    return [
        *(family.logpdf(x, -1, scale=5 + k) for family in located),
        *(family(1 + k, scale=2).pdf(x) for family in shaped),
        *(stats.expon.sf(x, 0, 2), stats.truncnorm.pdf(x, -1, 2, 1, 3), stats.beta.logcdf(x / 4, 2, 3)),
        *(stats.poisson.pmf(k, x), stats.nbinom.logpmf(k, x, 0.3), stats.binom.cdf(k, 9, 0.4)),
        *(stats.bernoulli.pmf(k, 0.3), stats.betabinom.pmf(k, 9, x, 2), *stats.norm.cdf(b, [0, 1])),
        *(special.logsumexp([a, b], b=[1, 2]), *special.softmax([a, b]), special.log_ndtr(b), special.beta(x, 2)),
    ]


@pytest.mark.parametrize(
    "function",
    [
        arithmetic,
        ufuncs,
        reductions,
        matrices,
        traced_indices,
        aliases_and_views,
        containers,
        search,
        closures,
        other_loops,
        conditional_in_a_loop,
        changed_by_functions,
        members_and_queues,
        names_that_never_share,
        more_of_numpy,
        with_scipy,
    ],
)
def test_agrees_with_plain_python(function: Callable[..., Any]) -> None:
    assert_agrees(function)


def with_math(a: Any, b: Any) -> Any:
    return math.exp(b)


def appending(a: Any, b: Any) -> Any:
    seen = []
    for k in range(a):
        seen.append(k)
    return len(seen)


def changed_by_a_helper(a: Any, b: Any) -> Any:
    total = 0

    def add() -> None:
        nonlocal total
        total += 1

    if a > 0:
        add()
    return total


def in_a_comprehension(a: Any, b: Any) -> Any:
    return len([k for k in range(a)])


def into_plain_floats(a: Any, b: Any) -> Any:
    v = np.linspace(0, 1, 3)
    v[0] = b
    return v[0]


def with_text(a: Any, b: Any) -> Any:
    label = "low"
    if b > 0:
        label = "high"
    return len(label)


def sometimes_shared(a: Any, b: Any) -> Any:
    first, second = np.zeros(1), np.ones(1)
    chosen = first
    if a > 0:
        chosen = second
    chosen[0] = 5
    return first[0]


def list_sometimes_shared(a: Any, b: Any) -> Any:
    first, second = [0], [0]
    chosen = second if a > 0 else first
    second[0] = 5
    return chosen[0]


def shared_by_the_next_pass(a: Any, b: Any) -> Any:
    now, before, total = [0], [0], 0
    for _ in range(a):
        now[0] += 1
        total += before[0]
        before = now
    return total


def stale_row(a: Any, b: Any) -> Any:
    table = np.zeros((3, 2))
    row = table[a % 3]
    table[0, 0] = 5
    return row[0]


def in_a_series(a: Any, b: Any) -> Any:
    rates = pd.Series({"birth": 1.0})
    if a > 0:
        rates["birth"] = 2
    return rates["birth"]


def with_a_handler(a: Any, b: Any) -> Any:
    try:
        return math.log(b)
    except ValueError:
        return 0


def awaiting_an_exception(a: Any, b: Any) -> Any:
    try:
        return 1 / a
    except ZeroDivisionError:
        return 0


def with_a_generator(a: Any, b: Any) -> Any:
    return np.random.default_rng(1).normal(b, 1)


def growing(a: Any, b: Any) -> Any:
    x = 0
    for _ in range(a):
        x = x + np.ones(2)
    return np.sum(x)


@pytest.mark.parametrize(
    ("function", "line", "cure"),
    [
        (with_math, 1, "use np.exp"),
        (appending, 2, "changes seen"),
        (changed_by_a_helper, 7, "changes add|changes total"),
        (in_a_comprehension, 1, "a for statement of its own"),
        (into_plain_floats, 2, "shoal.array"),
        (with_text, 4, "label cannot be carried"),
        (sometimes_shared, 5, r"use \.copy"),
        (list_sometimes_shared, 3, r"use \.copy"),
        (shared_by_the_next_pass, 3, r"use \.copy"),
        (stale_row, 3, r"use \.copy"),
        (in_a_series, 2, "a frame"),
        (with_a_handler, 2, "use np.log"),
        (awaiting_an_exception, 1, "test the numbers with an if"),
        (with_a_generator, 1, r"come from draw\(\)"),
        (growing, 2, "shape or type of x"),
    ],
)
def test_what_cannot_be_traced_names_its_line_and_cure(function: Callable[..., Any], line: int, cure: str) -> None:
    place = f"test_language.py:{function.__code__.co_firstlineno + line}: "
    with pytest.raises(shoal.ModelError, match=f"{re.escape(place)}.*({cure})"):
        trace(function)


@pytest.mark.parametrize("loop", ["for k in range(a)", "while x < a", "for h in shoal.substeps(1, 0.5)", "if a > 0"])
def test_traced_control_flow_without_source_is_an_error(loop: str) -> None:
    scope: dict[str, Any] = {"shoal": shoal, "__name__": "typed"}
    exec(f"def function(a, b):\n x = 0\n {loop}: x += 1\n return x", scope)
    with pytest.raises(shoal.ModelError, match="<string>:3: .*source"):
        trace(scope["function"])


def test_a_file_edited_after_its_import_is_not_taken_for_the_source(tmp_path: Any) -> None:
    file, source = tmp_path / "edited.py", "def function(a, b):\n if a > 0: b += 1\n return b"
    scope: dict[str, Any] = {"__name__": "edited"}
    exec(compile(source, file, "exec"), scope)
    file.write_text(source.replace("+= 1", "+= 2"))
    with pytest.raises(shoal.ModelError, match="changed after it was imported"):
        trace(scope["function"])


def raising(a: Any, b: Any) -> Any:
    if b < 0:
        raise ValueError("b is negative")
    return b


def invalid(a: Any, b: Any) -> Any:
    return shoal.draw(shoal.Normal(0, b))


def partly_set(a: Any, b: Any) -> Any:
    if b > 0:
        root = np.sqrt(b)
    return root


def out_of_range(a: Any, b: Any) -> Any:
    return [1, 2][a]


@pytest.mark.parametrize(
    ("function", "line", "text"),
    [(raising, 2, "b is negative"), (invalid, 1, "sd"), (partly_set, 0, "root"), (out_of_range, 1, "from 0 to 1")],
)
def test_errors_on_the_device_name_the_python_line(function: Callable[..., Any], line: int, text: str) -> None:
    with pytest.raises(shoal.ParticleError, match=text) as caught:
        trace(function)
    assert (f"test_language.py:{function.__code__.co_firstlineno + line}" if line else ".py:") in str(caught.value)


def test_long_arrays_that_share_numbers_take_traced_indices() -> None:
    def total(a: Any, b: Any) -> Any:
        x = b * np.arange(12) + a
        views = x, x[::-1], x[1:], x[2:] * 2, [*x[:10], 7], [x[3]] * 11
        found = [0.0] * len(views)
        for k in range(a + 6):
            for place, view in enumerate(views):
                found[place] += view[k % 10] * (k + 1)
        x[a] = 0
        return [*found, x[a + 1], views[1][a]]

    assert_agrees(total)


def test_a_loop_does_not_copy_the_array_that_it_reads() -> None:
    class Gather(shoal.Model):
        x, total, y = shoal.State(50), shoal.State(), shoal.Observed()

        def initial(self) -> None:
            shoal.draw(self.x, shoal.Normal(0, 1))
            squares, self.total = self.x**2, 0
            for _ in shoal.repeat(1000):
                self.total += squares[shoal.draw(shoal.Binomial(49, 0.5))]

        def move(self) -> None:
            pass

        def observe(self) -> None:
            shoal.draw(self.y, shoal.Normal(self.total, 1))

    lines = str(shoal.describe(Gather(), graph=True)).splitlines()
    depths = {len(line) - len(line.lstrip()) for line in lines if line.lstrip().startswith(("store[", "for "))}
    assert len(depths) == 1
