"""Carries Python's locals through a traced branch or loop.

A Real never changes, and one that is made inside a body means nothing after it. So each number that a body may replace
is given a slot beforehand. The body's result is stored there as it ends, and the slot is read again afterwards.
"""

import sys
import threading
from collections.abc import Callable
from types import CellType, FrameType
from typing import Any, NamedTuple

import numpy as np

from shoal import _core
from shoal._array import Array, objects_of
from shoal._errors import ModelError, is_users
from shoal._jumps import RESULT
from shoal._real import Real
from shoal._structure import contents, flatten, places_in, rebuild, variables_of
from shoal._variables import Variables, freeze_reads

# How many numbers one body may leave in names that had no value before it, and so no known size.
SPARE_SLOTS = 256
_UNBOUND = object()


class Usage(NamedTuple):
    """How a statement's bodies use the function's names."""

    bound: tuple[str, ...]
    only_augmented: tuple[str, ...]  # Bound only as in `x += y`, which changes an array in place.
    changed: tuple[str, ...]  # Their objects may be changed in place.
    needed: tuple[str, ...]  # Bound, and perhaps read later.
    needed_by_pass: tuple[str, ...]  # Bound, and perhaps read by the next pass of the loop.


class _LostLocals(threading.local):
    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}  # For a name that could not be carried, what to say if it is read.


lost_locals = _LostLocals()


class PartlySet(Real):
    """A number in a local that only some particles have assigned. Using it in any other is an error."""

    __slots__ = ("is_set", "name")

    def __init__(self, slot: Any, is_set: Real, name: str) -> None:
        self._slot, self.is_set, self.name = slot, is_set, name

    def slot(self) -> Any:
        message = f"{self.name} is used, so the number of branches or passes that set it must be above 0"
        return _core.checked(self._slot, self.is_set, message, self.is_set).slot()


def _get(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNBOUND


def _put(cell: CellType, value: Any) -> None:
    cell.cell_contents = value
    if value is _UNBOUND:
        del cell.cell_contents


def _sharers(value: Any, ignored: set[str]) -> list[Array]:
    """The arrays in the user's locals that share their elements with `value`, apart from those with these names."""
    found: list[Array] = []
    frame: FrameType | None = sys._getframe()
    while isinstance(value, Array) and frame is not None and frame.f_code.co_name != "_trace":
        for name, other in frame.f_locals.items() if is_users(frame.f_globals) else ():
            if name not in ignored and isinstance(other, Array):
                found += [other] if np.shares_memory(objects_of(value), objects_of(other)) else []
        frame = frame.f_back
    return found


class _Slots:
    """The slots of some numbers. One that no body changes keeps its first value, and so stays plain if it was."""

    def __init__(self, first: list[Any], slots: list[Any]) -> None:
        self.first, self.slots, self.changed = first, slots, [False] * len(slots)
        self.at_entry = first

    def enter_pass(self) -> list[Any]:
        self.at_entry = [Real(slot.copy()) for slot in self.slots]
        return self.at_entry

    def store(self, numbers: list[Any]) -> None:
        for k, (slot, old, new) in enumerate(zip(self.slots, self.at_entry, numbers, strict=True)):
            if new is not old:
                slot.assign(new)
                self.changed[k] = True

    def last(self) -> list[Any]:
        return [Real(self.slots[k].copy()) if changed else self.first[k] for k, changed in enumerate(self.changed)]


class _Elements:
    """The numbers inside an object that a body changes in place."""

    def __init__(self, value: Any) -> None:
        self._places = list(places_in(value))
        first = self._read()
        self._slots = _Slots(first, [_core.Slot(number) for number in first])

    def _read(self) -> list[Any]:
        return [container[key] for container, key in self._places]

    def _write(self, numbers: list[Any]) -> None:
        for (container, key), number in zip(self._places, numbers, strict=True):
            if container[key] is not number:
                container[key] = number

    def enter_pass(self) -> None:
        self._write(self._slots.enter_pass())

    def store(self) -> None:
        self._slots.store(self._read())

    def restore(self) -> None:
        self._write(self._slots.first)

    def finish(self, alternatives: int) -> None:
        self._write(self._slots.last())


class _Local:
    """A name that a body binds, and whose value is needed afterwards.

    Its array is then a copy. If on some path it should share its elements with another, both are made read-only.
    """

    def __init__(self, name: str, cell: CellType, spares: list[Any], is_read_by_pass: bool, dead: set[str]) -> None:
        self._name, self._cell, self._spares, self._is_read_by_pass = name, cell, spares, is_read_by_pass
        self._first = self._like = _get(cell)
        self._layout, numbers, is_set = self._take_apart(self._first)
        self._first_layout, self._first_numbers = self._layout, numbers
        self._slots = _Slots([*numbers, is_set], [_core.Slot(number) for number in (*numbers, is_set)])
        self._always_set = is_set is True
        self._times_set = 0
        self._is_lost = False
        self._ignored = {name, RESULT, *dead}
        self._first_sharers, self._sharers = _sharers(self._first, self._ignored), list[Array]()

    def _take_apart(self, value: Any) -> tuple[Any, list[Any], Any]:
        """The layout, the numbers, and whether the name has been set."""
        numbers: list[Any] = []
        layout = flatten(value, numbers)
        if numbers and all(isinstance(x, PartlySet) and x.name == self._name for x in numbers):
            return layout, [x._slot for x in numbers], numbers[0].is_set
        return layout, numbers, value is not _UNBOUND

    def _put_together(self, numbers: list[Any], always_set: bool, sharers: list[Array]) -> None:
        *numbers, is_set = numbers
        numbers = [Real(x) if isinstance(x, _core.Slot) else x for x in numbers]
        if not always_set and self._name != RESULT:  # Every path sets a function's result before it is read.
            numbers = [PartlySet(_core.Slot(x), is_set, self._name) for x in numbers]
        value = rebuild(self._like, iter(numbers))
        for shared in [value, *sharers] if sharers and isinstance(value, Array) else ():
            shared.flags.writeable = False
        _put(self._cell, value)

    def enter_pass(self) -> None:
        if not self._is_read_by_pass:
            return
        if self._first_numbers:
            self._put_together(self._slots.enter_pass(), self._always_set, self._first_sharers)
        else:
            self._lose("is read in a traced loop that also sets it: give it a number or an array before the loop")

    def store(self) -> None:
        value = _get(self._cell)
        layout, numbers, is_set = self._take_apart(value)
        is_as_before = layout == self._first_layout and all(map(lambda a, b: a is b, numbers, self._first_numbers))
        if (is_as_before and self._layout != layout) or (value is _UNBOUND and not self._first_numbers):
            self._is_lost |= value is _UNBOUND and self._name in lost_locals.reasons
            return
        if layout != self._layout and not self._change_layout(value, layout, len(numbers)):
            self._is_lost = True
            return
        self._slots.store([*numbers, is_set])
        self._sharers += _sharers(value, self._ignored)
        self._times_set += is_set is True
        self._always_set &= is_set is True

    def _change_layout(self, value: Any, layout: Any, count: int) -> bool:
        if self._is_read_by_pass and self._first_numbers:
            raise ModelError(
                f"a traced loop changes the shape or type of {self._name}: give it the same before the loop"
            )
        if value is _UNBOUND or any(self._slots.changed) or count >= len(self._spares):
            return False
        self._like, self._layout, self._always_set, self._times_set = value, layout, False, 0
        self._slots = _Slots([None] * (count + 1), [self._spares.pop() for _ in range(count + 1)])
        return True

    def restore(self) -> None:
        _put(self._cell, self._first)

    def finish(self, alternatives: int) -> None:
        always_set = self._always_set or self._times_set == alternatives
        has_numbers = len(self._slots.slots) > 1
        if self._is_lost or not (has_numbers or always_set or self._first is _UNBOUND or self._like is self._first):
            self._lose(
                "cannot be carried out of the traced branch or loop that sets it: on every path it must hold numbers "
                f"or arrays of one shape, and if there are over {SPARE_SLOTS} it must have a value beforehand"
            )
        elif any(self._slots.changed):
            self._put_together(self._slots.last(), always_set, self._first_sharers + self._sharers)

    def _lose(self, reason: str) -> None:
        _put(self._cell, _UNBOUND)
        lost_locals.reasons[self._name] = f"{'the value to return' if self._name == RESULT else self._name} {reason}"


class Carrier:
    """Carries the variables of one statement, whose bodies are the given closures."""

    def __init__(self, closures: tuple[Any, ...], usage: Usage) -> None:
        freeze_reads()
        cells = {n: c for f in closures for n, c in zip(f.__code__.co_freevars, f.__closure__ or (), strict=True)}
        values = {name: _get(cell) for name, cell in cells.items()}
        containers = {name for name in usage.changed if isinstance(values.get(name), np.ndarray | list | Variables)}
        rebound = [name for name in usage.bound if name not in containers or name not in usage.only_augmented]
        spares = _core.blank_slots(SPARE_SLOTS) if set(rebound) & set(usage.needed) else []

        self._closures, self._bodies_run, self._alternatives = closures, 0, len(closures)
        self._temporaries = [(cells[name], values[name]) for name in rebound if name not in usage.needed]
        self._carried: list[_Elements | _Local] = [_Elements(values[name]) for name in usage.changed if name in values]
        dead = set(rebound) - set(usage.needed)
        self._carried += [
            _Local(n, cells[n], spares, n in usage.needed_by_pass, dead) for n in rebound if n not in dead
        ]
        self._watched = self._reachable()

    def _reachable(self) -> dict[str, list[Any]]:
        seen: set[int] = set()
        variables = {name: value for closure in self._closures for name, value in variables_of(closure).items()}
        return {name: contents(value, seen) for name, value in variables.items()}

    def run_pass(self, body: Callable[[], Any]) -> Any:
        self._alternatives = -1  # A loop may make no pass, so a name that it sets is never certain to be set.
        for carried in self._carried:
            carried.enter_pass()
        return self.run_arm(body)

    def run_arm(self, body: Callable[[], Any]) -> Any:
        self._bodies_run += 1
        try:
            result = body()
            for carried in self._carried:
                carried.store()
        except Exception as error:
            # A raise statement fails the run for the particles that reach it.
            if not hasattr(error, "shoal_line"):
                raise
            _core.fail_at(f"{type(error).__name__}: {error}", *error.shoal_line)
            result = True
        for carried in self._carried:
            carried.restore()
        for cell, value in self._temporaries:
            _put(cell, value)
        return result

    def finish(self) -> None:
        # The library looks for side effects by tracing with bodies left out, and ignores such a tracing if it fails.
        # The comparison below does that job here.
        if self._bodies_run == 0:
            raise ModelError("a body was not traced")
        for name, now in self._reachable().items():
            before = self._watched[name]
            is_same = (a is b or (type(a) is bytes and a == b) for a, b in zip(before, now, strict=True))
            if len(before) != len(now) or not all(is_same):
                raise ModelError(
                    f"a traced branch or loop changes {name} in a way that cannot be carried, since its body is "
                    "recorded once for all particles: assign to a local, or to an element of a local list or "
                    "shoal.array, in the body itself"
                )
        for carried in self._carried:
            carried.finish(self._alternatives)
