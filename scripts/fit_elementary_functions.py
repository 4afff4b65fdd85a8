"""Fits the polynomials behind the backends' exp, log and sin, and checks the source's coefficients against them.

In double precision each polynomial interpolates its function at Chebyshev points, and the source must have the same
bits. In single precision it minimises the largest relative error of the result, by Lawson's iteratively reweighted
least squares. The last digits of such a fit depend on its grid, so there the source's error must be as small as the
fit's, give or take the rounding of the coefficients. Errors are printed in units of the precision's epsilon.

Needs mpmath and NumPy. The coefficients are printed from the constant up.
"""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp
import numpy as np
from mpmath import mpf

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ["src/backend/cpu/simd/math.hpp", "src/backend/common/series.inl"]
POINTS = 1000
LAWSON_ITERATIONS = 2000
ROUNDING_ALLOWANCE = 0.1  # in epsilons
mp.mp.dps = 50

Function = Callable[[mpf], mpf]


@dataclass
class Series:
    """A function f(x), approximated on [low, high] by `exact_terms` and then x^k p(x), where k is their number."""

    name: str
    exact_terms: list[float]
    remainder: Function  # what p approximates
    sensitivity: Function  # the relative error of the final result for each unit of error in p
    low: mpf
    high: mpf
    single_terms: int  # of p
    double_terms: int

    def grid(self) -> list[mpf]:
        middle, radius = (self.high + self.low) / 2, (self.high - self.low) / 2
        return [middle + radius * mp.cospi(mpf(k) / (POINTS - 1)) for k in range(POINTS)]

    def chebyshev(self) -> list[float]:
        return [float(c) for c in mp.chebyfit(self.remainder, [self.low, self.high], self.double_terms, asc=True)]

    def minimax(self) -> list[float]:
        x, target, scale = np.array([[x, self.remainder(x), self.sensitivity(x)] for x in self.grid()], dtype=float).T
        design = np.vander(x, self.single_terms, increasing=True) * scale[:, None]
        weights = np.ones(POINTS)
        for _ in range(LAWSON_ITERATIONS):
            root = np.sqrt(weights)
            fit = np.linalg.lstsq(design * root[:, None], target * scale * root)[0]
            weights *= np.abs(design @ fit - target * scale)
            weights /= weights.sum()
        return [float(c) for c in fit.astype(np.float32)]

    def error(self, p: list[float]) -> float:
        """The largest relative error of the final result, in exact arithmetic."""
        errors = (self.sensitivity(x) * (mp.polyval(p, x, asc=True) - self.remainder(x)) for x in self.grid())
        return float(max(map(abs, errors)))


# The remainders are written as hypergeometric functions, which have no 0 / 0 at the origin.
def exp_remainder(x: mpf) -> mpf:
    """(exp(x) - 1 - x) / x^2."""
    return mp.hyp1f1(1, 3, x) / 2


def exp2_remainder(x: mpf) -> mpf:
    """(2^x - 1) / x."""
    return mp.ln2 * mp.hyp1f1(1, 2, x * mp.ln2)


def atanh_remainder(z: mpf) -> mpf:
    """P(z) in 2 atanh(s) = 2 s + s z P(z), where z = s^2."""
    return 2 * mp.hyp2f1(1, 1.5, 2.5, z) / 3


def atanh_sensitivity(z: mpf) -> mpf:
    return z / (2 + z * atanh_remainder(z))


def sin_pi_over_x(z: mpf) -> mpf:
    """sin(pi x) / x, where z = x^2."""
    return mp.pi * mp.sincpi(mp.sqrt(z))


# Range reduction leaves |x| <= log(2) / 2, and a little more after rounding.
REACH = mp.ln2 / 2 * mpf(1.001)
ALL_SERIES = [
    Series("exp", [1, 1], exp_remainder, lambda x: x * x / mp.exp(x), -REACH, REACH, 5, 10),
    Series("expm1", [], exp_remainder, lambda x: x / mp.hyp1f1(1, 2, x), -REACH, REACH, 6, 11),
    Series("exp2", [1], exp2_remainder, lambda x: x / 2**x, mpf(-0.5), mpf(0.5), 6, 11),
    Series("log", [], atanh_remainder, atanh_sensitivity, mpf(0), mpf(0.04), 3, 7),
    Series("log1p_exp", [], atanh_remainder, atanh_sensitivity, mpf(0), mpf(1) / 9, 4, 10),
    Series("sin_pi", [], sin_pi_over_x, lambda z: 1 / sin_pi_over_x(z), mpf(0), mpf(0.25), 5, 9),
]


def lists_in_source() -> list[list[float]]:
    """Every list of three or more numbers. Those with the suffix F are rounded to single precision."""
    text = "".join((ROOT / name).read_text() for name in SOURCES).replace("\\\n", " ")
    number = r"-?\d[\d.]*(?:e-?\d+)?F?"
    return [
        [float(np.float32(word[:-1])) if word.endswith("F") else float(word) for word in re.findall(number, found)]
        for found in re.findall(rf"{number}(?:,\s+{number}){{2,}}", text)
    ]


def check(series: Series, single: bool, lists: list[list[float]]) -> bool:
    fit = series.minimax() if single else series.chebyshev()
    whole = series.exact_terms + fit
    same_length = (found for found in lists if len(found) == len(whole))
    source = min(same_length, key=lambda found: np.abs(np.subtract(found, whole)).max())
    known = len(series.exact_terms)
    error, source_error = (series.error(p) / 2.0 ** (-23 if single else -52) for p in (fit, source[known:]))
    as_good = single and source[:known] == series.exact_terms and source_error <= error + ROUNDING_ALLOWANCE
    verdict = "the same bits" if source == whole else f"error {source_error:.3f}" + ("" if as_good else ": WRONG")
    print(f"{series.name}, {'single' if single else 'double'}: error {error:.3f}; the source has {verdict}")
    print("  " + ", ".join(f"{np.float32(c)!s}F" if single else repr(c) for c in whole))
    return source == whole or as_good


def main() -> int:
    lists = lists_in_source()
    passed = [check(series, single, lists) for series in ALL_SERIES for single in (True, False)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
