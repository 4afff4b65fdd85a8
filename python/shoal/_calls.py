"""What a call in rewritten code really calls."""

import math
from collections.abc import Callable
from functools import partial, reduce
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

from shoal import _core
from shoal._array import array, is_traced, objects_of, plain, wrapped
from shoal._errors import ModelError, is_users
from shoal._loops import Mapped, TracedRange
from shoal._real import SCALARS, Real, truth
from shoal._source import rewritten

# An array that these make is likely to be filled with traced values, so it is made an Array.
_MAKERS = {np.zeros, np.ones, np.empty, np.full, np.zeros_like, np.ones_like, np.empty_like, np.full_like}
_MAKERS |= {np.array, np.copy, np.eye, np.identity, np.diag}
_NUMPY_TYPES = (type(np.sum), np.ufunc)
_CURES = {"pow": "np.power", "gamma": "shoal.tgamma", "fsum": "np.sum", "factorial": "shoal.tgamma(n + 1)"}
_CURES |= {name: f"shoal.{name}" for name in ("erf", "erfc", "lgamma")}


def _extreme(builtin: Callable[..., Any], record: Callable[..., Any]) -> Callable[..., Any]:
    def extreme(*arguments: Any, **options: Any) -> Any:
        values = list(arguments[0]) if len(arguments) == 1 else arguments
        if "key" not in options and any(isinstance(value, Real) for value in values):
            return reduce(record, values)
        return builtin(values, **options)

    return extreme


def _quantifier(decisive: bool, record: Callable[..., Any]) -> Callable[..., Any]:
    def quantifier(values: Any) -> Any:
        traced = []
        for value in values:
            if isinstance(value, Real):
                traced.append(truth(value))
            elif bool(value) == decisive:
                return decisive
        return reduce(record, traced) if traced else not decisive

    return quantifier


def _converter(builtin: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    def convert(*arguments: Any, **options: Any) -> Any:
        return traced(*arguments) if any(isinstance(x, Real) for x in arguments) else builtin(*arguments, **options)

    return convert


def _enumerate(items: Any, start: Any = 0) -> Any:
    if not isinstance(items, TracedRange):
        return enumerate(items, start)
    return Mapped(items.count, lambda number: (start + number, items.item(number)))


def _reversed(items: Any) -> Any:
    if not isinstance(items, TracedRange):
        return reversed(items)
    return Mapped(items.count, lambda number: items.item(items.count - 1 - number))


def _sorted(items: Any, **options: Any) -> Any:
    values = list(items)
    if "key" in options or not any(isinstance(value, Real) for value in values):
        return sorted(values, **options)
    return list(np.sort(array(values)))[:: -1 if options.get("reverse") else 1]


_BUILTINS: dict[Any, Callable[..., Any]] = {
    min: _extreme(min, _core.minimum),
    max: _extreme(max, _core.maximum),
    any: _quantifier(True, _core.logical_or),
    all: _quantifier(False, _core.logical_and),
    enumerate: _enumerate,
    reversed: _reversed,
    sorted: _sorted,
    range: _converter(range, TracedRange),
    int: _converter(int, _core.trunc),
    float: _converter(float, lambda x: x),
    np.float64: _converter(np.float64, lambda x: x),
    bool: _converter(bool, truth),
}


def _call_math(function: BuiltinFunctionType, *arguments: Any, **options: Any) -> Any:
    name = function.__name__
    if name not in ("floor", "ceil", "trunc", "prod") and is_traced(arguments):
        cure = _CURES.get(name, f"np.{name}" if hasattr(np, name) else "numpy's functions")
        raise ModelError(f"math.{name} needs a plain number, but this one is traced: use {cure}")
    return function(*arguments, **options)


def _is_nest_of_numbers(value: Any) -> bool:
    return type(value) in (list, tuple) and all(isinstance(x, SCALARS) or _is_nest_of_numbers(x) for x in value)


def _call_numpy(function: Any, *arguments: Any, **options: Any) -> Any:
    """numpy looks for shoal's hooks only on an argument itself, so a list of traced values is made an Array first."""
    if function in _MAKERS or function is np.asarray:
        if is_traced(arguments):
            arguments = tuple(objects_of(x) if is_traced(x) else object if x is float else x for x in arguments)
            if options.get("dtype") in (float, np.float64) or function is np.full_like:
                options["dtype"] = object
        return wrapped(function(*arguments, **options), floats=function is not np.asarray)
    if function is not np.select:
        arguments = tuple(array(x) if _is_nest_of_numbers(x) and is_traced(x) else x for x in arguments)
    return wrapped(function(*arguments, **options))


def _call_logsumexp(function: Any, values: Any, *others: Any, **options: Any) -> Any:
    if not is_traced(values):
        return function(plain(values), *others, **options)
    return np.logaddexp.reduce(array(values), *others, **(options if others else {"axis": None} | options))


def callee(function: Any) -> Any:
    """A user's function rewritten, a library's made to take traced values where it can, and any other as it is."""
    kind = type(function)
    if kind is MethodType:
        inner = callee(function.__func__)
        return function if inner is function.__func__ else MethodType(inner, function.__self__)
    if kind is partial:
        return partial(callee(function.func), *function.args, **function.keywords)
    if kind is FunctionType and is_users(function.__globals__):
        return rewritten(function)
    if kind is FunctionType and function.__name__ == "logsumexp":
        return partial(_call_logsumexp, function)
    if kind in _NUMPY_TYPES or (kind in (FunctionType, BuiltinFunctionType) and function.__module__ == "numpy"):
        return partial(_call_numpy, function)
    if kind is BuiltinFunctionType and isinstance(function.__self__, np.ufunc):
        return partial(_call_numpy, function)
    if kind is BuiltinFunctionType and function.__self__ is math:
        return partial(_call_math, function)
    return _BUILTINS.get(function, function) if kind in (type, BuiltinFunctionType) else function
