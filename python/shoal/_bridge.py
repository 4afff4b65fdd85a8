"""What the extension calls to convert values, and to run the user's code. See src/bridge.hpp."""

import re
from typing import Any

import numpy as np

from shoal._array import array, is_traced, objects_of
from shoal._calls import callee
from shoal._carry import lost_locals
from shoal._errors import Error, InputError, ModelError, NeedsPlainValue, ParticleError, at_line, user_line, with_line
from shoal._indexing import table_of
from shoal._laws import Distribution, Law
from shoal._real import PLAIN_SCALARS, Bool, Real, truth

__all__ = ["Bool", "Error", "InputError", "ModelError", "ParticleError", "Real", "truth", "user_line"]


def array_of(slots: list[Any], *shape: int) -> Any:
    """Outside a trace, the extension gives floats in place of slots."""
    return array([slot if type(slot) is float else Real(slot) for slot in slots]).reshape(shape)


def slot_of(value: Any) -> Any:
    if isinstance(value, Real):
        return value.slot()
    if isinstance(value, PLAIN_SCALARS):
        return float(value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return slot_of(value.item())
    raise ModelError(f"one number is needed here, but this is {_described(value)}")


def _described(value: Any) -> str:
    shape = objects_of(value).shape
    return f"an array of shape {shape}" if shape else repr(value)


def elements_of(values: Any) -> list[Any]:
    elements = objects_of(values)
    if elements.ndim != 1:
        raise ModelError(f"a vector is needed here, but this is {_described(values)}")
    return list(elements)


def rows_of(values: Any) -> Any:
    rows = objects_of(values) if is_traced(values) else np.asarray(values, dtype=float)
    if rows.ndim != 2 or rows.size == 0:
        raise ModelError(f"a matrix is needed here, but this is {_described(values)}")
    return rows.tolist() if rows.dtype == object else table_of(rows)


def constructor_of(law: Any, base: str) -> tuple[str, tuple[Any, ...]] | None:
    """How to make one of the library's distributions, or None for a user's class."""
    if not isinstance(law, Law) or isinstance(law, Distribution) != (base == "Distribution"):
        raise ModelError(f"a {base} is needed here, but this is a {type(law).__name__}")
    return None if law._constructor is None else (law._constructor, law._arguments)


def call_at(function: Any, file: str, line: int) -> None:
    """Calls the library on behalf of a line of the user's code, which an error then names."""
    try:
        function()
    except InputError as error:
        error.args = (at_line(str(error), file, line),)
        raise


def call_traced(function: Any, *arguments: Any) -> Any:
    """Calls a model's code, rewritten so that its control flow can be traced."""
    try:
        return callee(function)(*arguments)
    except NeedsPlainValue as error:
        raise ModelError(with_line(str(error), error)).with_traceback(error.__traceback__) from None
    except InputError as error:
        error.args = (with_line(str(error), error),)
        raise
    except RecursionError as error:
        cure = (
            "a function may not call itself under a traced condition, since every depth would be recorded: use a loop"
        )
        raise ModelError(with_line(cure, error)) from None
    except NameError as error:
        name = re.search(r"variable '(\w+)'", str(error))
        if name is None or name[1] not in lost_locals.reasons:
            raise
        raise ModelError(with_line(lost_locals.reasons[name[1]], error)) from None
