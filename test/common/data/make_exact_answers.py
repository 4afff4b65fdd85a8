"""Simulates small data sets from three of the examples' models, and filters and smooths them exactly.

Each CSV file in this folder has the observations, the log-likelihood of the rows so far, and the states' means and
standard deviations. The forward-backward algorithm runs over every state of the epidemic, and over a grid for the
other two models, where a grid twice as fine must give the same answers. It shares no code with shoal. Needs SciPy.
"""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Array = NDArray[np.float64]
Columns = dict[str, Array]
Move = Callable[[Array], Array]


def forward_backward(start: Array, likelihoods: list[Array], move: Move, back: Move, states: Columns) -> Columns:
    """`start` has the states' probabilities at the first row. `move` takes probabilities from one row to the next,
    and `back` is its transpose. `states` gives each named state's value at every point."""
    filtered: list[Array] = []
    increments = []
    for t, likelihood in enumerate(likelihoods):
        joint = (move(filtered[-1]) if t else start) * likelihood
        increments.append(np.log(joint.sum()))
        filtered.append(joint / joint.sum())
    smoothed = filtered[:]
    future = np.ones_like(start)
    for t in reversed(range(len(likelihoods) - 1)):
        future = back(future * likelihoods[t + 1])
        future /= (filtered[t] * future).sum()
        smoothed[t] = filtered[t] * future
    columns = {"log_likelihood": np.cumsum(increments)}
    for name, values in states.items():
        for kind, rows in (("filt", filtered), ("smooth", smoothed)):
            means = np.array([(p * values).sum() for p in rows])
            columns[f"{kind}_mean_{name}"] = means
            columns[f"{kind}_sd_{name}"] = np.sqrt(
                [(p * (values - m) ** 2).sum() for p, m in zip(rows, means, strict=True)]
            )
    return columns


def on_converged_grid(solve: Callable[[float], Columns], spacing: float) -> Columns:
    coarse, fine = solve(spacing), solve(spacing / 2)
    for name in fine:
        np.testing.assert_allclose(coarse[name], fine[name], atol=1e-6, rtol=0, err_msg=name)
    return fine


def volatility(random: np.random.Generator, rows: int = 60) -> Columns:
    mu, rho, sigma = 2 * np.log(0.6338), 0.9731, 0.1726
    stationary_sd = sigma / np.sqrt(1 - rho**2)
    path = [random.normal(mu, stationary_sd)]
    for _ in range(rows - 1):
        path.append(random.normal(mu + rho * (path[-1] - mu), sigma))
    returns = random.normal(0, np.exp(np.array(path) / 2)).round(4)

    def solve(spacing: float) -> Columns:
        x = np.arange(mu - 8, mu + 8, spacing)
        transition = spacing * stats.norm.pdf(x[None, :], mu + rho * (x[:, None] - mu), sigma)
        likelihoods = [stats.norm.pdf(y, returns.mean(), np.exp(x / 2)) for y in returns]
        start = spacing * stats.norm.pdf(x, mu, stationary_sd)
        return forward_backward(start, likelihoods, lambda p: p @ transition, lambda f: transition @ f, {"x": x})

    return {"ret": returns} | on_converged_grid(solve, 0.1)


def sir(random: np.random.Generator, rows: int = 10, population: int = 40) -> Columns:
    beta, gamma, substeps = 2.0, 0.5, 4
    recovery = -np.expm1(-gamma / substeps)

    def infection(infectious: int) -> float:
        return float(-np.expm1(-beta * infectious / population / substeps))

    in_bed = [0]
    while max(in_bed) < population / 4:  # An epidemic that dies out at once would test little.
        s, i, in_bed = population - 1, 1, []
        for _ in range(rows):
            for _ in range(substeps):
                infected, recovered = random.binomial(s, infection(i)), random.binomial(i, recovery)
                s, i = s - infected, i + infected - recovered
            in_bed.append(random.poisson(i + 1e-6))

    states = [(s, i) for s in range(population) for i in range(population - s + 1)]
    index = {state: k for k, state in enumerate(states)}
    substep = np.zeros((len(states), len(states)))
    for k, (s, i) in enumerate(states):
        infections = stats.binom.pmf(np.arange(s + 1), s, infection(i))
        recoveries = stats.binom.pmf(np.arange(i + 1), i, recovery)
        for infected, recovered in np.ndindex(s + 1, i + 1):
            substep[k, index[s - infected, i + infected - recovered]] += infections[infected] * recoveries[recovered]
    day = np.linalg.matrix_power(substep, substeps)
    values = dict(zip("SI", np.array(states, dtype=float).T, strict=True))
    likelihoods = [stats.poisson.pmf(count, values["I"] + 1e-6) for count in in_bed]
    start = day[index[population - 1, 1]]  # The epidemic starts a day before the first row.
    exact = forward_backward(start, likelihoods, lambda p: p @ day, lambda f: day @ f, values)
    return {"B": np.array(in_bed, dtype=float)} | exact


def tracking_axis(random: np.random.Generator, name: str, rows: int = 15) -> Columns:
    position_sd, velocity_sd, noise_scale, interval = np.sqrt(0.02), np.sqrt(0.001), 0.1, 0.1
    position, velocity, path = random.normal(0, 2), random.normal(0, 1), []
    for _ in range(rows):
        path.append(position)
        position = random.normal(position + interval * velocity, position_sd)
        velocity = random.normal(velocity, velocity_sd)
    seen = (np.array(path) + noise_scale * random.standard_t(10, rows)).round(4)

    def solve(spacing: float) -> Columns:
        """Probabilities are indexed by velocity and then position."""
        x, v = np.arange(seen.min() - 2.5, seen.max() + 2.5, 1.5 * spacing), np.arange(-6, 6, spacing)
        turn = spacing * stats.norm.pdf(v[None, :], v[:, None], velocity_sd)
        gaps = 1.5 * spacing * np.arange(1 - len(x), len(x))
        jumps = 1.5 * spacing * stats.norm.pdf(gaps, interval * v[:, None], position_sd)

        def spread(p: Array, kernels: Array) -> Array:
            return np.array([np.convolve(row, kernel, "valid") for row, kernel in zip(p, kernels, strict=True)])

        return forward_backward(
            1.5 * spacing**2 * np.outer(stats.norm.pdf(v), stats.norm.pdf(x, 0, 2)),
            [stats.t.pdf(y, 10, x, noise_scale) for y in seen],
            lambda p: turn.T @ spread(p, jumps),
            lambda f: spread(turn @ f, jumps[:, ::-1]),
            {name: x},
        )

    return {name: seen} | on_converged_grid(solve, 0.03)


def tracking(random: np.random.Generator) -> Columns:
    x, y = tracking_axis(random, "x"), tracking_axis(random, "y")  # The axes are independent.
    return x | y | {"log_likelihood": x["log_likelihood"] + y["log_likelihood"]}


if __name__ == "__main__":
    for model in (volatility, sir, tracking):
        table = model(np.random.default_rng(1))
        with (Path(__file__).parent / f"{model.__name__}.csv").open("w") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(table)
            writer.writerows([f"{value:.8g}" for value in row] for row in zip(*table.values(), strict=True))
