"""Dates and durations, which the library counts in days. Day 0 is 1970-01-01, in UTC."""

import datetime
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from shoal._errors import ModelError

DATES = (datetime.date, np.datetime64)
DURATIONS = (datetime.timedelta, np.timedelta64)
TIMES = (*DATES, *DURATIONS)


class _Listener(threading.local):
    note: Callable[[], None] | None = None


_listener = _Listener()


@contextmanager
def noting_dates(note: Callable[[], None]) -> Iterator[None]:
    """Calls `note` whenever traced code uses a date, which would mean nothing if the rows' times were not dates."""
    outer, _listener.note = _listener.note, note
    try:
        yield
    finally:
        _listener.note = outer


def moment_of(date: Any) -> Any:
    """A date, or its text, as numpy's."""
    if isinstance(date, datetime.datetime) and date.tzinfo is not None:
        date = date.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.array(date, dtype="datetime64[us]")


def days_in(value: Any) -> Any:
    """The length of a duration, or the day number of a date. It takes numpy's arrays of either too."""
    if isinstance(value, DURATIONS) or np.asarray(value).dtype.kind == "m":
        return np.asarray(value, dtype="timedelta64[us]") / np.timedelta64(1, "D")
    if _listener.note is not None:
        _listener.note()
    return (moment_of(value) - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def in_days(operand: Any) -> Any:
    """Dates and durations as numbers, and anything else as it is."""
    is_time = isinstance(operand, TIMES) or (type(operand) is np.ndarray and operand.dtype.kind in "mM")
    return days_in(operand) if is_time else operand


def is_date(time: Any) -> bool:
    return isinstance(time, (str, *DATES))


def time_of(time: Any) -> float:
    """A model's starting time, which is a number, a date or a date's text."""
    try:
        return float(days_in(time) if is_date(time) else time)
    except (TypeError, ValueError):
        raise ModelError(f"a model starts at a number, or at a date such as '2020-02-29', not at {time!r}") from None
