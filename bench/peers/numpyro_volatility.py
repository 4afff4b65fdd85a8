"""NumPyro's NUTS on the non-centred volatility model: numpyro_volatility.py FILE COLUMN

It runs 4 chains of 1,000 + 1,000 iterations, and writes the parameters' draws to standard output, chain after chain.
"""

import sys

import jax
import jax.numpy as jnp
import numpy
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS


def volatility(returns: jax.Array) -> None:
    mu = numpyro.sample("mu", distributions.Normal(0, 10))
    phi = numpyro.sample("phi", distributions.Beta(20, 1.5))
    sigma = numpyro.sample("sigma", distributions.HalfNormal(1))
    shocks = numpyro.sample("shocks", distributions.Normal(0, 1).expand([len(returns)]))
    shocks = shocks.at[0].divide(jnp.sqrt(1 - phi**2))
    standard = jax.lax.scan(lambda last, shock: (phi * last + shock,) * 2, 0.0, shocks)[1]
    numpyro.sample("returns", distributions.Normal(0, jnp.exp((mu + sigma * standard) / 2)), obs=returns)


def main() -> None:
    numpyro.enable_x64()
    returns = numpy.genfromtxt(sys.argv[1], delimiter=",", names=True)[sys.argv[2]]
    sampler = MCMC(
        NUTS(volatility), num_warmup=1000, num_samples=1000, num_chains=4, chain_method="sequential", progress_bar=False
    )
    sampler.run(jax.random.PRNGKey(1), jnp.asarray(returns - returns.mean()))
    names = ["mu", "phi", "sigma"]
    draws = numpy.column_stack([sampler.get_samples()[name] for name in names])
    numpy.savetxt(sys.stdout, draws, delimiter=",", header=",".join(names), comments="")


if __name__ == "__main__":
    main()
