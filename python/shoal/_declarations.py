"""The kinds of variable that a model declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shoal import _core
from shoal._errors import ModelError
from shoal._laws import Support
from shoal._variables import Declared

Extent = int | Sequence[str] | None  # An array's number of elements, or their labels. None stands for one variable.


def _texts(labels: Any) -> list[str]:
    return [str(label) for label in labels]


class Declaration:
    """A variable, as a model's class or its constructor declares it. In the model's methods it reads as its value."""

    role = ""
    _attribute = ""
    _declarers = ("", "")  # The members of the C++ model that declare one such variable, and an array of them.

    def __init__(self, size: Extent = None, *, name: str | None = None) -> None:
        if isinstance(size, str | float) or (isinstance(size, int) and size < 0):
            raise ModelError(f"an array's size is a whole number or a list of labels, not {size!r}: a name is name=...")
        self.name, self.levels = name, list[str]()
        self.labels = None if size is None or isinstance(size, int | np.integer) else _texts(size)
        self.size: Any = size if self.labels is None else len(self.labels)

    def __set_name__(self, owner: type, attribute: str) -> None:
        if self._attribute not in ("", attribute):
            raise ModelError(
                f"{self._attribute} and {attribute} are one {type(self).__name__}: declare each on its own"
            )
        self._attribute = attribute

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None or model._core is None or model._is_declaring:
            return self
        return model._variables[self._attribute].read()

    def __set__(self, model: Any, value: Any) -> None:
        model.__setattr__(self._attribute, value)

    def __getitem__(self, key: Any) -> tuple[Self, Any]:
        """Part of an array, as Model.add_block() takes it."""
        return self, key

    __iter__ = None

    def declare(self, core: Any, attribute: str) -> Declared:
        name = self.name or attribute
        elements = self._elements(core, name)
        return Declared(name, self.role, elements, self.size is not None, self.labels or [], self.levels)

    def _elements(self, core: Any, name: str, *more: Any) -> Any:
        one, many = self._declarers
        if self.size is None:
            return getattr(core, one)(name, *more)
        return getattr(core, many)(name, self.size if self.labels is None else _core.Labels(self.labels), *more)


class Parameter(Declaration):
    """A number that stays the same through time. It has a default value, and prior() may draw it.

    A sequence of values, a dict of labels and values, or a `size`, makes an array. `size` may be a list of labels. Its
    name is the attribute's, unless `name` is given.
    """

    role = "Parameter"

    def __init__(
        self,
        value: float | Sequence[float] | Mapping[str, float] | np.ndarray[Any, Any] = 0.0,
        support: Support | None = None,
        *,
        size: Extent = None,
        name: str | None = None,
    ) -> None:
        if isinstance(value, Mapping):
            size, value = list(value), list(value.values())
        values = np.asarray(value)
        super().__init__(values.size if size is None and values.ndim > 0 else size, name=name)
        if values.dtype.kind not in "biuf" or values.shape not in ((), (self.size,)):
            raise ModelError(f"a Parameter's default is a number, or a list with one for each element, not {value!r}")
        self.value = np.broadcast_to(values.astype(float), () if self.size is None else self.size).tolist()
        self.support = support or Support()

    def _elements(self, core: Any, name: str, *more: Any) -> Any:
        labels = [] if self.labels is None else [_core.Labels(self.labels)]
        declare = core.parameter if self.size is None else core.parameters
        return declare(name, *labels, self.value, _core.Support(self.support))


class Correlations(Declaration):
    """The parameters below the diagonal of a correlation matrix of `rows` rows, or of its Cholesky factor.

    They are 0 by default. See LKJ and correlation_matrix(), or LKJCholesky and correlation_cholesky().
    """

    role = "Parameter"

    def __init__(self, rows: int, *, cholesky: bool = False, name: str | None = None) -> None:
        super().__init__(rows, name=name)
        self._declarers = ("", "cholesky_correlations" if cholesky else "correlations")


class State(Declaration):
    """A latent variable, which initial() sets and move() changes. A size or a list of labels makes an array."""

    role, _declarers = "State", ("state", "states")


@dataclass(frozen=True)
class Reset:
    """When a Counter goes back to 0."""

    rule: str
    arguments: tuple[Any, ...]

    @classmethod
    def every(cls, period: float, origin: float = 0) -> Self:
        """At the times `origin + k * period`, once any row at that time has been observed."""
        return cls("every", (period, origin))

    @classmethod
    def after(cls, observation: str) -> Self:
        """After each row that has this observation, so that the counter runs on through the rows that lack it."""
        return cls("after", (observation,))


class Counter(State):
    """A state that is 0 at first and as each move() starts, or at each `reset`. It counts what has happened since."""

    _declarers = ("counter", "counters")

    def __init__(self, size: Extent = None, *, reset: Reset | None = None, name: str | None = None) -> None:
        super().__init__(size, name=name)
        self.reset = reset

    def _elements(self, core: Any, name: str, *more: Any) -> Any:
        reset = getattr(_core.Reset, self.reset.rule)(*self.reset.arguments) if self.reset else _core.Reset()
        return super()._elements(core, name, reset)


class Derived(Declaration):
    """A quantity that derive() sets, and that is reported as the states are."""

    role, _declarers = "Derived", ("derived", "derived")


class _Column(Declaration):
    def __init__(self, column: str | Sequence[str] | int | None, size: Extent, levels: Sequence[str] | None) -> None:
        if isinstance(column, int):
            column, size = None, column
        self._lists_columns = not (column is None or isinstance(column, str))
        if levels is not None and (self._lists_columns or size is not None):
            raise ModelError("a column with levels cannot be part of an array: declare each on its own")
        super().__init__(column if self._lists_columns else size, name=column if isinstance(column, str) else None)
        self.levels = _texts(() if levels is None else levels)

    def _elements(self, core: Any, name: str, *more: Any) -> Any:
        if self.levels:
            return super()._elements(core, name, _core.Labels(self.levels))
        if self._lists_columns:
            return getattr(core, self._declarers[1])(self.labels, *more)
        return super()._elements(core, name, *more)


class Observed(_Column):
    """A column of the data that observe() draws: by default, the one with the attribute's name. It may have gaps.

    A list of columns makes an array. So does `size`, whose columns are `y[0]`, `y[1]`... or `y[LABEL]`. With `levels`
    the column holds those labels, and the value is the position of the row's. With `most`, it is an array of up to that
    many values at each time, which have a line each in the data: see count_present().
    """

    role, _declarers = "Observed", ("observed", "observations")

    def __init__(
        self,
        column: str | Sequence[str] | int | None = None,
        *,
        size: Extent = None,
        levels: Sequence[str] | None = None,
        most: int | None = None,
    ) -> None:
        super().__init__(column, size if most is None else most, levels)
        if most is not None:
            self._declarers = ("", "observation_list")


class Input(_Column):
    """A covariate: a column of the data, or of the table `inputs`. Its other arguments are those of an Observed.

    It is interpolated linearly. With `step`, it keeps each value until the next.
    """

    role, _declarers = "Input", ("input", "inputs")

    def __init__(
        self,
        column: str | Sequence[str] | int | None = None,
        *,
        size: Extent = None,
        levels: Sequence[str] | None = None,
        step: bool = False,
    ) -> None:
        super().__init__(column, size, levels)
        self.step = step

    def _elements(self, core: Any, name: str, *more: Any) -> Any:
        return super()._elements(core, name, _core.Interpolation.Step if self.step else _core.Interpolation.Linear)
