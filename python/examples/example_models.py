"""The models of examples/models, in Python. Each gives the same numbers as its C++ twin."""

import math
from typing import Any

import numpy as np

import shoal
from shoal import (
    Bernoulli,
    BernoulliLogit,
    Beta,
    Binomial,
    Categorical,
    Counter,
    Derived,
    Dirichlet,
    EulerMultinomial,
    Gamma,
    Input,
    LogNormal,
    Mixture,
    MultivariateNormal,
    NegativeBinomial,
    Normal,
    Observed,
    Parameter,
    Poisson,
    State,
    StudentT,
    Support,
    TruncatedNormal,
    Uniform,
    VonMises,
    draw,
    missing,
    previous,
    repeat,
    substeps,
)

POSITIVE, SHARE, CORRELATION = Support.positive(), Support.interval(0, 1), Support.interval(-1, 1)


class LocalLevel(shoal.Model):
    """A random walk seen through noise. The defaults suit the Nile's flow at Aswan."""

    log_r, log_q = Parameter(math.log(15099)), Parameter(math.log(1469.1))
    level = State()
    flow = Observed()

    def prior(self) -> None:
        draw(self.log_r, Normal(9, 2))
        draw(self.log_q, Normal(7, 2))

    def initial(self) -> None:
        draw(self.level, Normal(1000, 500))

    def move(self) -> None:
        draw(self.level, Normal(self.level, np.exp(self.log_q / 2)))

    def observe(self) -> None:
        draw(self.flow, Normal(self.level, np.exp(self.log_r / 2)))


class StochasticVolatility(shoal.Model):
    """Returns whose log variance is an AR(1)."""

    mu, rho, sigma = Parameter(2 * math.log(0.6338)), Parameter(0.9731, CORRELATION), Parameter(0.1726, POSITIVE)
    x = State()
    ret = Observed()

    def prior(self) -> None:
        draw(self.mu, Normal(0, 2))
        draw(self.rho, Uniform(-1, 1))
        draw(self.sigma, Gamma(2, 0.25))

    def initial(self) -> None:
        draw(self.x, Normal(self.mu, self.sigma / np.sqrt(1 - self.rho * self.rho)))

    def move(self) -> None:
        draw(self.x, Normal(self.mu * (1 - self.rho) + self.rho * self.x, self.sigma))

    def observe(self) -> None:
        mean = np.nanmean(self.column("ret")) if self.option("demean", self.has_column("ret")) else 0
        draw(self.ret, Normal(mean, np.exp(self.x / 2)))


class Leverage(shoal.Model):
    """Stochastic volatility in which a fall in price raises the next day's variance (Harvey and Shephard 1996)."""

    mu, rho = Parameter(-0.9), Parameter(0.97, CORRELATION)
    sigma, leverage = Parameter(0.17, POSITIVE), Parameter(-0.5, CORRELATION)
    x = State()
    ret = Observed()
    volatility = Derived()

    def prior(self) -> None:
        draw(self.mu, Normal(0, 2))
        draw(self.rho, Uniform(-1, 1))
        draw(self.sigma, Gamma(2, 0.25))
        draw(self.leverage, Uniform(-1, 1))

    def initial(self) -> None:
        draw(self.x, Normal(self.mu, self.sigma / np.sqrt(1 - self.rho * self.rho)))

    def move(self) -> None:
        last = previous(self.ret, 0)
        known = 0 if missing(last) else self.leverage  # An unseen return says nothing of the shock.
        shock = (0 if missing(last) else last) * np.exp(-self.x / 2)
        mean = self.mu + self.rho * (self.x - self.mu) + self.sigma * known * shock
        draw(self.x, Normal(mean, self.sigma * np.sqrt(1 - known * known)))

    def observe(self) -> None:
        draw(self.ret, Normal(0, np.exp(self.x / 2)))

    def derive(self) -> None:
        self.volatility = np.exp(self.x / 2)


class RegimeSwitching(shoal.Model):
    """Growth whose mean and spread switch between expansion (0) and recession (1) by a Markov chain (Hamilton 1989)."""

    stay, mean, sd = Parameter([0.9, 0.75], SHARE), Parameter([1.2, -0.4]), Parameter([0.8, 1.0], POSITIVE)
    regime = State()
    growth = Observed()

    def prior(self) -> None:
        draw(self.stay, Beta(8, 2))
        draw(self.mean[0], Normal(1, 1))
        draw(self.mean[1], TruncatedNormal(-0.5, 1, -math.inf, self.mean[0]))
        draw(self.sd, LogNormal(0, 0.5))

    def initial(self) -> None:
        draw(self.regime, Categorical(1 - self.stay[::-1]))

    def move(self) -> None:
        draw(self.regime, Bernoulli(self.stay[1] if self.regime == 1 else 1 - self.stay[0]))

    def observe(self) -> None:
        draw(self.growth, Normal(self.mean[self.regime], self.sd[self.regime]))


class Tracking(shoal.Model):
    """A target in the plane at almost constant velocity, seen with heavy-tailed noise (Johansen 2009)."""

    position_sd, velocity_sd = Parameter(math.sqrt(0.02), POSITIVE), Parameter(math.sqrt(0.001), POSITIVE)
    noise_scale = Parameter(0.1, POSITIVE)
    position, velocity = State(2), State(2)
    seen = Observed(["x", "y"])

    def initial(self) -> None:
        draw(self.position, Normal(0, 2))
        draw(self.velocity, Normal(0, 1))

    def move(self) -> None:
        for axis in range(2):
            draw(self.position[axis], Normal(self.position[axis] + 0.1 * self.velocity[axis], self.position_sd))
            draw(self.velocity[axis], Normal(self.velocity[axis], self.velocity_sd))

    def observe(self) -> None:
        draw(self.seen, StudentT(10, self.position, self.noise_scale))


class Bearings(shoal.Model):
    """A ship seen only by its bearing from the origin, with a proposal that steers each particle onto it."""

    position_sd, velocity_sd = Parameter(0.2, POSITIVE), Parameter(0.01, POSITIVE)
    bearing_sd = Parameter(0.002, POSITIVE)
    x, y, vx, vy = State(), State(), State(), State()
    bearing = Observed()

    def initial(self) -> None:
        draw([self.x, self.y, self.vx, self.vy], Normal([-5, 10, 0.2, 0], [0.5, 0.5, 0.05, 0.05]))

    def move(self) -> None:
        draw([self.x, self.y], Normal([self.x + self.vx, self.y + self.vy], self.position_sd))
        draw([self.vx, self.vy], Normal([self.vx, self.vy], self.velocity_sd))

    def observe(self) -> None:
        draw(self.bearing, VonMises(np.arctan2(self.y, self.x), 1 / self.bearing_sd**2))

    def propose_initial(self) -> None:
        self.steer(np.array([-5.0, 10.0]), 0.5)

    def propose(self) -> None:
        self.steer(np.array([self.x + self.vx, self.y + self.vy]), self.position_sd)

    def steer(self, guess: Any, sd: Any) -> None:
        """A Kalman update across the line of sight, a little wider than exact so that no weight is large."""
        across = np.array([-np.sin(self.bearing), np.cos(self.bearing)])
        noise = 2 * self.bearing_sd**2 * (guess @ guess)
        gain = sd * sd / (sd * sd + noise)
        covariance = sd * sd * (np.eye(2) - gain * np.outer(across, across))
        draw([self.x, self.y], MultivariateNormal(guess - gain * (guess @ across) * across, covariance))


class Sir(shoal.Model, start=0):
    """A chain-binomial epidemic. The defaults suit the boys in bed during a boarding school's influenza (BMJ 1978)."""

    beta, gamma = Parameter(2, POSITIVE), Parameter(0.5, POSITIVE)
    S, I = State(), State()
    in_bed = Observed("B")

    def declare(self) -> None:
        self.population = self.option("population", 763.0)

    def prior(self) -> None:
        draw(self.beta, Gamma(2, 1))
        draw(self.gamma, Gamma(2, 0.25))

    def initial(self) -> None:
        self.S, self.I = self.population - 1, 1

    def move(self) -> None:
        h = self.dt / 4
        for _ in repeat(4):
            infected = draw(Binomial(self.S, -np.expm1(-self.beta * self.I / self.population * h)))
            recovered = draw(Binomial(self.I, -np.expm1(-self.gamma * h)))
            self.S -= infected
            self.I += infected - recovered

    def observe(self) -> None:
        draw(self.in_bed, Poisson(self.I + 1e-6))


class Seir(shoal.Model, start=0):
    """A measles-like infection in age groups, with seasons, noisy transmission and overdispersed reports, in weeks."""

    R0, amplitude = Parameter(12, POSITIVE), Parameter(0.2, SHARE)
    latent_weeks, infectious_weeks = Parameter(8 / 7, POSITIVE), Parameter(5 / 7, POSITIVE)
    within_group, turnover, imports = Parameter(0.5, SHARE), Parameter(0.03 / 52, POSITIVE), Parameter(2, POSITIVE)
    noise_variance, reported, dispersion = Parameter(0.01, POSITIVE), Parameter(0.5, SHARE), Parameter(20, POSITIVE)
    cases = Observed()
    effective_R = Derived()

    def declare(self) -> None:
        self.groups, self.group_size = self.option("groups", 5), self.option("group_size", 100_000.0)
        self.S, self.E, self.I, self.R = (State(self.groups) for _ in range(4))
        self.recoveries = Counter()

    def season(self, t: Any) -> Any:
        return 1 + self.amplitude * np.cos(2 * math.pi / 52 * t)

    def prior(self) -> None:
        draw(self.R0, LogNormal(math.log(12), 0.3))
        draw(self.amplitude, Beta(2, 6))
        draw(self.reported, Beta(4, 4))

    def initial(self) -> None:
        self.S = round(self.group_size * min(1 / self.R0, 0.9))
        self.E = self.I = round(self.group_size / 2000)
        self.R = self.group_size - self.S - self.E - self.I

    def move(self) -> None:
        for t, h in substeps(self.time, self.dt, 1 / 7):
            shock = draw(Gamma(h / self.noise_variance, self.noise_variance)) / h
            contact = self.R0 / self.infectious_weeks * self.season(t) * shock / self.group_size
            from_all = (1 - self.within_group) * (sum(self.I) + self.imports) / self.groups
            for g in repeat(self.groups):
                force = contact * (self.within_group * self.I[g] + from_all)
                infected = draw(EulerMultinomial(self.S[g], [force, self.turnover], h))
                ill = draw(EulerMultinomial(self.E[g], [1 / self.latent_weeks, self.turnover], h))
                recovered = draw(EulerMultinomial(self.I[g], [1 / self.infectious_weeks, self.turnover], h))
                immune_deaths = draw(Binomial(self.R[g], -np.expm1(-self.turnover * h)))
                self.S[g] += ill[1] + recovered[1] + immune_deaths - infected[0]  # A birth replaces each death.
                self.E[g] += infected[0] - sum(ill)
                self.I[g] += ill[0] - sum(recovered)
                self.R[g] += recovered[0] - immune_deaths
                self.recoveries += recovered[0]

    def observe(self) -> None:
        draw(self.cases, NegativeBinomial(self.reported * self.recoveries + 0.01, self.dispersion))

    def derive(self) -> None:
        self.effective_R = self.R0 * self.season(self.time) * sum(self.S) / (self.groups * self.group_size)


class Lorenz96(shoal.Model):
    """Lorenz's (1996) chaotic ring, with one Runge-Kutta step and some noise between rows."""

    forcing, move_sd, noise_sd = Parameter(8), Parameter(0.1, POSITIVE), Parameter(1, POSITIVE)

    def declare(self) -> None:
        size = self.option("size", 8)
        self.x, self.y = State(size), Observed(size=size)

    def drift(self, v: Any) -> Any:
        return (np.roll(v, -1) - np.roll(v, 2)) * np.roll(v, 1) - v + self.forcing

    def initial(self) -> None:
        draw(self.x, Normal(np.arange(len(self.x)) % 8, 0.5))

    def move(self) -> None:
        h, x = 0.05, self.x
        a = self.drift(x)
        b = self.drift(x + h / 2 * a)
        c = self.drift(x + h / 2 * b)
        d = self.drift(x + h * c)
        draw(self.x, Normal(x + h / 6 * (a + 2 * b + 2 * c + d), self.move_sd))

    def observe(self) -> None:
        draw(self.y, Normal(self.x, self.noise_sd))


class OptionPrice(shoal.Model, start=0):
    """Call options under geometric Brownian motion. The mean at each row is the price of one that expires then."""

    spot, strike = Parameter(100, POSITIVE), Parameter(100, POSITIVE)
    rate, volatility = Parameter(0.05), Parameter(0.2, POSITIVE)
    price, area = State(), State()
    european, asian = Derived(), Derived()

    def initial(self) -> None:
        self.price, self.area = self.spot, 0

    def move(self) -> None:
        drift = (self.rate - self.volatility**2 / 2) * self.dt
        self.price *= draw(LogNormal(drift, self.volatility * np.sqrt(self.dt)))
        self.area += self.price * self.dt

    def derive(self) -> None:
        discount = np.exp(-self.rate * self.time)
        self.european = discount * max(self.price - self.strike, 0)
        self.asian = discount * max(self.area / self.time - self.strike, 0)


class LogisticRegression(shoal.Model):
    """Logistic regression of the data's last column on the others, each centred and scaled to an sd of 0.5."""

    def declare(self) -> None:
        *names, last = self.column_names()
        self.outcome, self.x, self.beta = Observed(last), Input(names), Parameter(size=len(names) + 1)
        self.means = np.array([self.column(name).mean() for name in names])
        self.scales = np.array([0.5 / (self.column(name).std() or math.inf) for name in names])

    def prior(self) -> None:
        draw(self.beta[0], Normal(0, 20))
        draw(self.beta[1:], Normal(0, 5))

    def observe(self) -> None:
        slopes = self.beta[1:] * self.scales
        draw(self.outcome, BernoulliLogit(self.beta[0] - slopes @ self.means + slopes @ self.x))


class NormalMixture(shoal.Model):
    """A mixture of normal components, with the priors of Richardson and Green (1997), which follow the data's range."""

    y = Observed()

    def declare(self) -> None:
        count = self.option("components", 4)
        self.mean, self.precision, self.weight = (Parameter(value, size=count) for value in (0, 1, 1 / count))

    def prior(self) -> None:
        least, most = np.nanmin(self.column("y")), np.nanmax(self.column("y"))
        spread = most - least
        draw(self.mean, Normal(least + spread / 2, spread))
        draw(self.precision, Gamma(2, 50 / spread**2))
        draw(self.weight, Dirichlet(np.ones(len(self.weight))))

    def observe(self) -> None:
        laws = [Normal(mean, 1 / np.sqrt(precision)) for mean, precision in zip(self.mean, self.precision, strict=True)]
        draw(self.y, Mixture(self.weight, laws))
