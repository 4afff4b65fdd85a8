"""Solvers, derivatives, and the functions of traced code that numpy lacks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shoal import _core
from shoal._array import Array, array, objects_of
from shoal._calls import callee
from shoal._functions import each
from shoal._real import Number, Numbers
from shoal._variables import freeze_reads

Dynamics = Callable[..., Numbers]


def _solve(solver: str, dynamics: tuple[Dynamics, ...], x: Any, start: Any, *rest: Any) -> Any:
    """Calls the library's solver, which takes a vector. A single number or a matrix keeps its shape throughout."""
    shape = objects_of(x).shape

    def shaped(flat: Array) -> Any:
        return flat.reshape(shape) if shape else flat[0]

    def on_vectors(function: Dynamics) -> Dynamics:
        def call(*arguments: Any) -> Any:
            found = array(callee(function)(*arguments[:-1], shaped(arguments[-1])))
            return found if found.ndim > len(shape) else np.broadcast_to(objects_of(found), shape).ravel()

        return call

    freeze_reads()
    function = getattr(_core, solver if start is None else f"timed_{solver}")
    return shaped(function(*map(on_vectors, dynamics), array(x).ravel(), *([] if start is None else [start]), *rest))


def rk4(slope: Dynamics, x: Numbers, gap: Number, longest: float, *, start: Number | None = None) -> Any:
    """The solution of x' = slope(x) after `gap`, by the classical Runge-Kutta method in substeps of at most `longest`.

    With `start`, the time at which the gap begins, the slope is called as `slope(t, x)`.
    """
    return _solve("rk4", (slope,), x, start, gap, longest)


class AdaptiveSolver:
    """A solver in which each particle chooses its own steps."""

    def __init__(self, name: str, description: str) -> None:
        self.__name__, self.__doc__ = name, description

    def __call__(
        self,
        slope: Dynamics,
        x: Numbers,
        gap: Number,
        *,
        start: Number | None = None,
        relative: float | None = None,
        absolute: float | None = None,
        most_steps: int | None = None,
        longest: float | None = None,
    ) -> Any:
        """As rk4(). `relative` and `absolute` are the errors allowed in a step. Over `most_steps` is an error."""
        control = {"relative": relative, "absolute": absolute, "most_steps": most_steps, "longest": longest}
        return _solve(self.__name__, (slope,), x, start, gap, control)


dormand_prince = AdaptiveSolver("dormand_prince", "The explicit method of order 5 of Dormand and Prince (1980).")
rosenbrock = AdaptiveSolver("rosenbrock", "For stiff systems: a linearly implicit method of order 3.")


def euler_maruyama(
    drift: Dynamics, noise: Dynamics, x: Numbers, gap: Number, longest: float, *, start: Number | None = None
) -> Any:
    """A draw of dx = drift(x) dt + noise(x) dW after `gap`, in substeps of at most `longest`.

    `noise` gives a vector, for one Brownian motion to each element, or a matrix with a column for each Brownian motion.
    With `start`, both functions take `(t, x)`.
    """
    trial = callee(noise)(*([] if start is None else [start]), array(x) if np.ndim(x) else x)
    is_matrix = objects_of(trial).ndim > np.ndim(x)
    return _solve("matrix_euler_maruyama" if is_matrix else "euler_maruyama", (drift, noise), x, start, gap, longest)


def value_and_gradient(function: Callable[[Array], Number], x: Numbers) -> tuple[Any, Array]:
    """`function(x)` and its gradient, by reverse-mode differentiation."""
    freeze_reads()
    value, gradient = _core.value_and_gradient(function, x)
    return value, gradient


def value_and_jacobian(function: Callable[[Array], Numbers], x: Numbers) -> tuple[Array, Array]:
    """`function(x)` and its Jacobian, which has a row for each element of the value."""
    freeze_reads()
    value, jacobian = _core.value_and_jacobian(function, x)
    return value, jacobian


def solve_lower(lower: Numbers, b: Numbers) -> Any:
    """The x with `lower @ x == b`. It reads only the lower triangle."""
    return _core.solve_lower(lower, b)


def solve_upper(upper: Numbers, b: Numbers) -> Any:
    """The x with `upper @ x == b`. It reads only the upper triangle."""
    return _core.solve_upper(upper, b)


def log_sum_exp(values: Numbers) -> Any:
    """log(sum(exp(values))), without overflow."""
    return _core.log_sum_exp(values)


def correlation_matrix(below_diagonal: Numbers) -> Any:
    """The symmetric matrix with ones on its diagonal and these elements below it, as LKJ gives them."""
    return _core.correlation_matrix(below_diagonal)


def correlation_cholesky(below_diagonal: Numbers) -> Any:
    """The lower triangular matrix with these elements below its diagonal, as LKJCholesky gives them."""
    return _core.correlation_cholesky(below_diagonal)


def periodic_spline_basis(t: Number, count: int, period: Number, degree: int = 3) -> Any:
    """The values at `t` of `count` periodic B-splines. They sum to 1, and spline k peaks at k * period / count."""
    return _core.periodic_spline_basis(t, count, period, degree)


def substep_count(gap: Number, longest: float) -> Any:
    """The fewest equal substeps of at most `longest` that cover `gap`."""
    return _core.substep_count(gap, longest)


def standard_uniform() -> Any:
    """A fresh draw, uniform strictly inside (0, 1), for a distribution's sample()."""
    return _core.standard_uniform()


def standard_normal() -> Any:
    """A fresh draw from Normal(0, 1), for a distribution's sample()."""
    return _core.standard_normal()


def _elementwise(name: str, description: str) -> Callable[[Number | Numbers], Any]:
    def apply(x: Number | Numbers) -> Any:
        return each(getattr(_core, name), x)

    apply.__doc__ = description
    return apply


erf = _elementwise("erf", "The error function.")
erfc = _elementwise("erfc", "1 - erf(x), accurate in the tail.")
lgamma = _elementwise("gammaln", "The logarithm of the gamma function's magnitude.")
tgamma = _elementwise("gamma", "The gamma function.")
logit = _elementwise("logit", "log(x / (1 - x)).")
inv_logit = _elementwise("expit", "1 / (1 + exp(-x)).")
log1p_exp = _elementwise("log1p_exp", "log(1 + exp(x)), without overflow.")
detached = _elementwise("detached", "`x`, which derivatives treat as a constant.")
