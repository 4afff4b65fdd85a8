"""Prints the coefficients of normal_above() in src/distribution/normal_quantile.cpp, and their largest error.

With x = 1 - 2u and w = -log(1 - x^2), the normal quantile above which lies a probability u is x g(w) (Giles,
"Approximating the erfinv function", 2011). Here g is one polynomial in t, which is 1 / (w + 12) scaled to [-1, 1].
"""

from statistics import NormalDist

import numpy as np
from numpy.polynomial import chebyshev

SHIFT = 12
POINTS = 2000


def fit(name: str, least_tail: float, degree: int) -> None:
    low, high = 1 / (SHIFT - np.log(4 * least_tail)), 1 / SHIFT
    scale = 2 / (high - low)
    offset = 1 - scale * high
    t = np.cos(np.pi * (np.arange(POINTS) + 0.5) / POINTS)
    w = np.maximum(scale / (t - offset) - SHIFT, 1e-6)
    t = scale / (w + SHIFT) + offset
    x = np.sqrt(-np.expm1(-w))
    g = np.array([-NormalDist().inv_cdf(u) for u in np.exp(-w) / (2 * (1 + x))]) / x
    series = chebyshev.chebfit(t, g, degree, w=1 / g)
    error = np.abs(chebyshev.chebval(t, series) / g - 1).max()
    print(f"{name}: t = {float(scale)!r} / (w + {SHIFT}) + {float(offset)!r}; relative error {error:.2g}")
    print(", ".join(f"{c:.{9 if name == 'single' else 17}g}" for c in chebyshev.cheb2poly(series)))


if __name__ == "__main__":
    fit("single", 2.0**-32, 13)
    fit("double", 2.0**-53, 27)
