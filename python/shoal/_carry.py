"""Carries Python's locals through a traced branch or loop.

A Real never changes, and one that is made inside a body means nothing after it. So each number that a body may replace
is given a slot beforehand. The body's result is stored there as it ends, and the slot is read again afterwards.
"""

import threading
from collections.abc import Callable
from types import CellType
from typing import Any, NamedTuple

import numpy as np

from shoal import _core
from shoal._changes import Changes, Place
from shoal._effects import Effects
from shoal._errors import ModelError
from shoal._jumps import RESULT
from shoal._real import Real
from shoal._sharing import Parts, Pass, Sharing, accept_changes, check, link_all, numbered, own_links
from shoal._structure import contents, flatten, rebuild, variables_of
from shoal._variables import Variables, freeze_reads

# How many numbers one body may leave in names that had no value before it, and so no known size.
SPARE_SLOTS = 256
_UNBOUND = object()
_CANNOT_BE_CARRIED = (
    "in a way that cannot be carried, since its body is recorded once for all particles: assign to a local, or to an "
    "element or an attribute that a local already has"
)
_UNSET_AT_ENTRY = "is read in a traced loop that also sets it: give it a number or an array before the loop"


class Usage(NamedTuple):
    """How a statement's bodies use the function's names."""

    bound: tuple[str, ...]
    only_augmented: tuple[str, ...]  # Bound only as in `x += y`, which changes an array in place.
    needed: tuple[str, ...]  # Bound, and perhaps read later.
    needed_by_pass: tuple[str, ...]  # Bound, and perhaps read or left as they are by the next pass of the loop.
    effects: tuple[Any, ...] = ((), ())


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
        if self.name == RESULT:  # Every path sets a function's result before it is read.
            return self._slot
        message = f"{self.name} is used, so the number of branches or passes that set it must be above 0"
        return _core.checked(self._slot, self.is_set, message, self.is_set).slot()


class _Member:
    """A place in a list, a dict or a record, which acts as the cell of a name does."""

    def __init__(self, place: Place) -> None:
        self._container, self.key = place

    @property
    def cell_contents(self) -> Any:
        return self._container[self.key]

    @cell_contents.setter
    def cell_contents(self, value: Any) -> None:
        self._container[self.key] = value


def _get(cell: CellType | _Member) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNBOUND


def _put(cell: CellType | _Member, value: Any) -> None:
    cell.cell_contents = value
    if value is _UNBOUND and isinstance(cell, CellType):
        del cell.cell_contents


class _Slots:
    """The slots of some numbers. One that no body changes keeps its first value, and so stays plain if it was."""

    def __init__(self, first: list[Any], slots: list[Any]) -> None:
        self.first, self.slots, self.changed = first, slots, [False] * len(slots)
        self.at_entry = first

    def enter_pass(self) -> list[Any]:
        self.at_entry = [Real(_core.new_slot(slot)) for slot in self.slots]
        return self.at_entry

    def store(self, numbers: list[Any]) -> None:
        for k, (slot, old, new) in enumerate(zip(self.slots, self.at_entry, numbers, strict=True)):
            if new is not old:
                _core.overwrite(slot, new)
                self.changed[k] = True

    def last(self) -> list[Any]:
        return [
            Real(_core.new_slot(self.slots[k])) if changed else self.first[k] for k, changed in enumerate(self.changed)
        ]


class _Elements:
    """The numbers inside the objects that a body changes in place."""

    def __init__(self, places: list[Place]) -> None:
        self._places = places
        first = self._read()
        self._slots = _Slots(first, [_core.new_slot(number) for number in first])

    def _read(self) -> list[Any]:
        try:
            return [container[key] for container, key in self._places]
        except LookupError:
            raise ModelError(f"a traced branch or loop shortens a list or a dict {_CANNOT_BE_CARRIED}") from None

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
    """A name or a member that a body binds, and whose value is needed afterwards. That value is then a copy."""

    def __init__(self, name: str, cell: CellType | _Member, spares: list[Any], outlasts_pass: bool) -> None:
        self._name, self.cell, self._spares, self.outlasts_pass = name, cell, spares, outlasts_pass
        self._first = self._like = self._at_entry = _get(cell)
        self._layout, numbers, is_set = self._take_apart(self._first)
        self._first_layout, self._first_numbers = self._layout, numbers
        self._slots = _Slots([*numbers, is_set], [_core.new_slot(number) for number in (*numbers, is_set)])
        self._always_set = is_set is True
        self._times_set = 0
        self._is_lost = self._is_rebound = False

    def _take_apart(self, value: Any) -> tuple[Any, list[Any], Any]:
        """The layout, the numbers, and whether the name has been set."""
        numbers: list[Any] = []
        layout = flatten(value, numbers)
        if numbers and all(isinstance(x, PartlySet) and x.name == self._name for x in numbers):
            return layout, [x._slot for x in numbers], numbers[0].is_set
        return layout, numbers, value is not _UNBOUND

    def _put_together(self, numbers: list[Any], always_set: bool) -> None:
        *numbers, is_set = numbers
        numbers = [Real(x) if isinstance(x, _core.Slot) else x for x in numbers]
        if not always_set:
            numbers = [PartlySet(_core.new_slot(x), is_set, self._name) for x in numbers]
        _put(self.cell, rebuild(self._like, iter(numbers)))

    def enter_pass(self) -> None:
        if not self.outlasts_pass:
            return
        if self._first_numbers:
            self._put_together(self._slots.enter_pass(), self._always_set)
        elif isinstance(self.cell, CellType) and not numbered([self._first]):
            self._lose(_UNSET_AT_ENTRY)
        self._at_entry = _get(self.cell)

    def store(self) -> None:
        value = _get(self.cell)
        self._is_rebound |= value is not self._at_entry
        layout, numbers, is_set = self._take_apart(value)
        is_as_before = layout == self._first_layout and all(map(lambda a, b: a is b, numbers, self._first_numbers))
        if (is_as_before and self._layout != layout) or (value is _UNBOUND and not self._first_numbers):
            reason = lost_locals.reasons.get(self._name, _UNSET_AT_ENTRY)
            self._is_lost |= value is _UNBOUND and not reason.endswith(_UNSET_AT_ENTRY)
            return
        if layout != self._layout and not self._change_layout(value, layout, len(numbers)):
            self._is_lost = True
            return
        numbers.append(is_set)
        if self.outlasts_pass and not self._first_numbers and is_set is not True:
            # A pass that does not set it leaves what an earlier one did.
            numbers = [_core.select(is_set, *each) for each in zip(numbers, self._slots.slots, strict=True)]
        self._slots.store(numbers)
        self._times_set += is_set is True
        self._always_set &= is_set is True

    def _change_layout(self, value: Any, layout: Any, count: int) -> bool:
        if self.outlasts_pass and (self._first_numbers or self._at_entry is not _UNBOUND):
            raise ModelError(
                f"a traced branch or loop changes the shape or type of {self._name}: give it the same beforehand"
            )
        if value is _UNBOUND or any(self._slots.changed) or count >= len(self._spares):
            return False
        self._like, self._layout, self._always_set, self._times_set = value, layout, False, 0
        self._slots = _Slots([None] * (count + 1), [self._spares.pop() for _ in range(count + 1)])
        return True

    def restore(self) -> None:
        _put(self.cell, self._first)

    def finish(self, alternatives: int) -> None:
        always_set = self._always_set or self._times_set == alternatives
        has_numbers = len(self._slots.slots) > 1
        if self._is_lost or not (has_numbers or always_set or self._first is _UNBOUND or self._like is self._first):
            self._lose(
                "cannot be carried out of the traced branch or loop that sets it: on every path it must hold numbers "
                f"or arrays of one shape, and if there are over {SPARE_SLOTS} it must have a value beforehand"
            )
        elif self._is_copied():
            self._put_together(self._slots.last(), always_set)

    def _is_copied(self) -> bool:
        if not self._is_rebound:  # If the body had the first object itself, _Elements has carried its changes.
            return self._at_entry is not self._first and any(self._slots.changed)
        return any(self._slots.changed) or bool(numbered([self._like]))

    def _lose(self, reason: str) -> None:
        if isinstance(self.cell, _Member):
            raise ModelError(f"{self._name} {reason}")
        _put(self.cell, _UNBOUND)
        lost_locals.reasons[self._name] = f"{'the value to return' if self._name == RESULT else self._name} {reason}"


class Carrier:
    """Carries the variables of one statement, whose bodies are the given closures. They may also use `others`."""

    def __init__(self, closures: tuple[Any, ...], usage: Usage, **others: Any) -> None:
        freeze_reads()
        check()
        cells = {n: c for f in closures for n, c in zip(f.__code__.co_freevars, f.__closure__ or (), strict=True)}
        in_place = {n for n in usage.only_augmented if isinstance(_get(cells[n]), np.ndarray | list | Variables)}
        rebound = [name for name in usage.bound if name not in in_place]
        self._closures, self._bodies_run, self._alternatives = closures, 0, len(closures)
        self._others, self._changes = others, Changes(closures, others, Effects(*usage.effects))
        self._temporaries = [(cells[name], _get(cells[name])) for name in rebound if name not in usage.needed]

        needed = [name for name in rebound if name in usage.needed]
        spares = _core.blank_slots(SPARE_SLOTS) if needed else []
        self._locals = [_Local(name, cells[name], spares, name in usage.needed_by_pass) for name in needed]
        self._locals += [_Local(f"the member {at[1]!r}", _Member(at), [], True) for at in self._changes.objects]
        self._carried: list[_Elements | _Local] = [_Elements(self._changes.numbers), *self._locals]
        self._paths: list[Sharing] = []
        self._watched = self._reachable()

    def _reachable(self) -> dict[str, list[Any]]:
        seen: set[int] = set()
        variables = {name: value for closure in self._closures for name, value in variables_of(closure).items()}
        variables["the loop's item"] = self._others
        found = {name: contents(value, seen) for name, value in variables.items()}
        return found | {"a global, a frame or an attribute of the model": self._changes.lasting_contents(seen)}

    def _check_unchanged(self) -> None:
        """Once what is carried has been put back, all that the bodies can reach must be as it was."""
        for name, now in self._reachable().items():
            before = self._watched[name]
            is_same = (a is b or (type(a) is bytes and a == b) for a, b in zip(before, now, strict=True))
            if len(before) != len(now) or not all(is_same):
                raise ModelError(f"a traced branch or loop changes {name} {_CANNOT_BE_CARRIED}")

    def _parts(self, only_lasting: bool = False) -> Parts:
        return numbered(_get(each.cell) if each.outlasts_pass or not only_lasting else None for each in self._locals)

    def _sharing(self, entry: Parts | None = None) -> Sharing:
        """What the locals share as a path ends."""
        parts = self._parts()
        cells = [*(each.cell for each in self._locals), *(cell for cell, _ in self._temporaries)] if parts else []
        values = [_get(cell) for cell in cells]
        for cell in cells:
            _put(cell, _UNBOUND)
        self._paths.append(Sharing(parts, entry))
        for cell, value in zip(cells, values, strict=True):
            _put(cell, value)
        return self._paths[-1]

    def run_pass(self, body: Callable[[], Any]) -> Any:
        self._alternatives = -1  # A loop may make no pass, so a name that it sets is never certain to be set.
        before = self._sharing()
        for carried in self._carried:
            carried.enter_pass()
        accept_changes()
        with own_links():
            may_share = any(each.outlasts_pass for each in self._locals)
            return self.run_arm(body, Pass(before, self._parts(True), self._changes.containers if may_share else []))

    def run_arm(self, body: Callable[[], Any], in_pass: Pass | None = None) -> Any:
        self._bodies_run += 1
        try:
            with own_links():
                result = body()
                check()
                for carried in self._carried:
                    carried.store()
                if in_pass is None:
                    self._sharing()
                else:
                    in_pass.check(self._sharing(in_pass.entry).repeated(), self._parts(True))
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
        self._check_unchanged()
        accept_changes()
        return result

    def finish(self) -> None:
        # The library looks for side effects by tracing with bodies left out, and ignores such a tracing if it fails.
        # _check_unchanged() does that job here.
        if self._bodies_run == 0:
            raise ModelError("a body was not traced")
        for carried in self._carried:
            carried.finish(self._alternatives)
        accept_changes()
        link_all(self._paths, self._parts())
