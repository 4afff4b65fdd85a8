"""The class that every model derives from."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from shoal import _core
from shoal._bridge import call_traced
from shoal._carry import lost_locals
from shoal._dates import is_date, noting_dates, time_of
from shoal._declarations import Declaration
from shoal._errors import ModelError
from shoal._indexing import table_of
from shoal._sharing import own_links
from shoal._variables import Declared, forget_reads

Setting = TypeVar("Setting", bool, int, float, str)


class Model:
    """A statistical model: variables declared as attributes, and methods that say how they are drawn.

    The methods are recorded, not run for each particle, and may be recorded many times. `class M(Model, start=0)` puts
    the initial state at that time, so that there is a move before the first row.
    """

    _start: Any = None
    _blocks: tuple[tuple[str, list[tuple[str, Any]]], ...] = ()  # Each member is an attribute, and an index or None.
    _distances: Any = None
    # A run works on a copy of the model, and only that copy has these.
    _core: Any = None
    _variables: dict[str, Declared]
    _is_declaring = False

    def __init_subclass__(cls, start: Any = None, **others: Any) -> None:
        super().__init_subclass__(**others)
        if start is not None:
            cls._start = start
        # Reading a property is no call in the source, so its function would not otherwise be rewritten.
        for name, member in vars(cls).items():
            if type(member) is property and member.fget is not None:
                setattr(cls, name, member.getter(partial(call_traced, member.fget)))

    def declare(self) -> None:
        """Declares variables that depend on option() or the data, as in `self.x = State(self.option("size", 8))`."""

    def prior(self) -> None:
        """Draws the parameters, and may add a factor() to their density. One that it does not draw stays fixed."""

    def initial(self) -> None:
        """Sets every state."""

    def move(self) -> None:
        """Advances the states from `self.time` to `self.time + self.dt`."""

    def observe(self) -> None:
        """Draws the row's observations, or adds a factor() to the weight."""

    def derive(self) -> None:
        """Sets every Derived, from the row's states."""

    def propose(self) -> None:
        """For guided filters: draws states in place of move()'s draws of them, and may read the row's observations."""

    def propose_initial(self) -> None:
        """As propose(), in place of initial()'s draws."""

    def look_ahead(self) -> None:
        """For auxiliary filters: approximates observe() from the states before the move."""

    @property
    def time(self) -> Any:
        """The time of the states as the method starts: the row's in observe(), and the previous row's in move()."""
        return _core.time(self._running("time"))

    @property
    def dt(self) -> Any:
        """The time from the previous row, or from the start, to this one."""
        return _core.dt(self._running("dt"))

    def start_at(self, time: Any) -> None:
        """Puts the initial state at a time or a date. Call it in the constructor or in declare()."""
        self._start = time

    def add_block(self, name: str, members: Iterable[Any]) -> None:
        """Puts variables, such as `[self.x[0], self.y]`, in a block for the block and ensemble filters.

        Call it in the constructor or in declare(). A model whose arrays all have one length need not call it.
        """
        names = {id(value): attribute for attribute, value in self._attributes().items()}
        parts = [member if isinstance(member, tuple) else (member, None) for member in members]
        if not all(isinstance(whole, Declaration) and id(whole) in names for whole, _ in parts):
            raise ModelError("add_block() takes the model's variables, in its constructor or in declare()")
        self._blocks += ((name, [(names[id(whole)], key) for whole, key in parts]),)

    def set_distances(self, distances: Any) -> None:
        """Sets the matrix of distances between the units, for the ensemble filter. Call it where add_block() goes."""
        self._distances = np.array(distances, dtype=float, ndmin=2)

    def option(self, name: str, default: Setting) -> Setting:
        """A setting that a command's `option={name: value}` may change. It has the type of its default."""
        kind = {bool: "flag", int: "whole", str: "text"}.get(type(default), "number")
        value: Setting = getattr(self._running("option()"), f"{kind}_option")(name, default)
        return value

    def column(self, name: str) -> np.ndarray[Any, np.dtype[np.float64]]:
        """A whole column of the data, with NaN where a value is missing."""
        return np.frombuffer(self._running("column()").column(name)).copy()

    def has_column(self, name: str) -> bool:
        """Whether there is data with such a column. There may be none when the model is simulated or described."""
        return bool(self._running("has_column()").has_column(name))

    def column_names(self) -> list[str]:
        """The names of the data's columns."""
        return list(self._running("column_names()").column_names())

    def levels(self, name: str) -> list[str]:
        """The distinct values of a column of text or numbers, sorted."""
        return list(self._running("levels()").levels(name))

    def _running(self, what: str) -> Any:
        if self._core is None:
            raise ModelError(f"{what} works only while shoal runs the model: use it in declare(), or in another method")
        return self._core

    def __getattr__(self, name: str) -> Any:
        if self._core is not None and name in self._variables:
            return self._variables[name].read()
        raise AttributeError(f"{type(self).__name__} has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        if self._core is not None and not self._is_declaring:
            if name not in self._variables:
                raise ModelError(
                    f"a method sets self.{name}, which would not last from step to step: "
                    "declare it as a State, or use a local name"
                )
            self._variables[name].assign(value)
            return
        if not isinstance(value, Declaration) and isinstance(getattr(type(self), name, None), Declaration):
            raise ModelError(f"{name} is a variable of the model: give a command `set={{'{name}': ...}}` instead")
        vars(self)[name] = value

    def _attributes(self) -> dict[str, Any]:
        return {name: value for base in reversed(type(self).__mro__) for name, value in vars(base).items()} | vars(self)

    def _bind(self, core: Any) -> Self:
        """The copy that one run works on, whose variables belong to the C++ model `core`."""
        bound = object.__new__(type(self))
        own = vars(bound)
        own.update(vars(self), _core=core, _variables={}, _is_declaring=True)
        bound.declare()
        for name, value in bound._attributes().items():
            if isinstance(value, Declaration):
                bound._variables[name] = value.declare(core, name)
                own.pop(name, None)
            elif isinstance(value, list | tuple | dict):
                if any(
                    isinstance(item, Declaration) for item in (value.values() if isinstance(value, dict) else value)
                ):
                    raise ModelError(f"{name} holds variables in a container: declare an array, as in State(3)")
        if bound._start is not None:
            core.start_at(time_of(bound._start), is_date(bound._start))
        for name, members in bound._blocks:
            core.add_block(name, [each for member, key in members for each in bound._variables[member].part(key)])
        if bound._distances is not None:
            core.set_distances(table_of(bound._distances))
        own["_is_declaring"] = False
        return bound

    def _trace(self, method: str) -> None:
        function = getattr(self, method)
        if getattr(function, "__func__", None) is getattr(Model, method):
            return
        try:
            with own_links(), noting_dates(self._core.note_date):
                returned = call_traced(function)
            if returned is not None:
                raise ModelError(f"{method}() returns a value, which nothing would use: assign it, or call factor()")
        finally:
            forget_reads()
            lost_locals.reasons.clear()

    def _release(self) -> None:
        vars(self).update(_core=None, _variables={})
