"""The functions of numpy that are not element-wise. Most need only arithmetic, and run as numpy wrote them."""

import sys
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from shoal import _core
from shoal._array import Array, array, is_traced, objects_of, plain, wrapped
from shoal._errors import NeedsPlainValue
from shoal._real import Real, rounded
from shoal._ufuncs import matmul
from shoal._variables import Variables


def each(function: Callable[..., Any], *operands: Any) -> Any:
    """Applies a function of numbers to each element of arrays, which are broadcast."""
    with np.errstate(all="ignore"):
        return wrapped(np.frompyfunc(function, len(operands), 1)(*map(objects_of, operands)))


def _where(condition: Any, chosen: Any, other: Any) -> Any:
    def select(test: Any, a: Any, b: Any) -> Any:
        return _core.select(test, a, b) if isinstance(test, Real) else a if test else b

    return each(select, condition, chosen, other)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    pairs = list(zip(condlist, choicelist, strict=True))
    return reduce(lambda rest, pair: _where(pair[0], pair[1], rest), reversed(pairs), default)


def _argmin(a: Any, axis: int | None = None) -> Any:
    least, *others = array(a).ravel() if axis is None else np.moveaxis(array(a), axis, 0)
    place: Any = np.zeros(np.shape(least), dtype=int)[()]
    for k, x in enumerate(others, 1):
        place, least = _where(x < least, k, place), _where(x < least, x, least)
    return place


def _sort(a: Any, axis: int | None = -1) -> Any:
    """Odd-even transposition, whose comparisons do not depend on the values."""
    result = array(a).ravel() if axis is None else array(a)
    x = np.moveaxis(result, axis or 0, -1)
    size = x.shape[-1]
    for sweep in range(size):
        left, right = (..., slice(sweep % 2, size - 1, 2)), (..., slice(sweep % 2 + 1, size, 2))
        x[left], x[right] = np.minimum(x[left], x[right]), np.maximum(x[left], x[right])
    return result


def _median(a: Any, axis: int | None = None) -> Any:
    ordered = np.moveaxis(_sort(a, axis), axis or 0, 0)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    return each(lambda x: sum(x > edge if side == "left" else x >= edge for edge in array(a)), v)


def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    if is_traced(bins) or np.any(np.diff(plain(bins)) < 0):
        raise TypeError("its bins must be plain numbers that increase")
    return _searchsorted(bins, x, "left" if right else "right")


def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    knots, values = array(xp), array(fp)

    def at(point: Any) -> Any:
        k = sum(point >= knot for knot in knots[1:-1])
        share = np.clip((point - knots[k]) / (knots[k + 1] - knots[k]), 0, 1)
        value = values[k] + share * (values[k + 1] - values[k])
        value = value if left is None else _where(point < knots[0], left, value)
        return value if right is None else _where(point > knots[-1], right, value)

    return each(at, x)


def _nansum(a: Any, axis: int | None = None) -> Any:
    return np.sum(_where(np.isnan(a), 0, a), axis)


def _dot(a: Any, b: Any) -> Any:
    return matmul(a, b) if 0 < np.ndim(a) <= 2 and 0 < np.ndim(b) <= 2 else wrapped(objects_of(a).dot(objects_of(b)))


_TRACED_FORMS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.select: _select,
    np.argmin: _argmin,
    np.argmax: lambda a, axis=None: _argmin(-array(a), axis),
    np.median: _median,
    np.searchsorted: _searchsorted,
    np.digitize: _digitize,
    np.nansum: _nansum,
    np.nanmean: lambda a, axis=None: _nansum(a, axis) / np.sum(~np.isnan(a), axis),
    np.nan_to_num: lambda x, nan=0.0: np.clip(_where(np.isnan(x), nan, x), -sys.float_info.max, sys.float_info.max),
    np.linspace: lambda start, stop, num=50: start + (stop - start) * array(np.linspace(0, 1, num)),
    np.sort: _sort,
    np.interp: _interp,
    np.dot: _dot,
    np.round: lambda a, decimals=0: each(lambda x: rounded(x, decimals), a),
    np.count_nonzero: lambda a, axis=None: np.sum(array(a) != 0, axis),
    np.einsum: lambda *operands: wrapped(np.einsum(operands[0], *map(objects_of, operands[1:]))),
    np.polyval: lambda p, x: reduce(lambda total, coefficient: total * x + coefficient, p, 0),
    np.isclose: lambda a, b, rtol=1e-5, atol=1e-8: abs(array(a) - b) <= atol + rtol * np.abs(b),
    np.linalg.slogdet: lambda a: (np.sign(_core.determinant(a)), np.log(abs(_core.determinant(a)))),
    np.linalg.cholesky: _core.cholesky,
    np.linalg.inv: _core.inverse,
    np.linalg.det: _core.determinant,
    np.linalg.solve: lambda a, b: (_core.solve_vector if np.ndim(b) == 1 else _core.solve_matrix)(a, b),
}
_TRACED_FORMS[np.around] = _TRACED_FORMS[np.round]


def _as_arrays(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_as_arrays, value))
    return array(value) if isinstance(value, Variables) else value


def apply_function(function: Any, arguments: Any, options: dict[str, Any]) -> Any:
    traced = is_traced([*arguments, *options.values()])
    if traced or function not in _TRACED_FORMS:
        try:
            if function in _TRACED_FORMS:
                return _TRACED_FORMS[function](*arguments, **options)
            given = tuple(array(x) if isinstance(x, Real) else _as_arrays(x) for x in arguments)
            return wrapped(np.ndarray.__array_function__(np.empty(0), function, (np.ndarray, Array), given, options))
        except (TypeError, AttributeError, NeedsPlainValue) as error:
            if traced:
                why = "" if isinstance(error, NeedsPlainValue) else f" ({error})"
                raise NeedsPlainValue(
                    f"np.{function.__name__} cannot be traced here: write it with arithmetic, np.where and loops{why}"
                ) from error
    return wrapped(function(*plain(arguments), **{name: plain(x) for name, x in options.items()}), floats=True)
