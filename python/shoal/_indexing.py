"""Reading and writing arrays and lists at an index that may be traced."""

from functools import lru_cache
from typing import Any

import numpy as np

from shoal import _core
from shoal._array import Array, is_traced, objects_of, plain
from shoal._errors import ModelError
from shoal._real import SCALARS, Bool, Index, Real


class Selection(Array):
    """The part of an array at a traced index. It is a copy where numpy's would be a view, so it passes changes on."""

    source: tuple[Any, Any] | None = None  # The array and the index. An array that is made from this one has none.

    def __setitem__(self, key: Any, value: Any) -> None:
        set_item(self, key, value)
        if self.source is not None:
            part = get_item(*self.source)
            set_item(part, key, value)
            set_item(*self.source, part)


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
    if not shape:
        return found[0]
    selection = objects_of(found).reshape(shape).view(Selection)
    selection.source = values, key
    return selection


def is_traced_mask(key: Any, values: Any, value: Any) -> bool:
    """Whether an assignment is like `x[x < 0] = 0`."""
    is_mask = isinstance(key, Array) and key.shape == np.shape(values) and any(isinstance(x, Bool) for x in key.flat)
    return is_mask and isinstance(value, SCALARS)


def set_item(values: Any, key: Any, value: Any) -> None:
    if isinstance(values, np.ndarray) and values.dtype != object and is_traced([value, key]):
        raise ModelError("this array holds only plain numbers: make it with shoal.array, or with np.array of floats")
    if isinstance(values, Array) and not values.flags.writeable:
        raise ModelError(
            "this array cannot be changed in place, since a traced branch or loop left it sharing its elements with "
            "another for only some particles: use .copy() where one is assigned to the other"
        )
    target = objects_of(values) if isinstance(values, Array) else values
    if is_traced_mask(key, values, value):
        target[...] = objects_of(np.where(key, value, values))
    elif not _has_traced_part(key):
        target[plain(key)] = value
    elif isinstance(values, list):
        changed = objects_of(values)
        set_item(changed, key, value)
        for k, item in enumerate(changed):
            if changed.ndim == 1:
                values[k] = item
            else:
                values[k][:] = item.tolist()
    else:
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
