"""Takes a Python value apart into its numbers and a layout, and puts it together again."""

import copy
from collections.abc import Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from shoal._array import array, objects_of
from shoal._errors import is_users
from shoal._laws import Law
from shoal._real import SCALARS
from shoal._variables import Variables

_DEEPEST = 8  # A value that is nested more deeply, or that holds itself, is taken for a constant from there on.
_LARGEST_WATCHED = 100_000


class _Constant:
    """A part of a value that is no number, such as a string, None or a function."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Constant):
            return False
        return self.value is other.value or (isinstance(self.value, str) and self.value == other.value)


def _is_record(value: Any) -> bool:
    """Whether it is an object whose attributes are all there is to it. A model's variables are carried by the tape."""
    kind = type(value)
    if isinstance(value, Law):
        return True
    is_own = hasattr(value, "__dict__") and not callable(value) and not hasattr(kind, "_bind")
    return is_own and (kind.__name__ == "SimpleNamespace" or is_users({"__name__": kind.__module__}))


def _parts(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else vars(value) if _is_record(value) else None


def _is_array(value: Any) -> bool:
    return isinstance(value, Variables) or (isinstance(value, np.ndarray) and value.dtype.kind in "biufO")


def flatten(value: Any, numbers: list[Any], depth: int = 0) -> Any:
    """Appends a value's numbers, and returns a layout that is equal for values that differ only in those."""
    if isinstance(value, SCALARS):
        numbers.append(value)
        return ()
    if _is_array(value):
        numbers.extend(objects_of(value).flat)
        return value.shape
    if depth == _DEEPEST or (parts := _parts(value)) is None:
        return _Constant(value)
    return [type(value), {key: flatten(part, numbers, depth + 1) for key, part in parts.items()}]


def rebuild(like: Any, numbers: Iterator[Any], depth: int = 0) -> Any:
    """A new value with the layout of `like` and these numbers."""
    if isinstance(like, SCALARS) or (_is_array(like) and like.shape == ()):
        return next(numbers)
    if _is_array(like):
        return array([next(numbers) for _ in range(like.size)]).reshape(like.shape)
    if depth == _DEEPEST or (parts := _parts(like)) is None:
        return like
    parts = {key: rebuild(part, numbers, depth + 1) for key, part in parts.items()}
    if isinstance(like, list | tuple):
        return getattr(type(like), "_make", type(like))(parts.values())
    result = copy.copy(like)
    (result if isinstance(result, dict) else vars(result)).update(parts)
    return result


def places_in(value: Any, depth: int = 0) -> Iterator[tuple[Any, Any]]:
    """Each container and key within a value at which a traced number can be stored."""
    if isinstance(value, Variables):
        yield from ((value.frozen, place) for place in value.frozen)
    elif isinstance(value, np.ndarray):
        if value.dtype == object and value.flags.writeable:
            elements = objects_of(value)
            yield from ((elements, place) for place in np.ndindex(value.shape))
    elif depth < _DEEPEST and (parts := _parts(value)) is not None:
        for key, part in parts.items():
            if not isinstance(part, SCALARS):
                yield from places_in(part, depth + 1)
            elif not isinstance(value, tuple):
                yield (value if isinstance(value, list) else parts), key


def variables_of(function: FunctionType) -> dict[str, Any]:
    """The variables outside a function that it uses, by name."""
    found = {}
    codes = [function.__code__] if is_users(function.__globals__) else []
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, type(code))]
        found.update({name: function.__globals__[name] for name in code.co_names if name in function.__globals__})
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:
            found[name] = None
    return found


def contents(value: Any, seen: set[int]) -> list[Any]:
    """All the objects that can be reached from a value. If any of them changes, the list does too."""
    if isinstance(value, (*SCALARS, str, ModuleType, type)) or id(value) in seen:
        return [value]
    seen.add(id(value))
    parts: Any
    if isinstance(value, np.ndarray):
        if value.size > _LARGEST_WATCHED:
            return [value]
        return [value, *(objects_of(value).flat if value.dtype == object else [value.tobytes()])]
    if isinstance(value, FunctionType):
        parts = variables_of(value).values()
    elif isinstance(value, MethodType):
        parts = value.__self__, value.__func__
    elif isinstance(value, Variables):
        parts = value.frozen.values()
    elif hasattr(type(value), "_bind"):
        parts = [part for name, part in vars(value).items() if name != "_variables"]
    else:
        parts = value if isinstance(value, set) else (_parts(value) or {}).values()
    return [value, *(inner for part in parts for inner in contents(part, seen))]
