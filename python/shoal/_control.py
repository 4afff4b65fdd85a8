"""What rewritten code calls. Each function acts as Python does on plain values, and records that on traced ones."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np

from shoal import _core
from shoal._calls import attribute, callee
from shoal._carry import Carrier, PartlySet, Usage
from shoal._errors import ModelError, user_line
from shoal._indexing import Indexed
from shoal._jumps import RESULT
from shoal._loops import TracedLoop, TracedRange
from shoal._real import Bool, Real, truth
from shoal._sharing import Sharing, check, link_all, numbered
from shoal._structure import flatten, rebuild

__all__ = ["ModelError", "attribute", "callee", "check"]

Later = Callable[[], Any]
# After a break that only some particles take, each further pass of a plain loop is recorded under a condition. The rest
# of a longer range becomes one traced loop, and any other sequence that is longer than the limit is refused.
_SHORT_RANGE, _MOST_GUARDED_PASSES = 32, 10_000


def indexed(values: Any) -> Any:
    return Indexed(values) if type(values) in (list, tuple, range, np.ndarray) else values


def negation(x: Any) -> Any:
    return _core.logical_not(x) if isinstance(x, Real) else not x


def choose(test: Any, chosen: Later, other: Later, is_pure: bool) -> Any:
    """`chosen() if test else other()`."""
    if not isinstance(test, Real):
        return chosen() if test else other()
    if is_pure:
        values, first, second = (chosen(), other()), list[Any](), list[Any]()
        if values[0] is values[1]:
            return values[0]
        if flatten(values[0], first) == flatten(values[1], second):
            selected = rebuild(values[0], map(partial(_core.select, test), first, second))
            if parts := numbered([selected]):
                link_all([Sharing(numbered([value])) for value in values], parts)
            return selected
    else:
        value = unset = object()

        def then() -> None:
            nonlocal value
            value = chosen()

        def otherwise() -> None:
            nonlocal value
            value = other()

        run_if(test, then, otherwise, Usage(("value",), (), ("value",), ()))
        if locals().get("value", unset) is not unset:
            return value
    raise ModelError("where the condition is traced, both alternatives must be numbers, or arrays of the same shape")


def both(a: Any, later: Later, is_pure: bool) -> Any:
    """`a and later()`."""
    if isinstance(a, Bool) and is_pure:
        b = later()
        return _core.logical_and(a, b) if isinstance(b, Bool | bool) else _core.select(a, b, a)
    return choose(a, later, lambda: a, is_pure)


def either(a: Any, later: Later, is_pure: bool) -> Any:
    """`a or later()`."""
    if isinstance(a, Bool) and is_pure:
        b = later()
        return _core.logical_or(a, b) if isinstance(b, Bool | bool) else _core.select(a, a, b)
    return choose(a, lambda: a, later, is_pure)


def _is_in(x: Any, values: Any) -> Any:
    if isinstance(x, Real) or (type(values) in (list, tuple) and any(isinstance(value, Real) for value in values)):
        return reduce(_core.logical_or, [x == value for value in values], False)
    return x in values


def _is(a: Any, b: Any) -> Any:
    """A local that began as None, and that a traced branch set, is still None where the branch was not taken."""
    numbers: list[Any] = []
    if b is None and isinstance(a, Real | np.ndarray | tuple):
        flatten(a, numbers)
    may_be_none = numbers and isinstance(numbers[0], PartlySet) and numbers[0].name != RESULT
    return negation(numbers[0].is_set) if may_be_none else a is b


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": _is_in,
    "NotIn": lambda x, values: negation(_is_in(x, values)),
    "Is": _is,
    "IsNot": lambda a, b: negation(_is(a, b)),
}


def compare(left: Any, operators: tuple[str, ...], is_pure: bool, *operands: Later) -> Any:
    """A chain such as `a < b <= c`."""
    right = operands[0]()
    result = _COMPARISONS[operators[0]](left, right)
    if len(operators) == 1:
        return result
    return both(result, lambda: compare(right, operators[1:], is_pure, *operands[1:]), is_pure)


def raised(error: Any) -> Any:
    """Marks what a raise statement raises, so that a traced branch can tell it from a failure of the tracing."""
    error = error() if isinstance(error, type) else error
    error.shoal_line = user_line()
    return error


@contextmanager
def trying(caught: Later) -> Iterator[None]:
    """Surrounds the body of a try statement. `caught` gives the exceptions that it handles."""
    before = _core.recorded()
    yield
    if _core.recorded() != before and any(issubclass(kind, caught()) for kind in (ZeroDivisionError, OverflowError)):
        raise ModelError(
            "traced arithmetic gives infinity or NaN, and raises nothing for this try statement to catch: "
            "test the numbers with an if"
        )


def run_assert(test: Any, message: Later) -> None:
    if isinstance(test, Real):
        _core.require(test, message())
    elif not test:
        raise raised(AssertionError(message()))


def _nothing() -> None:
    pass


def run_if(test: Any, then: Later, otherwise: Later, usage: Any) -> None:
    if not isinstance(test, Real):
        (then if test else otherwise)()
        return
    condition, carrier = truth(test), Carrier((then, otherwise), Usage(*usage))
    _core.branch(condition, lambda: carrier.run_arm(then), lambda: carrier.run_arm(otherwise))
    carrier.finish()


def _run_unless(stopped: Any, body: Any, item: Any, usage: Any) -> None:
    """One pass of a loop that some particles have left."""
    condition = negation(stopped)
    carrier = Carrier((body, _nothing), Usage(*usage)._replace(needed_by_pass=()), _shoal_item=item)
    _core.branch(condition, lambda: carrier.run_arm(lambda: body(item)), lambda: carrier.run_arm(_nothing))
    carrier.finish()


def _record_until(enter: Any, carrier: Carrier, attempt: Later) -> None:
    _core.branch(enter, lambda: _core.repeat_until(lambda: carrier.run_pass(attempt)), _nothing)
    carrier.finish()


def _record_for(loop: TracedLoop, body: Any, stop: Later | None, usage: Any) -> None:
    if stop is None:
        carrier = Carrier((body,), Usage(*usage))
        loop.record(lambda item: carrier.run_pass(lambda: body(item)))
        carrier.finish()
    elif isinstance(loop, TracedRange):
        number = _core.new_slot(0)

        def attempt() -> Any:
            done = Real(_core.new_slot(number))
            body(loop.item(done))
            _core.overwrite(number, done + 1)
            return _core.logical_or(stop(), done + 1 >= loop.count)

        _record_until(_core.logical_and(negation(stop()), loop.count > 0), Carrier((body,), Usage(*usage)), attempt)
    else:
        # Every pass is entered, and tests the flag that the one before it left. So any may leave a name as it is.
        own = Usage(*usage)
        carrier = Carrier((body,), own._replace(needed_by_pass=own.needed))
        loop.record(lambda item: carrier.run_pass(lambda: _run_unless(stop(), body, item, usage)))
        carrier.finish()


def run_for(items: Any, body: Any, stop: Later | None, usage: Any) -> None:
    """`stop` reads the flag that a break sets, if the loop has one."""
    if isinstance(items, TracedLoop):
        return _record_for(items, body, stop, usage)
    guarded = 0
    for done, item in enumerate(items):
        stopped = stop and stop()
        if not isinstance(stopped, Real):
            body(item)
            if stop is not None and stop() is True:
                break
        elif isinstance(items, range) and len(items) - done > _SHORT_RANGE:
            return _record_for(TracedRange(item, items.stop, items.step), body, stop, usage)
        elif isinstance(items, itertools.count):
            step = next(items) - item
            return _record_for(TracedRange(item, item + step * math.inf, step), body, stop, usage)
        elif (guarded := guarded + 1) > _MOST_GUARDED_PASSES:
            raise ModelError("a long for loop has a break that only some particles take: write it as a while loop")
        else:
            _run_unless(stopped, body, item, usage)


def sum_over(function: Any, items: Any, keeps: Callable[[Any], Any], term: Callable[[Any], Any], is_pure: bool) -> Any:
    """`function(term(x) for x in items if keeps(x))`, where the function is named sum."""
    if function is not sum:
        return callee(function)(term(x) for x in items if keeps(x))
    total: Any = 0

    def add(x: Any) -> None:
        nonlocal total
        total = total + choose(keeps(x), lambda: term(x), lambda: 0, is_pure)

    run_for(items, add, None, Usage(("total",), (), ("total",), ("total",)))
    return total


def run_while(test: Later, body: Later, stop: Later | None, is_pure: bool, usage: Any) -> None:
    def goes_on() -> Any:
        return test() if stop is None else both(negation(stop()), test, is_pure)

    def attempt() -> Any:
        body()
        return negation(goes_on())

    while not isinstance(condition := goes_on(), Real):
        if not condition:
            return
        body()
    _record_until(truth(condition), Carrier((test, body), Usage(*usage)), attempt)
