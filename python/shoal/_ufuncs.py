"""The element-wise functions of numpy and scipy.special, over traced values."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from shoal import _core, _real
from shoal._array import Array, is_traced, objects_of, plain, wrapped
from shoal._dates import in_days
from shoal._errors import ModelError
from shoal._real import SCALARS, Bool, Real
from shoal._variables import Variables, is_nan
from shoal.distributions import Normal

# The extension has these under numpy's or scipy's name.
_RECORDED = """add subtract multiply divide negative absolute sqrt cbrt square exp expm1 exp2 log log1p log2 log10
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh floor ceil trunc fmod hypot
    minimum maximum fmin fmax copysign logaddexp less less_equal greater greater_equal equal not_equal isinf
    logical_not logical_and logical_or erf erfc gamma gammaln logit expit""".split()


def _betaln(a: Any, b: Any) -> Any:
    return _core.gammaln(a) + _core.gammaln(b) - _core.gammaln(a + b)


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: getattr(_core, name) for name in _RECORDED},
    **{
        name: getattr(_real, name)
        for name in "power remainder floor_divide logical_xor bitwise_and bitwise_or bitwise_xor invert".split()
    },
    "float_power": _real.power,
    "rint": _real.rounded,
    "fabs": _core.absolute,
    "isnan": is_nan,
    "isfinite": lambda x: _core.logical_and(~is_nan(x), _core.isfinite(x)),
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "real": lambda x: x,
    "imag": lambda x: 0.0,
    "reciprocal": lambda x: 1 / x,
    "sign": lambda x: _core.select(x > 0, 1, _core.select(x < 0, -1, x)),
    "heaviside": lambda x, at_zero: _core.select(x > 0, 1, _core.select(x < 0, 0, _core.select(x == 0, at_zero, x))),
    "clip": lambda x, low, high: _core.minimum(_core.maximum(x, low), high),
    "deg2rad": lambda x: x * (math.pi / 180),
    "radians": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    "degrees": lambda x: x * (180 / math.pi),
    "log_expit": lambda x: -_core.log1p_exp(-x),
    "ndtr": lambda x: _core.erfc(-x / math.sqrt(2)) / 2,
    "xlogy": lambda x, y: _core.select(x == 0, 0, x * _core.log(y)),
    "xlog1py": lambda x, y: _core.select(x == 0, 0, x * _core.log1p(y)),
    "betaln": _betaln,
    "beta": lambda a, b: _core.exp(_betaln(a, b)),
    "log_ndtr": lambda x: _core.log_cdf(Normal(0, 1), x),
}


@cache
def _over_objects(ufunc: np.ufunc) -> Any:
    """A ufunc over objects that records `ufunc` where an operand is traced, and computes it elsewhere."""
    if ufunc.__name__ not in _ELEMENTWISE:
        raise ModelError(f"{ufunc.__name__} cannot be traced: write it with numpy's arithmetic, exp, log and where")
    record = _ELEMENTWISE[ufunc.__name__]

    def apply(*operands: Any) -> Any:
        return record(*operands) if any(isinstance(x, Real) for x in operands) else ufunc(*operands)

    return np.frompyfunc(apply, ufunc.nin, 1, identity=ufunc.identity)


def matmul(a: Any, b: Any) -> Any:
    """The product. One with a matrix goes through the library, which turns large ones into loops."""
    ranks = np.ndim(a), np.ndim(b)
    if ranks == (2, 1):
        return _core.matrix_times_vector(a, b)
    if ranks == (1, 2):
        return _core.matrix_times_vector(np.transpose(b), a)
    if ranks == (2, 2):
        return _core.matrix_times_matrix(a, b)
    return wrapped(np.matmul(objects_of(a), objects_of(b)))


def _holds_conditions(values: Any) -> bool:
    return not isinstance(values, Variables) and all(
        isinstance(x, Bool | bool | np.bool_) for x in objects_of(values).flat
    )


def _compute(ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]) -> Any:
    if options.get("dtype") == np.dtype(object):
        del options["dtype"]
    if not is_traced(inputs):
        return wrapped(getattr(ufunc, method)(*plain(inputs), **options), floats=True)
    if ufunc is np.matmul:
        return matmul(*inputs)
    options.pop("dtype", None)
    if ufunc is np.add and method == "__call__" and all(map(_holds_conditions, inputs)):
        ufunc = np.logical_or  # That is numpy's sum of two arrays of booleans.
    with np.errstate(all="ignore"):
        return wrapped(getattr(_over_objects(ufunc), method)(*map(objects_of, inputs), **options))


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]) -> Any:
    inputs = tuple(map(in_days, inputs))
    if method == "__call__" and not options and ufunc.__name__ in _ELEMENTWISE:
        if all(isinstance(x, SCALARS) for x in inputs):
            return _ELEMENTWISE[ufunc.__name__](*inputs)
    (out,), where = options.pop("out", (None,)), options.pop("where", True) if method == "__call__" else True
    if method == "at" or (where is not True and out is None):
        raise ModelError(f"this use of {ufunc.__name__} cannot be traced: write a loop, or use np.where")
    result = _compute(ufunc, method, inputs, options)
    if where is not True:
        result = np.where(where, result, out)
    if out is None:
        return result
    if not isinstance(out, Array | Variables) and out.dtype != object and is_traced(result):
        raise ModelError(
            f"an array of plain {out.dtype} cannot hold traced values: write `x = x + y` for `x += y`, "
            "or make it with np.zeros, shoal.array, or np.array of floats"
        )
    out[...] = result
    return out
