"""Refuses a change in place that Python would show through another name for only some particles.

A list, array or record that comes out of a traced branch, a traced loop or a traced index is a copy, where Python has
one of several objects. Each copy is linked to those that it may stand for. Rewritten code calls check() after each
statement, and a change to one end of a link is an error if the other end can still be read.
"""

import itertools
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Self, TypeAlias

import numpy as np

from shoal._errors import ModelError, at_line, is_users, user_line
from shoal._structure import contents, mutable_parts, parts_of
from shoal._variables import Variables

# Each list, array or record within the values that a statement carries, by the value's number and its own.
Parts: TypeAlias = dict[tuple[int, int], Any]

_CLOSURES = ("_shoal_then", "_shoal_else", "_shoal_body", "_shoal_test")
_REFUSAL = (
    "this changes a list, an array or an object in place, but a traced branch, loop or index leaves it under another "
    "name too for only some particles: use .copy() where one is assigned to the other"
)


def numbered(values: Iterable[Any]) -> Parts:
    return {(k, own): part for k, value in enumerate(values) for own, part in enumerate(mutable_parts(value))}


def _overlap(a: Any, b: Any) -> bool:
    both_arrays = isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
    return a is b or (both_arrays and np.shares_memory(np.asarray(a), np.asarray(b)))


class _Watch:
    """Notices a change to `part`, which `other` would have to show too."""

    def __init__(self, part: Any, other: Any = None, holder: Any = None) -> None:
        self.part, self.other = part, other
        self.holder = None if holder is None else weakref.ref(holder)  # If there is one, the watch ends with it.
        self.changed_at: tuple[str, int] | None = None
        self._addresses: Any = None
        if isinstance(part, Variables):
            part.freeze()
        self.has_changed()

    def has_changed(self) -> bool:
        """Whether it has since the last call."""
        part = self.part
        if isinstance(part, np.ndarray):
            addresses: Any = part.tobytes()
        else:
            members = part.frozen if isinstance(part, Variables) else None if type(part) is list else parts_of(part)
            items = part if members is None else list(members.values())
            addresses = list(map(id, items))
        if addresses == self._addresses:
            return False
        # Keeping the elements stops a new one from taking an old one's address.
        self._addresses, self._elements = addresses, part.copy() if isinstance(part, np.ndarray) else list(items)
        return True


class _State(threading.local):
    def __init__(self) -> None:
        self.watches: list[_Watch] = []
        self.entries: list[Any] = []  # The copies with which the passes of the enclosing traced loops began.


_state = _State()


class _Readable:
    """What the user's code can still reach, other than by the `dead` names of the function that is running."""

    def __init__(self, dead: Iterable[str] = (), more: Iterable[Any] = ()) -> None:
        roots = list(more)
        frame: FrameType | None = sys._getframe()
        while frame is not None and (code := frame.f_code).co_name != "_trace":
            if is_users(frame.f_globals):
                roots += [value for name, value in frame.f_locals.items() if name not in (*dead, *_CLOSURES)]
                roots += [frame.f_globals[name] for name in code.co_names if name in frame.f_globals]
                dead = dead if code.co_name in _CLOSURES else ()
            elif code.co_name == "run_for":
                roots.append(frame.f_locals["items"])
            frame = frame.f_back
        self._identities: set[int] = set()
        self._arrays = [each for each in contents(roots, self._identities) if isinstance(each, np.ndarray)]

    def __contains__(self, part: Any) -> bool:
        if isinstance(part, Variables):  # Assigning to its elements sets the model's variables.
            return True
        return id(part) in self._identities or any(_overlap(part, array) for array in self._arrays)


def link(a: Any, b: Any, holder: Any = None) -> None:
    if a is not b:
        _state.watches += [_Watch(a, b, holder), _Watch(b, a, holder)]


def check(*dead: str) -> None:
    """`dead` has the names that the function which is running does not read again."""
    if not _state.watches:
        return
    changed = [watch for watch in _state.watches if watch.has_changed()]
    _state.watches = [watch for watch in _state.watches if watch.holder is None or watch.holder() is not None]
    others = [watch.other for watch in changed if watch.other is not None]
    for watch in _state.watches if changed else ():
        # A change to a copy is also one to whatever it stands for.
        if watch.other is None and (watch in changed or any(_overlap(watch.part, other) for other in others)):
            watch.changed_at = watch.changed_at or user_line()
    if others:
        readable = _Readable(dead)
        if any(other in readable for other in others):
            raise ModelError(_REFUSAL)


def accept_changes(holder: Any = None) -> None:
    """Call it after a change that shoal itself has made; with a `holder`, to both ends of that one's links."""
    for watch in _state.watches:
        if holder is None or (watch.holder is not None and watch.holder() is holder):
            watch.has_changed()


@contextmanager
def own_links() -> Iterator[None]:
    """The links that are made in a method or a traced body end with it."""
    outer = list(_state.watches), list(_state.entries)
    try:
        yield
    finally:
        _state.watches, _state.entries = outer


class Sharing:
    """What the carried values share at the end of one path: with objects `outside` them, and in `pairs`.

    Make it while their own names are unbound. `entry` has the copies that began the pass, if the path is a loop's.
    """

    def __init__(self, parts: Parts, entry: Parts | None = None) -> None:
        entry = entry or {}
        links = [watch for watch in _state.watches if watch.other is not None]
        aliases = {n: [part, *(w.other for w in links if _overlap(w.part, part))] for n, part in parts.items()}

        def among(others: Parts, n: tuple[int, int]) -> set[tuple[int, int]]:
            return {m for m, other in others.items() if any(_overlap(alias, other) for alias in aliases[n])}

        # An outer loop has to learn what became of its own copies, even if no name holds them now.
        outer = [each for each in _state.entries if not any(each is own for own in entry.values())]
        readable = _Readable(more=outer) if parts else ()
        self.outside = {(n, id(alias)): alias for n in parts for alias in aliases[n] if alias in readable}
        self.pairs = {frozenset((n, m)) for n in parts for m in among(parts, n) - {n}}
        self._sources = {n: among(entry, n) for n in parts}

    def repeated(self) -> Self:
        """Adds what is shared after more passes, each of which begins with what the one before it left."""
        size = None
        while size != (size := (len(self.outside), len(self.pairs))):
            for n, sources in self._sources.items():
                self.outside |= {(n, key): alias for (m, key), alias in self.outside.items() if m in sources}
            for (n, first), (m, second) in itertools.combinations(self._sources.items(), 2):
                if any(frozenset(pair) in self.pairs for pair in itertools.product(first, second)):
                    self.pairs.add(frozenset((n, m)))
        for (n, first_key), (m, second_key) in itertools.combinations(self.outside, 2):
            if n != m and _overlap(self.outside[n, first_key], self.outside[m, second_key]):
                self.pairs.add(frozenset((n, m)))
        return self

    def links(self, parts: Parts) -> Iterator[tuple[Any, Any]]:
        """The objects that stand for the same one, if the carried values now have these parts."""
        yield from ((parts[n], alias) for (n, _), alias in self.outside.items() if n in parts)
        yield from ((parts[n], parts[m]) for n, m in self.pairs if n in parts and m in parts)


def link_all(paths: Iterable[Sharing], parts: Parts) -> None:
    for a, b in {(id(a), id(b)): (a, b) for path in paths for a, b in path.links(parts)}.values():
        link(a, b)


class Pass:
    """A pass of a traced loop, which begins with the copies in `entry` and may change `containers` in place.

    What one pass leaves shared is known only at its end, when the changes that the next would make have been recorded.
    """

    def __init__(self, before: Sharing, entry: Parts, containers: list[Any]) -> None:
        self.entry, self._checked = entry, {frozenset(map(id, ends)) for ends in before.links(entry)}
        link_all([before], entry)
        self._watches = [_Watch(part) for part in (*entry.values(), *containers)]
        _state.watches += self._watches
        _state.entries += entry.values()

    def check(self, after: Sharing, lasting: Parts) -> None:
        """`lasting` has the parts, as the pass ends, of the values that the next may read or leave as they are."""
        for ends in after.links(lasting | self.entry):
            for watch in self._watches if frozenset(map(id, ends)) not in self._checked else ():
                if watch.changed_at is not None and any(_overlap(watch.part, end) for end in ends):
                    raise ModelError(at_line(_REFUSAL, *watch.changed_at))
