"""The models of bench/models/posteriordb.hpp in NumPyro: NUTS with 4 chains of 1,000 + 1,000, in double precision.

Usage: python3 numpyro_peer.py MODEL FILE.csv
It prints the least bulk ESS of any parameter as a line of JSON. The mass matrix is dense but for radon, and the
differential equations take fixed Runge-Kutta steps, since JAX differentiates its adaptive solver far more slowly.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro import sample
from numpyro.distributions import constraints
from numpyro.infer import MCMC, NUTS
from scipy import special, stats

Array = Any  # JAX's and numpy's arrays
Columns = dict[str, Array]


def flat(support: Any, *shape: int) -> Any:
    return dist.ImproperUniform(support, (), shape)


def solved(slope: Callable[[Array, Array], Array], start: Array, times: Array, substeps: int) -> Array:
    """The solution at each of the times but the first, which is that of `start`."""

    def substep(y: Array, span: Array) -> tuple[Array, Array]:
        t, h = span
        a = slope(t, y)
        b = slope(t + h / 2, y + h / 2 * a)
        c = slope(t + h / 2, y + h / 2 * b)
        y = y + h / 6 * (a + 2 * (b + c) + slope(t + h, y + h * c))
        return y, y

    grid = np.interp(np.arange((len(times) - 1) * substeps + 1) / substeps, np.arange(len(times)), times)
    return jax.lax.scan(substep, start, (grid[:-1], np.diff(grid)))[1][substeps - 1 :: substeps]


def schools(data: Columns) -> None:
    mu, tau = sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfCauchy(5))
    z = sample("z", dist.Normal(0, 1).expand([len(data["y"])]))
    sample("y", dist.Normal(mu + tau * z, data["sigma"]), obs=data["y"])


def centred(data: Columns) -> None:
    mu, tau = sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfCauchy(5))
    theta = sample("theta", dist.Normal(mu, tau).expand([len(data["y"])]))
    sample("y", dist.Normal(theta, data["sigma"]), obs=data["y"])


def ark(data: Columns) -> None:
    design = np.column_stack([np.ones_like(data["y"]), *(data[f"lag{k}"] for k in range(1, 6))])
    mean = design @ sample("beta", dist.Normal(0, 10).expand([6]))
    sample("y", dist.Normal(mean, sample("sigma", dist.HalfCauchy(2.5))), obs=data["y"])


def garch(data: Columns) -> None:
    mu, alpha0 = sample("mu", flat(constraints.real)), sample("alpha0", flat(constraints.positive))
    alpha1 = sample("alpha1", dist.Beta(1, 2))  # With the next line, this is flat on the triangle.
    beta1 = sample("beta1", dist.Uniform(0, 1 - alpha1))
    _, variances = jax.lax.scan(lambda v, y: (alpha0 + alpha1 * (y - mu) ** 2 + beta1 * v, v), 0.25, data["y"])
    sample("y", dist.Normal(mu, jnp.sqrt(variances)), obs=data["y"])


def kidiq(data: Columns) -> None:
    design = np.column_stack([np.ones_like(data["y"]), data["hs"], data["iq"], data["hs"] * data["iq"]])
    mean = design @ sample("beta", flat(constraints.real_vector, 4))
    sample("y", dist.Normal(mean, sample("sigma", dist.HalfCauchy(2.5))), obs=data["y"])


def gp(data: Columns) -> None:
    x = data["x"]
    rho, alpha = sample("rho", dist.Gamma(25, 4)), sample("alpha", dist.HalfNormal(2))
    covariance = alpha**2 * jnp.exp(-(((x[:, None] - x) / rho) ** 2) / 2) + 1e-10 * np.eye(len(x))
    log_means = jnp.linalg.cholesky(covariance) @ sample("z", dist.Normal(0, 1).expand([len(x)]))
    sample("k", dist.Poisson(jnp.exp(log_means)), obs=data["k"].astype(int))


def mix(data: Columns) -> None:
    mu, sigma = sample("mu", flat(constraints.ordered_vector, 2)), sample("sigma", dist.HalfNormal(2).expand([2]))
    theta = sample("theta", dist.Beta(5, 5))
    first, second = (dist.Normal(mu[k], sigma[k]).log_prob(data["y"]) for k in range(2))
    numpyro.factor("prior", dist.Normal(0, 2).log_prob(mu).sum())
    numpyro.factor("y", jnp.logaddexp(jnp.log(theta) + first, jnp.log1p(-theta) + second).sum())


def hmm(data: Columns) -> None:
    log_moves = jnp.log(sample("theta", dist.Dirichlet(np.ones(2)).expand([2])))
    mu = sample("mu", flat(constraints.positive_ordered_vector, 2))
    emissions = dist.Normal(mu, 1).log_prob(data["y"][:, None])

    def advance(forward: Array, emission: Array) -> tuple[Array, None]:
        return jax.nn.logsumexp(forward[:, None] + log_moves, 0) + emission, None

    numpyro.factor("prior", dist.Normal(np.array([3, 10]), 1).log_prob(mu).sum())
    numpyro.factor("y", jax.nn.logsumexp(jax.lax.scan(advance, emissions[0], emissions[1:])[0]))


def lv(data: Columns) -> None:
    means, sds = np.array([1, 0.05, 1, 0.05]), np.array([0.5, 0.05, 0.5, 0.05])
    theta = sample("theta", dist.TruncatedNormal(means, sds, low=0))
    start = jnp.log(sample("z_init", dist.LogNormal(np.log(10), 1).expand([2])))

    def slope(_: Array, y: Array) -> Array:
        return jnp.array([theta[0] - theta[1] * jnp.exp(y[1]), theta[3] * jnp.exp(y[0]) - theta[2]])

    logs = jnp.vstack([start, solved(slope, start, data["t"], 3)])
    sigma = sample("sigma", dist.LogNormal(-1, 1).expand([2]))
    sample("y", dist.LogNormal(logs, sigma), obs=np.column_stack([data["hare"], data["lynx"]]))


def onecomp(data: Columns) -> None:
    absorption, half_saturation, most, sigma = sample("theta", dist.HalfCauchy(1).expand([4]))

    def slope(t: Array, c: Array) -> Array:
        return 15 * absorption * jnp.exp(-absorption * t) - most / 2 * c / (half_saturation + jnp.abs(c))

    concentrations = solved(slope, 0.0, np.r_[0, data["t"]], 3)
    sample("c", dist.LogNormal(jnp.log(concentrations), sigma), obs=data["c"])


def diamonds(data: Columns) -> None:
    design = np.column_stack([data[f"x[{k}]"] for k in range(24)])
    mean = sample("Intercept", dist.StudentT(3, 8, 10)) + design @ sample("b", dist.Normal(0, 1).expand([24]))
    sample("y", dist.Normal(mean, sample("sigma", dist.FoldedDistribution(dist.StudentT(3, 0, 10)))), obs=data["y"])


def radon(data: Columns) -> None:
    county = data["county"].astype(int)
    raw = sample("raw", dist.Normal(0, 1).expand([county.max() + 1]))
    beta, sigma = sample("beta", dist.Normal(0, 10).expand([3])), sample("sigma", dist.HalfNormal(1).expand([2]))
    mean = beta[0] + sigma[0] * raw[county] + beta[1] * data["u"] + beta[2] * data["floor"]
    sample("y", dist.Normal(mean, sigma[1]), obs=data["y"])


MODELS = {m.__name__: m for m in (schools, centred, ark, garch, kidiq, gp, mix, hmm, lv, onecomp, diamonds, radon)}


def least_bulk_ess(draws: Array) -> float:
    """`draws` is [chain][draw][...]. The ESS is that of the normal scores of the split chains."""
    pooled = np.reshape(draws, (draws.shape[0] * draws.shape[1], -1))
    scores = special.ndtri((stats.rankdata(pooled, axis=0) - 0.375) / (len(pooled) + 0.25))
    return float(numpyro.diagnostics.effective_sample_size(scores.reshape(2 * len(draws), -1, pooled.shape[1])).min())


def main() -> None:
    name, path = sys.argv[1:]
    numpyro.enable_x64()
    with open(path) as file:
        names = file.readline().strip().split(",")
        data = dict(zip(names, np.loadtxt(file, delimiter=",", ndmin=2).T, strict=True))
    kernel = NUTS(lambda: MODELS[name](data), dense_mass=name != "radon")
    chains = MCMC(
        kernel, num_warmup=1000, num_samples=1000, num_chains=4, chain_method="sequential", progress_bar=False
    )
    chains.run(jax.random.PRNGKey(1))
    print(json.dumps({"ess": min(least_bulk_ess(np.array(draws)) for draws in chains.get_samples(True).values())}))


if __name__ == "__main__":
    main()
