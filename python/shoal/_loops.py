"""What a for statement can loop over on the device: a traced range, repeat() and substeps()."""

from collections.abc import Callable, Iterator
from typing import Any, overload

from shoal import _core
from shoal._errors import ModelError
from shoal._real import NOT_REWRITTEN, Index, Number, Real


class TracedLoop:
    """A loop whose body is recorded once for all of its passes."""

    def record(self, body: Callable[[Any], None]) -> None:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Any]:
        raise ModelError(
            f"this loop must be a for statement of its own, or it would lose its locals. {NOT_REWRITTEN}: "
            "write the statement in a function in a file"
        )


class TracedRange(TracedLoop):
    def __init__(self, *bounds: Any) -> None:
        self._start, stop, self._step = {1: (0, *bounds, 1), 2: (*bounds, 1), 3: bounds}[len(bounds)]
        span = stop if len(bounds) == 1 else stop - self._start
        if len(bounds) == 3:
            span = _core.ceil(span / self._step)
        self.count = _core.maximum(span, 0)

    def item(self, number: Real) -> Any:
        """The value in the pass with this number, counted from 0."""
        start, step = self._start, self._step
        if isinstance(start, Real) or isinstance(step, Real) or start < 0 or step < 0:
            return start + step * number
        return Index((number if (start, step) == (0, 1) else start + step * number).slot())

    def record(self, body: Callable[[Any], None]) -> None:
        _core.repeat(self.count, lambda number: body(self.item(number)))


class Mapped(TracedRange):
    """A traced range inside enumerate() or reversed(). `item` gives the value for the number of a pass."""

    def __init__(self, count: Real, item: Callable[[Real], Any]) -> None:
        self.count, self._item = count, item

    def item(self, number: Real) -> Any:
        return self._item(number)


class Substeps(TracedLoop):
    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def record(self, body: Callable[[Any], None]) -> None:
        if len(self._arguments) == 2:
            _core.substeps(*self._arguments, body)
        else:
            _core.timed_substeps(*self._arguments, lambda t, h: body((t, h)))


def repeat(count: Number) -> TracedLoop:
    """As `range(count)`, but the body is recorded once even if the count is a plain int. Use it for long loops."""
    return TracedRange(count)


@overload
def substeps(gap: Number, longest: float, /) -> TracedLoop: ...
@overload
def substeps(start: Number, gap: Number, longest: float, /) -> TracedLoop: ...
def substeps(*arguments: Any) -> TracedLoop:
    """Cuts a gap into the fewest equal steps of at most `longest`.

    `for h in substeps(gap, longest)` gives their length, and `for t, h in substeps(start, gap, longest)` also the time
    at which each starts. An Input that the body reads is interpolated to that time.
    """
    if len(arguments) not in (2, 3) or not isinstance(arguments[-1], int | float):
        raise ModelError("write `for h in substeps(gap, longest)`, where `longest` is a plain number")
    return Substeps(*arguments)
