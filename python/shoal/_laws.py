"""What a distribution is. The library's own are in shoal.distributions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shoal._array import objects_of
from shoal._real import Number


@dataclass(frozen=True, eq=False)
class Support:
    """The values that a parameter or a distribution can take. By default, every real number."""

    kind: str = "continuous"
    lower: Number | None = None
    upper: Number | None = None
    periodic: bool = False

    @classmethod
    def real(cls) -> Self:
        """Every real number."""
        return cls()

    @classmethod
    def positive(cls) -> Self:
        """From 0 up."""
        return cls(lower=0)

    @classmethod
    def interval(cls, lower: Number, upper: Number) -> Self:
        """From `lower` to `upper`."""
        return cls(lower=lower, upper=upper)

    @classmethod
    def counts(cls, most: Number | None = None) -> Self:
        """0, 1, 2 and so on, up to `most` if it is given."""
        return cls("whole", 0, most)

    @classmethod
    def simplex(cls) -> Self:
        """Proportions that sum to 1."""
        return cls("simplex", 0, 1)

    @classmethod
    def ordered(cls, lower: Number | None = None, upper: Number | None = None) -> Self:
        """Elements that increase, within the bounds."""
        return cls("ordered", lower, upper)


def _snapshot(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.copy()
    return [_snapshot(item) for item in argument] if isinstance(argument, list | tuple) else argument


class Law:
    """What Distribution and Multivariate share."""

    # For one of the library's, the C++ constructor that makes it each time that it is used, and its arguments.
    _constructor: str | None = None
    _arguments: tuple[Any, ...] = ()

    def _describe(self, constructor: str, *arguments: Any) -> Self:
        self._constructor, self._arguments = constructor, tuple(map(_snapshot, arguments))
        return self

    def support(self) -> Support:
        """In a class of your own, the values that it can give."""
        return Support()

    def check(self, checks: Any) -> None:
        """In a class of your own, states the conditions on its arguments, as in `checks.positive("scale", scale)`."""


class Distribution(Law):
    """The distribution of one number. With arrays as arguments, it stands for an independent one for each element.

    A class of your own defines whichever it can of `sample()`, `log_density(x)`, `log_cdf(x)` and `log_survival(x)`,
    and `moments()`, which gives the mean and the variance.
    """

    _scalar_arguments: tuple[int, ...] = ()  # The places of the arguments that are single numbers in C++.

    def _broadcast(self, shape: tuple[int, ...] = ()) -> np.ndarray[Any, Any]:
        """The distribution of each element, once the arguments have been broadcast with each other and with `shape`."""
        given = {k: self._arguments[k] for k in self._scalar_arguments}
        given |= {k: law._broadcast() for k, law in given.items() if isinstance(law, Distribution)}
        arrays = {k: objects_of(values) for k, values in given.items() if hasattr(values, "__len__")}
        laws = np.full(np.broadcast_shapes(shape, *(values.shape for values in arrays.values())), self, dtype=object)
        arrays = {k: np.broadcast_to(values, laws.shape) for k, values in arrays.items()}
        for place in np.ndindex(laws.shape) if arrays else ():
            own = [arrays[k][place] if k in arrays else argument for k, argument in enumerate(self._arguments)]
            laws[place] = object.__new__(type(self))._describe(str(self._constructor), *own)
        return laws


class Multivariate(Law):
    """The distribution of a vector.

    A class of your own defines `size()`, and whichever it can of `sample()`, `log_density(x)` and
    `log_marginal_density(x)`.
    """
