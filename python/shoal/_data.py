"""Turns data frames and dicts of arrays into the library's tables."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from os import PathLike
from typing import Any, Protocol, TypeAlias

import numpy as np

from shoal import _core
from shoal._dates import DATES, DURATIONS, days_in, moment_of
from shoal._errors import InputError

# A cell that is empty or a number. One with a leading zero or very many digits is a label, which a float would alter.
_NUMBER = re.compile(r"([-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d+)?|-?inf)?")


class Frame(Protocol):
    """A pandas or Polars data frame."""

    @property
    def columns(self) -> Any: ...


Table: TypeAlias = Frame | Mapping[str, Any] | np.ndarray[Any, Any] | str | PathLike[str]


@cache
def _library_of_class(kind: type) -> str:
    names = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return next((name for name in ("pandas", "polars") if name in names), "")


def _library_of(value: object) -> str:
    """Frames are recognised without importing pandas or Polars, which need not be installed."""
    kind: type = type(value)
    return _library_of_class(kind)


def _columns_of(table: Any) -> Iterator[tuple[Any, Any]]:
    library = _library_of(table)
    if library and hasattr(table, "to_frame"):
        table = table.to_frame()
    if library == "polars":
        yield from ((column.name, column) for column in table.lazy().collect())
    elif library == "pandas":
        # An index with a name, or of dates, is a column. It comes first, where a file would have it.
        for level, name in enumerate(table.index.names):
            values = table.index.get_level_values(level)
            is_dated = values.inferred_type in ("datetime64", "period", "date")
            if (name is not None or is_dated) and (name or "time") not in table.columns:
                yield name or "time", values
        yield from table.items()
    elif isinstance(table, Mapping):
        yield from table.items()
    elif isinstance(table, np.ndarray) and table.dtype.names:
        yield from ((name, table[name]) for name in table.dtype.names)
    else:
        raise InputError(f"a table is a data frame, a dict of arrays or a path, but this is a {type(table).__name__}")


def _date_texts(moments: Any) -> Any:
    days = moments.astype("datetime64[D]")
    return np.where(np.isnat(moments), "", np.where(days == moments, days.astype(str), moments.astype(str)))


def text_of(value: Any) -> str:
    """A cell or an option's value as a file would hold it, with every digit. A missing one is empty."""
    if hasattr(value, "to_timestamp"):
        value = value.to_timestamp()
    if value is None or value is np.ma.masked or type(value).__name__ == "NAType" or value != value:
        return ""
    if isinstance(value, DATES):
        return str(_date_texts(moment_of(value)))
    if isinstance(value, DURATIONS):
        value = days_in(value)
    if isinstance(value, bool | np.bool_):
        value = int(value)
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    return value.decode() if isinstance(value, bytes) else str(value)


def _add(data: Any, name: str, values: np.ndarray[Any, Any]) -> None:
    is_exact = values.dtype.kind not in "iu" or bool(np.all(np.abs(values) <= 2**53))
    if values.dtype.kind in "biuf" and is_exact:
        data.add(name, np.ma.filled(values.astype(float), np.nan).tobytes())
        return
    if values.dtype.kind == "M" and not np.ma.isMaskedArray(values):
        data.add_text(name, _date_texts(moment_of(values)).tolist())
        return
    cells = [text_of(cell).strip() for cell in values]
    if all(map(_NUMBER.fullmatch, cells)):
        data.add(name, np.array([float(cell or "nan") for cell in cells]).tobytes())
    else:
        data.add_text(name, cells)


def data_of(table: Any) -> Any:
    """A matrix in a dict gives the columns y[0], y[1] and so on. A single number is a column of one row."""
    data, names = _core.Data(), set()
    for key, column in _columns_of(table):
        # Left to itself, numpy first asks a frame's column for two other interfaces, which takes far longer.
        is_series = _library_of(column) and hasattr(column, "__array__")
        name, values = str(key), np.atleast_1d(column.__array__() if is_series else np.asanyarray(column))
        if name in names:
            raise InputError(f"the table has two columns named {name}")
        names.add(name)
        if values.dtype.kind == "U" and isinstance(column, list | tuple):
            values = np.array(column, dtype=object)  # numpy would turn a NaN among labels into the label "nan".
        if values.ndim == 1:
            _add(data, name, values)
        else:
            for place in np.ndindex(values.shape[1:]):
                _add(data, f"{name}[{','.join(map(str, place))}]", values[(slice(None), *place)])
    return data
