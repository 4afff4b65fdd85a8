"""What the tests share."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import shoal

ROOT = Path(__file__).resolve().parents[2]
NILE = ROOT / "examples/data/nile.csv"
PROGRAMS = Path(os.environ.get("SHOAL_PROGRAMS", ROOT / "build/release/bin"))
QUICK: dict[str, Any] = {"seed": 1, "threads": 1, "device": "cpu"}


class Evaluator(shoal.Model):
    """Gives `function` two numbers that differ between particles, and reports its `size` results."""

    a, b = shoal.State(), shoal.State()

    def __init__(self, function: Callable[..., Any], size: int) -> None:
        self.function, self.out = function, shoal.Derived(size)

    def initial(self) -> None:
        self.a = shoal.draw(shoal.Binomial(8, 0.5)) - 3
        self.b = np.floor(shoal.draw(shoal.Uniform(-12, 12))) / 4

    def derive(self) -> None:
        self.out = np.ravel(self.function(self.a, self.b))


def traced_and_plain(function: Callable[..., Any], paths: int = 48) -> tuple[Any, Any]:
    """The results of a function of a whole number and a real one, on the device and as plain Python."""
    size = np.size(function(1, 0.5))
    found = shoal.simulate(Evaluator(function, size), rows=1, paths=paths, keep=paths, **QUICK)["paths"]
    arguments: Sequence[Any] = list(
        zip(found["a"].ravel().astype(int).tolist(), found["b"].ravel().tolist(), strict=True)
    )
    expected = np.array([np.ravel(function(a, b)) for a, b in arguments], dtype=float)
    return found["out"].reshape(paths, size), expected


def assert_agrees(function: Callable[..., Any], tolerance: float = 1e-12) -> None:
    np.testing.assert_allclose(*traced_and_plain(function), rtol=tolerance, atol=tolerance)


def trace(function: Callable[..., Any], size: int = 1) -> None:
    shoal.simulate(Evaluator(function, size), rows=1, paths=64, **QUICK)
