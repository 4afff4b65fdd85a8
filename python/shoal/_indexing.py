"""Reading and writing arrays and lists at an index that may be traced."""

import operator
from functools import lru_cache
from typing import Any

import numpy as np

from shoal import _core
from shoal._array import Array, is_traced, objects_of, plain
from shoal._errors import ModelError
from shoal._real import SCALARS, Bool, Index, Real

_ONLY_PLAIN = "this array holds only plain numbers: make it with shoal.array, or with np.array of floats"


class Selection(Array):
    """The part of an array at a traced index. It is a copy where numpy's would be a view, so it passes changes on."""

    source: tuple[Any, Any] | None = None  # The array and the index. An array that is made from this one has none.

    def __setitem__(self, key: Any, value: Any) -> None:
        from shoal._sharing import accept_changes

        set_item(self, key, value)
        if self.source is not None:
            whole, index = self.source
            part = _read(whole, index)
            set_item(part, key, value)
            if isinstance(whole, Selection):
                whole[index] = part
            else:
                _store(whole, index, part)
            accept_changes(self)


@lru_cache(maxsize=16)
def _table(contents: bytes, columns: int) -> Any:
    return _core.Table(contents, columns)


def table_of(constants: Any) -> Any:
    """A matrix of constants, which the device holds once however often it is read."""
    return _table(np.asarray(constants, dtype=float).tobytes(), constants.shape[1])


def from_start(index: Real, size: int) -> Any:
    """An index counted from 0, since a negative one counts from the end."""
    return index if isinstance(index, Index) else _core.select(index < 0, index + size, index)


def _has_traced_part(key: Any) -> bool:
    parts = key if isinstance(key, tuple) else (key,)
    if any(not isinstance(part, Real) and is_traced(part) for part in parts):
        raise ModelError("an array of traced indices or conditions cannot be an index: use np.where, or a loop")
    return any(isinstance(part, Real) for part in parts)


def _split(values: np.ndarray[Any, Any], key: Any) -> tuple[np.ndarray[Any, Any], list[Real]]:
    """A view in which the plain parts of `key` are applied and the traced axes come first, and the traced parts."""
    parts = key if isinstance(key, tuple) else (key,)
    if not all(isinstance(part, Real | slice | int | np.integer) for part in parts):
        raise ModelError("beside a traced index, the others must be whole numbers or slices")
    view = values[tuple(slice(None) if isinstance(part, Real) else part for part in parts)]
    kept = [part for part in parts if isinstance(part, Real | slice)]
    axes = [axis for axis, part in enumerate(kept) if isinstance(part, Real)]
    return np.moveaxis(view, axes, range(len(axes))), [part for part in kept if isinstance(part, Real)]


def _position(indices: list[Real], sizes: tuple[int, ...]) -> Any:
    """The place of an element when the axes are laid end to end."""
    if len(indices) == 1:
        return from_start(indices[0], sizes[0])
    position: Any = 0
    for index, size in zip(indices, sizes, strict=True):
        own = from_start(index, size)
        valid = (own >= 0) & (own < size) & (own == _core.floor(own))
        message = f"an index must be a whole number from 0 to {size - 1}"
        position = position * size + _core.checked(_core.select(valid, own, 0), valid, message, index)
    return position


def get_item(values: Any, key: Any) -> Any:
    if not _has_traced_part(key):
        return np.ndarray.__getitem__(values, plain(key)) if isinstance(values, Array) else values[key]
    found = _read(values, key)
    if not isinstance(found, np.ndarray):
        return found
    from shoal._sharing import link, numbered

    selection = found.view(Selection)
    selection.source = values, key
    is_table = isinstance(values, np.ndarray) and values.dtype != object  # It may be large, and holds only constants.
    for part in () if is_table else numbered([values]).values():
        link(found, part, selection)
    return selection


def _read(values: Any, key: Any) -> Any:
    if isinstance(values, list | tuple) and not all(isinstance(x, SCALARS) for x in objects_of(values).flat):
        raise ModelError(
            "a traced index can choose only among numbers, or rows of one length: "
            "write `[item.size for item in items][k]` for `items[k].size`"
        )
    view, indices = _split(objects_of(values) if is_traced(values) else np.asarray(values, dtype=float), key)
    sizes, shape = view.shape[: len(indices)], view.shape[len(indices) :]
    rows = view.reshape(np.prod(sizes), -1)
    if is_traced(rows):
        position = _position(indices, sizes)
        found = [_core.load(column, position) for column in rows.T]
    elif len(indices) == view.ndim == 2:
        return _core.look_up(table_of(view), *map(from_start, indices, sizes))
    else:
        position, table = _position(indices, sizes), table_of(rows)
        found = [_core.look_up(table, position, column) for column in range(rows.shape[1])]
    return objects_of(found).reshape(shape) if shape else found[0]


def is_traced_mask(key: Any, values: Any, value: Any) -> bool:
    """Whether an assignment is like `x[x < 0] = 0`."""
    is_mask = isinstance(key, Array) and key.shape == np.shape(values) and any(isinstance(x, Bool) for x in key.flat)
    return is_mask and isinstance(value, SCALARS)


def set_item(values: Any, key: Any, value: Any) -> None:
    if isinstance(values, np.ndarray) and values.dtype != object and is_traced([value, key]):
        raise ModelError(_ONLY_PLAIN)
    target = objects_of(values) if isinstance(values, Array) else values
    if is_traced_mask(key, values, value):
        target[...] = objects_of(np.where(key, value, values))
    elif not _has_traced_part(key):
        target[plain(key)] = value
    elif isinstance(value, Selection) and value.source and all(map(operator.is_, value.source, (values, key))):
        return  # As in `m[i] += x`, where the selection has passed the change on.
    elif isinstance(values, list) and not all(isinstance(item, SCALARS) for item in (*values, value)):
        raise ModelError("at a traced index, a list can be given only a number: make it an array, with np.array")
    else:
        _store(values, key, value)


def _store(values: Any, key: Any, value: Any) -> None:
    """Overwrites the elements at a traced index."""
    if isinstance(values, list | tuple):
        changed = objects_of(values)
        if changed.ndim > 2 or (changed.ndim == 2 and len(set(map(id, values))) < len(values)):
            raise ModelError("these nested lists cannot be changed at a traced index: make an array, with np.array")
        _store(changed, key, value)
        rows: Any = values if changed.ndim == 2 else [values]
        for row, numbers in zip(rows, np.atleast_2d(changed), strict=True):
            row[:] = numbers.tolist()
    else:
        if values.dtype != object:
            raise ModelError(_ONLY_PLAIN)
        target = objects_of(values)
        view, indices = _split(target, key)
        sizes, shape = view.shape[: len(indices)], view.shape[len(indices) :]
        position, given = _position(indices, sizes), np.broadcast_to(objects_of(value), shape).copy()
        for place in np.ndindex(shape):
            part = view[(..., *place)]
            part[...] = objects_of(_core.stored(part.ravel(), position, given[place])).reshape(sizes)


class Indexed:
    """Stands for a list, a tuple or an ordinary array in a subscript, so that the index may be traced."""

    __slots__ = ("values",)

    def __init__(self, values: Any) -> None:
        self.values = values

    def __getitem__(self, key: Any) -> Any:
        return self.values[key] if type(key) is int else get_item(self.values, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        set_item(self.values, key, value)

    def __delitem__(self, key: Any) -> None:
        del self.values[key]
