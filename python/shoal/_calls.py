"""What a call in rewritten code really calls."""

import math
from collections.abc import Callable
from functools import partial, reduce
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

from shoal import _core
from shoal._array import array, is_traced, objects_of, plain, wrapped
from shoal._errors import ModelError, NeedsPlainValue, is_users
from shoal._functions import each
from shoal._loops import Mapped, TracedRange
from shoal._real import SCALARS, Real, truth
from shoal._scipy import SPECIAL, traced_form
from shoal._source import rewritten
from shoal._structure import is_record
from shoal._variables import Variables

# An array that these make is likely to be filled with traced values, so it is made an Array.
_MAKERS = {np.zeros, np.ones, np.empty, np.full, np.zeros_like, np.ones_like, np.empty_like, np.full_like}
_MAKERS |= {np.array, np.copy, np.eye, np.identity, np.diag}
_NUMPY_TYPES = (type(np.sum), np.ufunc)
_CURES = {"pow": "np.power", "gamma": "shoal.tgamma", "fsum": "np.sum", "factorial": "shoal.tgamma(n + 1)"}
_CURES |= {name: f"shoal.{name}" for name in ("erf", "erfc", "lgamma")}
_DRAW = "random numbers come from draw(), as in draw(Normal(mean, sd))"
_LIBRARY_CURES = {
    "random": _DRAW,
    "numpy.random": _DRAW,
    "scipy.integrate": "use shoal.rk4, shoal.dormand_prince or shoal.rosenbrock",
    "scipy.interpolate": "use np.interp, or an Input",
    "scipy.stats": "use one of shoal's distributions",
    "scipy.special": "write it with numpy's functions and shoal.lgamma",
    "scipy": "write it with numpy's functions",
    "pandas": "take the frame's numbers with .to_numpy() first",
}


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


def _isinstance(value: Any, kinds: Any) -> bool:
    """A traced number passes for a float, and an array of variables for an array."""
    like = np.float64(0) if isinstance(value, Real) else np.empty(0) if isinstance(value, Variables) else value
    return isinstance(value, kinds) or isinstance(like, kinds)


def _vectorize(function: Any, **options: Any) -> Any:
    def apply(*arguments: Any) -> Any:
        return (
            each(callee(function), *arguments)
            if is_traced(arguments)
            else np.vectorize(function, **options)(*plain(arguments))
        )

    return apply


_BUILTINS: dict[Any, Callable[..., Any]] = {
    min: _extreme(min, _core.minimum),
    max: _extreme(max, _core.maximum),
    any: _quantifier(True, _core.logical_or),
    all: _quantifier(False, _core.logical_and),
    isinstance: _isinstance,
    map: lambda function, *items: map(callee(function), *items),
    reduce: lambda function, *rest: reduce(callee(function), *rest),
    enumerate: _enumerate,
    reversed: _reversed,
    sorted: _sorted,
    range: _converter(range, TracedRange),
    int: _converter(int, _core.trunc),
    float: _converter(float, lambda x: x),
    **{kind: _converter(kind, lambda x: x) for kind in (np.float32, np.float64)},
    **{kind: _converter(kind, _core.trunc) for kind in (np.int32, np.int64)},
    np.vectorize: _vectorize,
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
    if function is np.isscalar:
        return isinstance(arguments[0], Real) or function(*arguments)
    if function in _MAKERS or function is np.asarray:
        if is_traced(arguments):
            if options.get("dtype") in (int, np.int32, np.int64):
                return _call_numpy(function, *arguments, **options | {"dtype": float}).astype(int)
            arguments = tuple(objects_of(x) if is_traced(x) else object if x is float else x for x in arguments)
            if options.get("dtype") in (float, np.float64) or function is np.full_like:
                options["dtype"] = object
        return wrapped(function(*arguments, **options), floats=function is not np.asarray)
    if function is not np.select:
        arguments = tuple(array(x) if _is_nest_of_numbers(x) and is_traced(x) else x for x in arguments)
    return wrapped(function(*arguments, **options))


def _call_library(library: str, function: Any, /, *arguments: Any, **options: Any) -> Any:
    """Calls scipy, pandas or a generator of random numbers, which know nothing of traced values."""
    if not is_traced([*arguments, *options.values()]):
        return function(*plain(arguments), **{name: plain(value) for name, value in options.items()})
    name = getattr(function, "__name__", type(function).__name__)
    if library == "scipy.special" and name in SPECIAL:
        return SPECIAL[name](*arguments, **options)
    if library == "pandas" and name in ("isna", "notna"):
        return np.isnan(*arguments) if name == "isna" else np.logical_not(np.isnan(*arguments))
    try:
        return function(*arguments, **options)
    except (NeedsPlainValue, TypeError) as error:
        raise ModelError(f"{library}'s {name} cannot be traced: {_LIBRARY_CURES[library]}") from error


def _library_of(function: Any) -> str | None:
    """The key of _LIBRARY_CURES that a function or a method belongs to."""
    owner = getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) if owner is None else type(owner).__module__
    return next((library for library in _LIBRARY_CURES if f"{module}.".startswith(f"{library}.")), None)


def callee(function: Any) -> Any:
    """A user's function rewritten, a library's made to take traced values where it can, and any other as it is."""
    kind = type(function)
    if (
        kind is MethodType
        and (inner := callee(function.__func__)) is not function.__func__
        and type(inner) is FunctionType
    ):
        return MethodType(inner, function.__self__)
    if kind is partial:
        return partial(callee(function.func), *function.args, **function.keywords)
    if kind is FunctionType and is_users(function.__globals__):
        return rewritten(function)
    if kind in _NUMPY_TYPES or (kind in (FunctionType, BuiltinFunctionType) and function.__module__ == "numpy"):
        return partial(_call_numpy, function)
    if kind is BuiltinFunctionType and isinstance(function.__self__, np.ufunc):
        return partial(_call_numpy, function)
    if kind is BuiltinFunctionType and function.__self__ is math:
        return partial(_call_math, function)
    if kind in (type, BuiltinFunctionType) and function in _BUILTINS:
        return _BUILTINS[function]
    if is_record(function) and type(call := getattr(kind, "__call__", None)) is FunctionType:  # noqa: B004
        return MethodType(callee(call), function)
    if (library := _library_of(function)) is not None:
        return traced_form(function) or partial(_call_library, library, function)
    return function


def attribute(owner: Any, name: str) -> Any:
    """`owner.name`. Reading a property is a call too."""
    member = getattr(type(owner), name, None)
    return callee(member.fget)(owner) if type(member) is property and is_record(owner) else getattr(owner, name)
