"""Array, the numpy array whose elements may be traced."""

from typing import Any

import numpy as np

from shoal._real import Numbers, Real


class Array(np.ndarray[Any, np.dtype[np.object_]]):
    """A numpy array of numbers, any of which may be traced. Its shape is fixed while tracing; its index need not be."""

    __array_ufunc__ = Real.__array_ufunc__
    __array_function__ = Real.__array_function__  # type: ignore[assignment]

    def __getitem__(self, key: Any) -> Any:
        from shoal._indexing import get_item

        return super().__getitem__(key) if type(key) is int else get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        from shoal._indexing import set_item

        set_item(self, key, value)

    def astype(self, dtype: Any, *others: Any, **options: Any) -> Any:
        if not is_traced(self):
            return wrapped(objects_of(self).astype(dtype, *others, **options), floats=True)
        kind = np.dtype(dtype).kind
        return self != 0 if kind == "b" else np.trunc(self) if kind in "iu" else self.copy()


def objects_of(values: Any) -> np.ndarray[Any, Any]:
    """A plain array of objects, on which numpy calls none of shoal's hooks. It shares an Array's elements."""
    return np.asarray(values, dtype=object)


def array(values: Numbers) -> Array:
    """A copy of `values` that can hold traced numbers, and take a traced index."""
    return np.array(values, dtype=object).view(Array)


def is_traced(value: Any) -> bool:
    """Whether a number, or anything in an array or a nest of lists, is traced."""
    if isinstance(value, Real):
        return True
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(isinstance(element, Real) for element in objects_of(value).flat)
    if isinstance(value, list | tuple):
        return any(map(is_traced, value))
    return getattr(type(value), "always_traced", False)


def plain(value: Any) -> Any:
    """The ordinary array for an Array with no traced element, also within lists. Anything else is left as it is."""
    if isinstance(value, Array):
        return np.array(value.tolist()).reshape(value.shape)
    return type(value)(map(plain, value)) if type(value) in (list, tuple) else value


def wrapped(result: Any, floats: bool = False) -> Any:
    """What numpy gave, with an array of objects as an Array; and with `floats`, an array of doubles too."""
    if type(result) in (list, tuple):
        return type(result)(wrapped(item, floats) for item in result)
    if not isinstance(result, np.ndarray) or not (result.dtype == object or (floats and result.dtype == float)):
        return result
    if result.ndim == 0:
        return result.item()
    return result if isinstance(result, Array) else objects_of(result).view(Array)
