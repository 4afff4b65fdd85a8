"""The models of the C++ examples, in Python. Each gives the same numbers as its twin."""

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
    Rounded,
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


class TrendInflation(shoal.Model):
    """Inflation as a trend plus noise, each with a variance that drifts (Stock and Watson 2007)."""

    drift = Parameter(0.2, POSITIVE)
    log_noise_variance, log_step_variance, trend = State(), State(), State()
    inflation = Observed()

    def prior(self) -> None:
        draw(self.drift, LogNormal(-1.5, 0.5))

    def initial(self) -> None:
        draw([self.log_noise_variance, self.log_step_variance, self.trend], Normal([0, -1, 2], [1, 1, 3]))

    def move(self) -> None:
        draw(self.log_noise_variance, Normal(self.log_noise_variance, self.drift))
        draw(self.log_step_variance, Normal(self.log_step_variance, self.drift))
        draw(self.trend, Normal(self.trend, np.exp(self.log_step_variance / 2)))

    def observe(self) -> None:
        draw(self.inflation, Normal(self.trend, np.exp(self.log_noise_variance / 2)))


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


class Measles(shoal.Model, start=1950 - 2 / 365.25):
    """Measles in London: counts with gamma noise and school terms, in daily substeps (He, Ionides and King 2010)."""

    R0, sigma, gamma, mu = Parameter(56.8), Parameter(28.9), Parameter(30.4), Parameter(0.02)
    alpha, iota, rho, psi = Parameter(0.976), Parameter(2.9), Parameter(0.488), Parameter(0.116)
    noise, cohort, amplitude = Parameter(0.0878, name="sigmaSE"), Parameter(0.557), Parameter(0.554)
    shares = Parameter([0.0297, 5.17e-5, 5.14e-5, 0.97])
    x, recovered = State(3), Counter()
    pop, births = Input(), Input("birthrate")
    cases = Observed()

    def prior(self) -> None:
        draw(self.R0, LogNormal(math.log(40), 0.5))
        draw([self.amplitude, self.rho], Uniform(0, 1))

    def initial(self) -> None:
        self.x = np.round(self.pop * self.shares[:3] / sum(self.shares))

    def move(self) -> None:
        for elapsed, h in substeps(0, self.dt, 1 / 365.25):
            phase = (self.time % 1 + elapsed) % 1
            day = phase * 365.25
            is_term = 7 <= day <= 100 or 115 <= day <= 199 or 252 <= day <= 300 or 308 <= day <= 356
            season = 1 + self.amplitude * 0.2411 / 0.7589 if is_term else 1 - self.amplitude
            beta = self.R0 * season * -np.expm1(-(self.gamma + self.mu) * h) / h
            shock = draw(Gamma(h / self.noise**2, self.noise**2)) / h
            force = beta * (self.x[2] + self.iota) ** self.alpha / self.pop.after(elapsed) * shock
            entering = (1 - self.cohort) * h + (self.cohort if abs(phase - 251 / 365) < h / 2 else 0)
            arriving = draw(Poisson(self.births.after(elapsed) * entering))
            for j, rate in enumerate([force, self.sigma, self.gamma]):
                exits = draw(EulerMultinomial(self.x[j], [rate, self.mu], h))
                self.x[j] += arriving - sum(exits)
                arriving = exits[0]
            self.recovered += arriving

    def observe(self) -> None:
        mean = self.rho * self.recovered
        draw(self.cases, Rounded(Normal(mean, np.sqrt(mean * (1 - self.rho + self.psi * self.psi * mean)) + 1e-6)))


class CoupledMeasles(shoal.Model, start=0):
    """Measles in made-up towns, linked by a gravity model (after Ionides, Ning and Wheeler 2024). Time is in weeks."""

    def declare(self) -> None:
        self.towns = towns = self.option("towns", 20)
        self.coupling, self.R0 = Parameter(400, POSITIVE), Parameter(20, POSITIVE, size=towns)
        self.amplitude = Parameter(0.2, SHARE)
        self.latent_weeks, self.infectious_weeks = Parameter(8 / 7, POSITIVE), Parameter(5 / 7, POSITIVE)
        self.birth_rate, self.imports = Parameter(0.025 / 52, POSITIVE), Parameter(0.01, POSITIVE)
        self.noise_variance, self.reported = Parameter(0.02, POSITIVE), Parameter(0.5, SHARE)
        self.dispersion = Parameter(30, POSITIVE)
        self.S, self.E, self.I, self.recoveries = State(towns), State(towns), State(towns), Counter(towns)
        self.cases = Observed(size=towns)

        # The towns' sizes follow Zipf's law, and they lie on a spiral around the largest.
        a, b = np.ogrid[:towns, :towns]
        distance = np.sqrt(a + b - 2 * np.sqrt(a * b) * np.cos(2.4 * (a - b)))
        self.size = np.floor(1e6 / np.arange(1, towns + 1) + 0.5)
        self.travellers = np.outer(self.size, self.size) / 1e10 / np.where(a == b, np.inf, distance)

    def prior(self) -> None:
        draw(self.coupling, LogNormal(math.log(400), 1))

    def initial(self) -> None:
        self.S, self.E, self.I = np.floor(self.size / 22 + 0.5), 0, 0
        self.E[0], self.I[0] = 300, 200

    def move(self) -> None:
        for t, h in substeps(self.time, self.dt, 1 / 7):
            season = 1 + self.amplitude * np.cos(2 * math.pi / 52 * t)
            # Every town reads these, and not I, which the loop below changes. So its passes can run side by side.
            prevalence = np.zeros(self.towns)
            for u in repeat(self.towns):
                prevalence[u] = self.I[u] / self.size[u]
            for u in repeat(self.towns):
                visitors = sum(self.travellers[u, v] * (prevalence[v] - prevalence[u]) for v in repeat(self.towns))
                infectious = max(self.I[u] + self.imports + self.coupling * visitors, 0)
                shock = draw(Gamma(h / self.noise_variance, self.noise_variance))
                force = self.R0[u] / self.infectious_weeks * season * infectious / self.size[u]
                infected = draw(Binomial(self.S[u], -np.expm1(-force * shock)))
                ill = draw(Binomial(self.E[u], -np.expm1(-h / self.latent_weeks)))
                recovered = draw(Binomial(self.I[u], -np.expm1(-h / self.infectious_weeks)))
                self.S[u] += draw(Poisson(self.birth_rate * self.size[u] * h)) - infected
                self.E[u] += infected - ill
                self.I[u] += ill - recovered
                self.recoveries[u] += recovered

    def observe(self) -> None:
        for u in repeat(self.towns):
            draw(self.cases[u], NegativeBinomial(self.reported * self.recoveries[u] + 0.05, self.dispersion))


class Ring(shoal.Model):
    """A linear ring of sites, each of which is pulled by its two neighbours."""

    memory, coupling = Parameter(0.6), Parameter(0.15)

    def declare(self) -> None:
        self.sites = self.option("sites", 100)
        self.x, self.y = State(self.sites), Observed(size=self.sites)

    def initial(self) -> None:
        draw(self.x, Normal(0, 1))

    def move(self) -> None:
        before = self.x.copy()
        for u in repeat(self.sites):
            neighbours = before[(u + 1) % self.sites] + before[u - 1]
            draw(self.x[u], Normal(self.memory * before[u] + self.coupling * neighbours, 1))

    def observe(self) -> None:
        for u in repeat(self.sites):
            draw(self.y[u], Normal(self.x[u], 1))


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


class Oscillator(shoal.Model):
    """Goodwin's ODEs, as in Calderhead and Girolami (2009). A row of the data is a whole experiment."""

    def declare(self) -> None:
        self.rate, self.decay = Parameter(1, size=self.option("species", 3)), Parameter(0.5)
        self.first, self.second = Observed(size=40), Observed(size=40)

    def slope(self, x: Any) -> Any:
        """Each species makes the next, and the last represses the first."""
        return -self.decay * x + np.array([self.rate[0] / (1 + x[-1] ** 10), *(self.rate[1:] * x[:-1])])

    def prior(self) -> None:
        draw(self.rate, Gamma(2, 1))
        draw(self.decay, Uniform(0.1, 2))

    def observe(self) -> None:
        x = np.zeros(len(self.rate))
        for t in repeat(len(self.first)):
            x = shoal.rk4(self.slope, x, 1, 0.25)
            draw([self.first[t], self.second[t]], Normal(x[:2], 0.2))


class Compartments(shoal.Model):
    """A tracer in tissue, as positron emission tomography sees it (after Zhou, Johansen and Aston 2016)."""

    minutes, frame, activity = Input(), Input(), Observed()
    volume = Derived(name="volume_of_distribution")

    def declare(self) -> None:
        count = self.option("compartments", 2)
        self.uptake, self.washout = Parameter(0.1, size=count), Parameter(0.1, size=count)
        self.variance = Parameter(0.01)

    def prior(self) -> None:
        draw(self.uptake, Uniform(0.001, 0.6))
        for i in range(len(self.washout)):  # The slowest comes first, so that compartments cannot swap places.
            draw(self.washout[i], Uniform(self.washout[i - 1] if i else 0.04, 0.6))
        draw(self.variance, LogNormal(-4, 2))

    def observe(self) -> None:
        expected = sum(
            uptake * level / (decay - washout) * (np.exp(-washout * self.minutes) - np.exp(-decay * self.minutes))
            for uptake, washout in zip(self.uptake, self.washout, strict=True)
            for level, decay in ((80, 3), (6, 0.02))
        )
        draw(self.activity, Normal(expected, np.sqrt(self.variance * expected / self.frame)))

    def derive(self) -> None:
        self.volume = sum(self.uptake / self.washout)
