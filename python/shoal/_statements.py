"""The statements of a model's methods, and the functions that use a distribution."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, overload

import numpy as np

from shoal import _core
from shoal._array import array, is_traced, objects_of
from shoal._errors import ModelError
from shoal._functions import each
from shoal._indexing import get_item
from shoal._laws import Distribution, Law, Multivariate
from shoal._real import Index, Number, Numbers, Real
from shoal._variables import Variable, Variables, freeze_reads

_MOST_SEPARATE_DRAWS = 16  # A longer array is drawn in a loop, which is compiled once.


def _checked_law(law: object) -> Law:
    if not isinstance(law, Law):
        from shoal._scipy import is_frozen, law_of

        if is_frozen(law):
            return law_of(law)
        raise ModelError(f"a distribution of shoal's is needed, such as Normal(0, 1), but this is {law!r}")
    return law


def _for_each_element(function: Callable[..., Any], law: Any, *values: Any) -> Any:
    law = _checked_law(law)
    return each(function, law._broadcast() if isinstance(law, Distribution) else law, *values)


def _variables_of(target: Any) -> list[Variable]:
    if isinstance(target, Variable):
        return [target]
    if isinstance(target, Variables | list | tuple | np.ndarray):
        return [variable for item in target for variable in _variables_of(item)]
    raise ModelError(
        "draw(variable, distribution) needs a model's variable, such as self.x: write x = draw(...) instead"
    )


def _repays_a_loop(law: Distribution, shape: tuple[int, ...]) -> bool:
    """A count's draw takes hundreds of operations. A normal one takes few, and the exact filters look for those."""
    return math.prod(shape) > _MOST_SEPARATE_DRAWS and law._constructor not in (None, "Normal")


def _indexed(law: Distribution, shape: tuple[int, ...]) -> Callable[[Real], Distribution]:
    """Gives the distribution of an element from its traced place in the flattened array. Call it before the loop."""
    readers: dict[int, Callable[[Real], Any]] = {}
    for k in law._scalar_arguments:
        argument = law._arguments[k]
        if isinstance(argument, Distribution):
            readers[k] = _indexed(argument, shape)
        elif hasattr(argument, "__len__"):
            values = np.broadcast_to(objects_of(argument), shape).ravel()
            if is_traced(values):  # Copies that are made side by side can be indexed where they lie.
                values = objects_of([Real(_core.new_slot(value)) for value in values])
            readers[k] = partial(get_item, values)

    def law_at(place: Real) -> Distribution:
        own = [readers[k](Index(place.slot())) if k in readers else given for k, given in enumerate(law._arguments)]
        return object.__new__(type(law))._describe(str(law._constructor), *own) if readers else law

    return law_at


def _draw_variables(target: Any, law: Law) -> None:
    variables = _variables_of(target)
    writers = {id(target), *map(id, variables)}
    for variable in variables:
        variable.before_change(writers)
    if isinstance(law, Distribution):
        laws = law._broadcast(() if isinstance(target, Variable) else (len(variables),))
        if laws.size != len(variables):
            raise ModelError(f"{len(variables)} variables are drawn from distributions of shape {laws.shape}")
        is_whole = isinstance(target, Variables) and target._is_whole()
        if is_whole and target.declared.role in ("State", "Observed") and _repays_a_loop(law, laws.shape):
            law_at, first = _indexed(law, laws.shape), target.declared.elements[0]
            freeze_reads(writers)
            _core.repeat(laws.size, lambda place: _core.draw_into((first, place), law_at(place)))
        else:
            for variable, own in zip(variables, laws.flat, strict=True):
                _core.draw_into(variable.target, own)
    else:
        _core.draw_together([variable.target for variable in variables], law)
    for variable in variables:
        variable.after_change()


@overload
def draw(law: Distribution | Multivariate, /, *, size: int | tuple[int, ...] = ()) -> Any: ...
@overload
def draw(variable: Any, law: Distribution | Multivariate, /) -> None: ...
def draw(first: Any, law: Any = None, /, *, size: Any = ()) -> Any:
    """`draw(self.x, law)` says how a variable is distributed, and `draw(law)` gives an unnamed random value.

    An algorithm either samples a variable or evaluates its density, whichever it needs. The variable may be an array
    or a list. Its elements are drawn together from a Multivariate, and independently from any other distribution.
    `size` makes an array of independent unnamed values.
    """
    if law is not None:
        return _draw_variables(first, _checked_law(law))
    shape = (size,) if isinstance(size, int) else size
    if isinstance(first := _checked_law(first), Distribution):
        laws = first._broadcast(shape)
        if not _repays_a_loop(first, laws.shape):
            return each(_core.draw_number, laws)
        law_at = _indexed(first, laws.shape)
        freeze_reads()
        return _core.collect(laws.size, lambda place: _core.draw_number(law_at(place))).reshape(laws.shape)
    return array([_core.draw_vector(first) for _ in np.ndindex(shape)]).reshape(*shape, -1)


def factor(log_factor: Number) -> None:
    """Adds to the log weight, in observe() or look_ahead(), or to the log prior density in prior()."""
    _core.factor(log_factor)


def previous(variable: Any, first_value: Number | Numbers) -> Any:
    """A state or an observation at the previous row, or `first_value` at the first row."""
    if not isinstance(variable, Variable | Variables):
        raise ModelError("previous() takes a State or an Observed, such as self.x")
    return each(lambda own, first: _core.previous(own.element, first), variable, first_value)


def require(condition: Any, message: str) -> None:
    """Ends the run with `message`, the time and the particle, if `condition` fails. An assert does the same."""
    for element in objects_of(condition).flat:
        _core.require(element, message)


def log_density(law: Distribution | Multivariate, x: Number | Numbers) -> Any:
    """The log density or log mass at `x`: -infinity outside the support, and an error for NaN."""
    if isinstance(law, Multivariate):
        return _core.joint_log_density(law, x)
    return _for_each_element(_core.log_density, law, x)


def log_marginal_density(law: Multivariate, x: Numbers) -> Any:
    """As log_density(), where a NaN element is missing and is integrated out."""
    return _core.log_marginal_density(law, x)


def log_cdf(law: Distribution, x: Number | Numbers) -> Any:
    """log P(X <= x): the log-likelihood of a value censored on the left at `x`."""
    return _for_each_element(_core.log_cdf, law, x)


def log_survival(law: Distribution, x: Number | Numbers) -> Any:
    """log P(X > x): the log-likelihood of a value censored on the right at `x`."""
    return _for_each_element(_core.log_survival, law, x)
