"""The published model of cholera in Dhaka (King, Ionides, Pascual and Bouma 2008)."""

import math

import numpy as np

import shoal
from shoal import (
    Counter,
    Input,
    Normal,
    Observed,
    Parameter,
    State,
    draw,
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
