"""Finds the places that a traced body may change, before it runs, so that they can be carried.

The paths that the body assigns to are followed through the objects that its names hold now, and so are those of the
functions that it calls. A change that this misses is an error once the body has run.
"""

from collections import deque
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from shoal._array import objects_of
from shoal._effects import Effects, Path, effects_of
from shoal._errors import is_users
from shoal._real import SCALARS
from shoal._source import definition_of
from shoal._structure import contents, is_model, is_record, parts_of, variables_of
from shoal._variables import Variables

Place: TypeAlias = tuple[Any, Any]  # A container and a key.
_MUTATORS = set("append appendleft extend fill insert pop popleft reverse rotate sort update".split())
_effects: WeakKeyDictionary[CodeType, Effects] = WeakKeyDictionary()


class _Found(NamedTuple):
    value: Any
    lasts: bool  # Whether it outlives the method, as a global or an attribute of the model does.


Scope: TypeAlias = dict[str, list[_Found]]


def _scope_of(function: FunctionType) -> Scope:
    own = function.__code__.co_freevars
    return {name: [_Found(value, name not in own)] for name, value in variables_of(function).items()}


def _attribute(owner: Any, name: str) -> Iterator[Any]:
    """It runs no property, since reading a model's variable would be recorded."""
    if isinstance(owner, ModuleType) and not is_users(vars(owner)):
        return
    own = parts_of(owner) if is_record(owner) else getattr(owner, "__dict__", {})
    for members in (own, *map(vars, type(owner).__mro__)):
        if name in members:
            found = members[name]
            is_method = type(found) is FunctionType and members is not own
            yield MethodType(found, owner) if is_method else found.__func__ if type(found) is staticmethod else found
            return


def _keys(parts: Any, step: Any) -> list[Any]:
    return list(parts) if step is None else [key for key in (step if type(step) is tuple else (step,)) if key in parts]


def _follow(path: Path, scope: Scope) -> list[_Found]:
    found = scope.get(path[0], [])
    for step in path[1:]:
        owners, found = [each for each in found if not isinstance(each.value, SCALARS)], []
        for owner, lasts in owners:
            if isinstance(owner, np.ndarray | Variables) or hasattr(type(owner), "to_numpy"):
                found.append(_Found(owner, lasts))  # A part of an array or a frame may be a view of it.
            elif type(step) is str:
                found += [_Found(value, lasts or is_model(owner)) for value in _attribute(owner, step)]
            elif (parts := parts_of(owner)) is not None:
                found += [_Found(parts[key], lasts) for key in _keys(parts, step)]
    return found


class Changes:
    """What the bodies of one statement may change. They are closures, and `others` are further names that they use."""

    def __init__(self, closures: tuple[Any, ...], others: dict[str, Any], effects: Effects) -> None:
        self.numbers: list[Place] = []
        self.objects: list[Place] = []  # Places at which an array or the like may be replaced by another.
        self.containers: list[Any] = []  # The objects that have those places.
        self.lasting: list[Any] = []  # Objects that cannot be carried, since they are opaque or outlive the method.
        self._seen: set[Any] = set()
        scope = {name: [_Found(value, False)] for name, value in others.items()}
        for closure in closures if effects.stores or effects.calls else ():
            scope |= _scope_of(closure)
        self._add(effects, scope, ())

    def _add(self, effects: Effects, scope: Scope, callers: tuple[CodeType, ...]) -> None:
        for path, is_augmented in effects.stores:
            for owner in _follow(path[:-1], scope) if len(path) > 1 else ():
                self._add_store(owner, path[-1], is_augmented)
            for target in _follow(path, scope) if is_augmented else ():
                if isinstance(target.value, np.ndarray | Variables):
                    self._add_store(target, None, True)
        for path, arguments in effects.calls:
            for owner in _follow(path[:-1], scope) if len(path) > 1 and path[-1] in _MUTATORS else ():
                if isinstance(owner.value, list | deque | dict | np.ndarray):
                    self._add_store(owner, None, False)
            for function in _follow(path, scope):
                self._add_call(function, [(place, _follow(own, scope)) for place, own in arguments], callers)

    def _add_call(self, called: _Found, arguments: list[tuple[Any, list[_Found]]], callers: tuple[Any, ...]) -> None:
        function, skipped = called.value, 0
        if type(function) is MethodType:
            owner = _Found(function.__self__, called.lasts)
            function, skipped, arguments = function.__func__, 1, [(-1, [owner]), *arguments]
        if type(function) is not FunctionType or not is_users(function.__globals__) or function.__code__ in callers:
            return
        code = function.__code__
        if code not in _effects:
            definition = definition_of(function)
            _effects[code] = effects_of(definition.body if definition else [])
        scope, parameters = _scope_of(function), dict(enumerate(code.co_varnames[: code.co_argcount], -skipped))
        for place, values in arguments:
            scope.setdefault(parameters.get(place, place), []).extend(values)
        self._add(_effects[code], scope, (*callers, code))

    def lasting_contents(self, seen: set[int]) -> list[Any]:
        """As contents(), for the objects that must not change."""
        found: list[Any] = []
        for each in self.lasting:
            is_frame = hasattr(type(each), "to_numpy")
            found += [repr(each.to_numpy().tolist()).encode()] if is_frame else getattr(each, "__dict__", {}).values()
            found += contents(each, seen)
        return found

    def _is_new(self, *key: Any) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _add_store(self, found: _Found, step: Any, is_augmented: bool) -> None:
        owner = found.value
        if is_model(owner) or isinstance(owner, (*SCALARS, tuple)):
            return
        if self._is_new(id(owner)):
            if found.lasts or (parts_of(owner) is None and not isinstance(owner, np.ndarray | Variables)):
                self.lasting.append(owner)
                return
            self.containers.append(owner)
            if isinstance(owner, Variables):
                self.numbers += [(owner.frozen, place) for place in owner.frozen]
            elif isinstance(owner, np.ndarray) and owner.dtype == object:
                elements = objects_of(owner)
                self.numbers += [(elements, place) for place in np.ndindex(owner.shape)]
        if found.lasts or (parts := parts_of(owner)) is None:
            return
        for key in _keys(parts, step):
            is_number, place = (
                isinstance(parts[key], SCALARS),
                (owner if isinstance(owner, list | deque) else parts, key),
            )
            is_array = isinstance(parts[key], np.ndarray | Variables)
            is_replaced = not is_augmented and (is_array or parts_of(parts[key]) is not None)
            if (is_number or is_replaced) and self._is_new(id(owner), key):
                (self.numbers if is_number else self.objects).append(place)
