"""What reading a model's variable gives.

`self.x` must serve both as a value and as the target of draw(), and a model that reads a parameter before drawing it is
refused. So nothing is read until the value is used. To keep a read a snapshot, any that is still held is frozen just
before its variable changes, and before a branch or a loop.
"""

import threading
import weakref
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from shoal import _core
from shoal._array import Array, array, is_traced, objects_of
from shoal._errors import ModelError
from shoal._indexing import from_start, get_item, set_item
from shoal._real import Number, Real


@dataclass(eq=False)
class Declared:
    """A variable or an array of a model that is being run."""

    name: str
    role: str  # Parameter, State, Observed, Input or Derived.
    elements: list[Any]
    is_array: bool
    labels: list[str]  # Of an array's elements, if it has them.
    levels: list[str]  # The labels that the values 0, 1, 2... stand for, if its column holds text.

    def position(self, label: str, among: list[str]) -> int:
        if label not in among:
            raise ModelError(f"{self.name} has no label '{label}': it has {', '.join(among) or 'none'}")
        return among.index(label)

    @property
    def varies(self) -> bool:
        """Whether two reads in one method can differ. An Input's do if one is in a substep."""
        return self.role not in ("Parameter", "Observed")

    def part(self, key: int | str | slice | None) -> list[Any]:
        """The elements at an index, a label or a slice; with None, all of them."""
        if key is None or isinstance(key, slice):
            return self.elements[key or slice(None)]
        return [self.elements[self.position(key, self.labels) if isinstance(key, str) else key]]

    def read(self) -> Any:
        return Variables(self, range(len(self.elements))) if self.is_array else Variable(self, 0)

    def assign(self, value: Any) -> None:
        if self.is_array:
            Variables(self, range(len(self.elements)))[:] = value
        else:
            Variable(self, 0).assign(value)


class _Unfrozen(threading.local):
    def __init__(self) -> None:
        # By variable, and then by element. An array, or an element at a traced index, is under None.
        self.reads: dict[Declared, dict[int | None, list[weakref.ref[Variable | Variables]]]] = {}

    def add(self, read: "Variable | Variables", place: int | None) -> None:
        if read.declared.varies:
            self.reads.setdefault(read.declared, {}).setdefault(place, []).append(weakref.ref(read))

    def held(self, declared: Declared, place: int | None = None) -> "Iterator[Variable | Variables]":
        """The reads that are still in use and may be of that element. With None, those of any element."""
        by_place = self.reads.get(declared, {})
        for key in (None, *(sorted(own for own in by_place if own is not None) if place is None else [place])):
            alive = [read for reference in by_place.get(key, ()) if (read := reference()) is not None]
            by_place[key] = [weakref.ref(read) for read in alive]
            yield from alive


_unfrozen = _Unfrozen()


def freeze_reads(writers: Container[int] = ()) -> None:
    """Call it before a branch, a loop or a solver begins. The reads whose ids are in `writers` follow its changes."""
    # Every tracing must freeze them in one order.
    reads = [read for declared in sorted(_unfrozen.reads, key=attrgetter("name")) for read in _unfrozen.held(declared)]
    forget_reads()
    for read in reads:
        if id(read) in writers:
            _unfrozen.add(read, None)
        else:
            read.freeze()


def forget_reads() -> None:
    _unfrozen.reads = {}


class Variable(Real):
    """The value of one of a model's variables. It also names the variable to draw(), previous() and missing()."""

    __slots__ = ("declared", "place", "index", "parent", "__weakref__")

    def __init__(self, declared: Declared, place: int, index: Any = None, parent: "Variables | None" = None) -> None:
        self._slot = None
        self.declared, self.place, self.index = declared, place, index  # A traced index is used in place of `place`.
        self.parent = None if parent is None else weakref.ref(parent)
        _unfrozen.add(self, place if index is None else None)

    @property
    def element(self) -> Any:
        if self.index is not None:
            raise ModelError(f"here {self.declared.name} needs an index that is a plain int")
        return self.declared.elements[self.place]

    @property
    def target(self) -> tuple[Any, Any]:
        return self.declared.elements[self.place], self.index

    def slot(self) -> Any:
        return _core.read(self.target).slot() if self._slot is None else self._slot

    def freeze(self, place: int | None = None) -> None:
        if place is None or self.index is not None or place == self.place:
            self._slot = self.slot()

    def before_change(self, writers: Container[int] = ()) -> None:
        """Freezes the other reads of this variable.

        This one follows the change, as do the array that it came from and the reads whose ids are in `writers`.
        """
        parent, place = self.parent and self.parent(), self.place if self.index is None else None
        for read in _unfrozen.held(self.declared, place):
            if read is not self and read is not parent and id(read) not in writers:
                read.freeze(place)

    def after_change(self) -> None:
        if self._slot is not None:
            self._slot = _core.read(self.target).slot()
        if self.parent is not None and (parent := self.parent()) is not None:
            parent.refresh(self.place if self.index is None else None)

    def assign(self, value: Any) -> None:
        if self.declared.role not in ("State", "Derived"):
            raise ModelError(
                f"{self.declared.name} is assigned to, but only a State or a Derived can be: use draw(), or a local"
            )
        self.before_change()
        _core.assign(self.target, value)
        self.after_change()

    def _level(self, other: object) -> object:
        return self.declared.position(other, self.declared.levels) if isinstance(other, str) else other

    def __eq__(self, other: object) -> Any:
        return super().__eq__(self._level(other))

    def __ne__(self, other: object) -> Any:
        return super().__ne__(self._level(other))

    __hash__ = Real.__hash__

    def after(self, elapsed: Number) -> Any:
        """An Input's value at `time + elapsed` in move(). `elapsed` is from 0 to `dt`."""
        return _core.after(self.element, elapsed)


class Variables(NDArrayOperatorsMixin):
    """The values of an array of a model's variables. It acts as an Array, and assigning to an element sets that one."""

    always_traced = True
    ndim = 1
    __array_ufunc__ = Real.__array_ufunc__
    __array_function__ = Real.__array_function__

    def __init__(self, declared: Declared, places: Sequence[int]) -> None:
        self.declared, self.places = declared, places
        self.frozen: dict[int, Any] = {}
        _unfrozen.add(self, None)

    def freeze(self, place: int | None = None) -> None:
        for own in self.places if place is None else [place]:
            if own in self.places and own not in self.frozen:
                self.frozen[own] = _core.read((self.declared.elements[own], None))

    def refresh(self, place: int | None) -> None:
        for own in self.frozen.keys() if place is None else self.frozen.keys() & {place}:
            self.frozen[own] = _core.read((self.declared.elements[own], None))

    def _variable(self, place: int) -> Variable:
        variable = Variable(self.declared, place, parent=self)
        if place in self.frozen:
            variable._slot = self.frozen[place].slot()
        return variable

    def _is_whole(self) -> bool:
        return self.places == range(len(self.declared.elements))

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Variable]:
        return iter([self._variable(place) for place in self.places])

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._variable(self.declared.position(key, self.declared.labels))
        if isinstance(key, Real):
            if not self._is_whole():
                return get_item(array(self), key)
            variable = Variable(self.declared, 0, from_start(key, len(self)), parent=self)
            if self.frozen:
                variable._slot = get_item(array(self), key).slot()
            return variable
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise ModelError(f"index {key} is outside {self.declared.name}, which has {len(self)} elements")
            return self._variable(self.places[int(key)])
        if not isinstance(key, slice):
            return array(self)[key]
        part = Variables(self.declared, self.places[key])
        part.frozen = {place: value for place, value in self.frozen.items() if place in part.places}
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, int | np.integer | str) or (isinstance(key, Real) and self._is_whole()):
            self[key].assign(value)
            return
        if is_traced(key):
            changed = array(self)
            set_item(changed, key, value)
            key, value = slice(None), changed
        places, values = np.ravel(get_item(np.array(self.places), key)), array(value)
        if values.ndim > 1 or values.size not in (1, len(places)):
            raise ModelError(f"values of shape {values.shape} are assigned to {len(places)} of {self.declared.name}")
        for place, each in zip(places.tolist(), np.broadcast_to(objects_of(values), places.shape), strict=True):
            self._variable(place).assign(each)

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray[Any, Any]:
        return np.fromiter(self, dtype=object, count=len(self))

    def __repr__(self) -> str:
        return f"<{len(self)} traced values of {self.declared.name}>"

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def size(self) -> int:
        return len(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Array, name):
            raise AttributeError(f"an array of variables has no attribute '{name}'")
        if name in ("fill", "sort", "put", "partition", "resize", "flat"):
            raise ModelError(f"{name} would change only a copy of {self.declared.name}: assign to its elements")
        return getattr(array(self), name)

    def after(self, elapsed: Number) -> Array:
        """The values of an array of Inputs at `time + elapsed`."""
        return array([variable.after(elapsed) for variable in self])


def _is_observed(x: Any) -> bool:
    return isinstance(x, Variable) and x.declared.role == "Observed"


def missing(x: Any) -> Any:
    """Whether this row lacks an observation, or each of an array of them. It also takes previous() of one."""
    if isinstance(x, Variables):
        return array([missing(element) for element in x])
    return _core.missing_observation(x.target) if _is_observed(x) else _core.missing_value(x)


def count_present(observations: Variables) -> Any:
    """How many elements of an array of observations this row has. When simulating, it has them all."""
    if not (
        isinstance(observations, Variables) and observations.declared.role == "Observed" and observations._is_whole()
    ):
        raise ModelError("count_present() takes a whole array of observations, such as self.y")
    return _core.count_present(observations.declared.elements[0]) if len(observations) else 0


def is_nan(x: Any) -> Any:
    return missing(x) if _is_observed(x) else _core.isnan(x)
