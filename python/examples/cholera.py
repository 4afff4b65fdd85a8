"""Two models of bench/models: cholera in Dacca (King et al. 2008) and measles in London (He et al. 2010)."""

import math

import numpy as np

import shoal
from shoal import (
    Counter,
    EulerMultinomial,
    Gamma,
    Input,
    Normal,
    Observed,
    Parameter,
    Poisson,
    State,
    draw,
    erfc,
    factor,
    log_density,
    substeps,
)

LEAST_LIKELIHOOD = 1e-18


class Cholera(shoal.Model, start=1891):
    gamma, eps, m = Parameter(20.8), Parameter(19.1), Parameter(0.06)
    trend_rate, sigma, tau, alpha = Parameter(-0.00498), Parameter(3.13), Parameter(0.23), Parameter(1)
    b = Parameter([0.747, 6.38, -3.44, 4.23, 3.33, 4.55])
    w = Parameter(np.log([0.184, 0.0786, 0.0584, 0.00917, 0.000208, 0.0124]))
    x, deaths, broken = State(5), Counter(), Counter()
    pop, growth, trend = Input(), Input("dpopdt"), Input()
    season = Input([f"seas_{k}" for k in range(1, 7)])
    reported = Observed("deaths_obs")

    def initial(self) -> None:
        self.x = np.round(self.pop * np.array([0.621, 0.378, 0.000843, 0.000972, 1.16e-7]) / 1.000815116)

    def move(self) -> None:
        for h in substeps(self.dt, 1 / 240):
            x, waning = self.x, 3 * self.eps
            contact = np.exp(self.trend_rate * self.trend + self.b @ self.season)
            contact += self.sigma * draw(Normal(0, 1)) / np.sqrt(h)
            infections = (np.exp(self.w @ self.season) + contact * (x[1] / self.pop) ** self.alpha) * x[0]
            births = self.growth + 0.02 * self.pop
            gains = np.array([births + waning * x[4], infections, self.gamma * x[1], *(waning * x[2:4])])
            losses = np.array([infections, (self.gamma + self.m) * x[1], *(waning * x[2:])])
            step = 0 if self.broken > 0 else h
            self.deaths += self.m * x[1] * step
            following = x + (gains - losses - 0.02 * x) * step
            self.broken = 1 if any(following < 0) else self.broken
            self.x = np.maximum(following, 0)

    def observe(self) -> None:
        fit = log_density(Normal(self.deaths, self.tau * self.deaths + LEAST_LIKELIHOOD), self.reported)
        least = math.log(LEAST_LIKELIHOOD)
        factor(least if self.broken > 0 else np.logaddexp(fit, least))


class Measles(shoal.Model, start=1950 - 2 / 365.25):
    R0, sigma, gamma, mu = Parameter(56.8), Parameter(28.9), Parameter(30.4), Parameter(0.02)
    alpha, iota, rho, psi = Parameter(0.976), Parameter(2.9), Parameter(0.488), Parameter(0.116)
    noise, cohort, amplitude = Parameter(0.0878, name="sigmaSE"), Parameter(0.557), Parameter(0.554)
    shares = Parameter([0.0297, 5.17e-5, 5.14e-5, 0.97])
    x, recovered = State(3), Counter()
    pop, births = Input(), Input("birthrate")
    cases = Observed()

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
            force = beta * (self.x[2] + self.iota) ** self.alpha / self.pop * shock
            entering = (1 - self.cohort) * h + (self.cohort if abs(phase - 251 / 365) < h / 2 else 0)
            arriving = draw(Poisson(self.births * entering))
            for j, rate in enumerate([force, self.sigma, self.gamma]):
                exits = draw(EulerMultinomial(self.x[j], [rate, self.mu], h))
                self.x[j] += arriving - sum(exits)
                arriving = exits[0]
            self.recovered += arriving

    def observe(self) -> None:
        mean = self.rho * self.recovered
        scale = np.sqrt(2 * mean * (1 - self.rho + self.psi * self.psi * mean)) + LEAST_LIKELIHOOD
        below = np.where(self.cases > 0, erfc((mean - self.cases + 0.5) / scale), 0)
        factor(np.log(max(erfc((mean - self.cases - 0.5) / scale) - below, 0) / 2 + LEAST_LIKELIHOOD))
