"""Takes a Python value apart into its numbers and a layout, and puts it together again."""

import copy
import gc
import operator
from collections import deque
from collections.abc import Iterator, MutableMapping
from enum import Enum
from functools import partial
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from shoal._array import array, objects_of
from shoal._errors import is_users, is_users_module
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


class _SlotValues(MutableMapping[str, Any]):
    """What vars() would be for an object whose class has __slots__."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def __iter__(self) -> Iterator[str]:
        members = (item for kind in type(self._owner).__mro__ for item in vars(kind).items())
        slots = [name for name, member in members if type(member) is MemberDescriptorType]
        return iter([*(name for name in slots if hasattr(self._owner, name)), *getattr(self._owner, "__dict__", ())])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return any(name == own for own in self)

    def __getitem__(self, name: str) -> Any:
        return getattr(self._owner, name)

    def __setitem__(self, name: str, value: Any) -> None:
        object.__setattr__(self._owner, name, value)

    def __delitem__(self, name: str) -> None:
        object.__delattr__(self._owner, name)


def is_model(value: Any) -> bool:
    return hasattr(type(value), "_bind")


def is_record(value: Any) -> bool:
    """Whether it is an object whose attributes are all there is to it. A model's variables are carried by the tape."""
    kind = type(value)
    if isinstance(value, Law | SimpleNamespace):
        return True
    is_own = is_users_module(kind.__module__) and not isinstance(value, type | Enum | tuple | list | dict | deque)
    return is_own and (hasattr(value, "__dict__") or hasattr(kind, "__slots__")) and not is_model(value)


def parts_of(value: Any) -> Any:
    """The members of a sequence, a dict or a record, by key. It is None for anything else."""
    if isinstance(value, list | tuple | deque):
        return dict(enumerate(value))
    if not is_record(value):
        return value if isinstance(value, dict) else None
    return (
        _SlotValues(value) if getattr(type(value), "__slots__", ()) or not hasattr(value, "__dict__") else vars(value)
    )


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
    if depth == _DEEPEST or (parts := parts_of(value)) is None:
        return _Constant(value)
    return [type(value), [(key, flatten(part, numbers, depth + 1)) for key, part in parts.items()]]


def rebuild(like: Any, numbers: Iterator[Any], depth: int = 0) -> Any:
    """A new value with the layout of `like` and these numbers."""
    if isinstance(like, SCALARS) or (_is_array(like) and like.shape == ()):
        return next(numbers)
    if _is_array(like):
        return array([next(numbers) for _ in range(like.size)]).reshape(like.shape)
    if depth == _DEEPEST or (parts := parts_of(like)) is None:
        return like
    parts = {key: rebuild(part, numbers, depth + 1) for key, part in parts.items()}
    if isinstance(like, list | tuple):
        return getattr(type(like), "_make", type(like))(parts.values())
    result = copy.copy(like)
    members = result if isinstance(like, deque) else parts_of(result)
    for key, part in parts.items():
        members[key] = part
    return result


def mutable_parts(value: Any, depth: int = 0) -> Iterator[Any]:
    """The arrays, lists, dicts and records that rebuild() copies, in an order that the layout fixes."""
    if isinstance(value, SCALARS):
        return
    if _is_array(value):
        if value.shape != ():
            yield value
    elif depth < _DEEPEST and (parts := parts_of(value)) is not None:
        if not isinstance(value, tuple):
            yield value
        for part in parts.values():
            yield from mutable_parts(part, depth + 1)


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
    if isinstance(value, (*SCALARS, str, bytes, ModuleType, type)) or id(value) in seen:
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
    elif is_model(value):
        parts = [part for name, part in vars(value).items() if name != "_variables"]
    elif isinstance(value, Iterator):
        parts = [*gc.get_referents(value), str(operator.length_hint(value)).encode()]
    elif isinstance(value, partial):
        parts = value.func, *value.args, *value.keywords.values()
    else:
        parts = value if isinstance(value, set) else (parts_of(value) or {}).values()
    return [value, *(inner for part in parts for inner in contents(part, seen))]
