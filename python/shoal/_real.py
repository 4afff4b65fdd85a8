"""Real and Bool, the numbers and conditions of traced code, with the arithmetic of Python's floats."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import numpy as np

from shoal import _core
from shoal._dates import TIMES, in_days
from shoal._errors import NeedsPlainValue

NOT_REWRITTEN = (
    "shoal rewrites the if, while and for statements of functions whose source it can read. It cannot do so in a "
    "comprehension, a generator, a match, a special method such as __init__, a library's function, a file that changed "
    "after it was imported, or code that is in no file or notebook"
)


def _operators(function: Callable[[Any, Any], Any]) -> tuple[Callable[["Real", Any], Any], ...]:
    """A binary operator and its reflection. With an array they leave the work to numpy, which calls back."""

    def forward(self: "Real", other: Any) -> Any:
        return function(self, in_days(other)) if isinstance(other, _OPERANDS) else NotImplemented

    def reflected(self: "Real", other: Any) -> Any:
        return function(in_days(other), self) if isinstance(other, _OPERANDS) else NotImplemented

    return forward, reflected


def remainder(a: Any, b: Any) -> Any:
    """Python's %, whose result has the sign of `b`."""
    rest = _core.fmod(a, b)
    if isinstance(b, Real):
        return _core.select((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)
    return _core.select(rest < 0 if b > 0 else rest > 0, rest + b, rest)


def floor_divide(a: Any, b: Any) -> Any:
    return _core.round_half_away((a - remainder(a, b)) / b)


def power(a: Any, b: Any) -> Any:
    return _core.square(a) if not isinstance(b, Real) and b == 2 else _core.pow(a, b)


def rounded(x: Any, digits: int | None = None) -> Any:
    """Python's and numpy's rounding, which takes halves to the even neighbour."""
    if digits:
        return rounded(x * 10.0**digits) / 10.0**digits
    is_half = abs(x - _core.trunc(x)) == 0.5
    return _core.select(is_half, 2 * _core.round_half_away(x / 2), _core.round_half_away(x))


def truth(x: Any) -> Any:
    """A Bool for a traced value, and a bool for any other."""
    if isinstance(x, Real):
        return x if isinstance(x, Bool) else x != 0
    return bool(x)


def _bitwise(logical: Callable[..., Any]) -> Callable[..., Any]:
    """Makes &, |, ^ or ~, which act on conditions. A condition that was carried through a loop is a Real of 0 or 1."""

    def condition(x: Any) -> Any:
        if isinstance(x, Bool | bool):
            return x
        return _core.checked(x, _core.logical_or(x == 0, x == 1), "an operand of &, |, ^ or ~ must be a condition", x)

    return lambda *operands: logical(*map(condition, operands))


def logical_xor(a: Any, b: Any) -> Any:
    return _core.not_equal(truth(a), truth(b))


bitwise_and, bitwise_or = _bitwise(_core.logical_and), _bitwise(_core.logical_or)
bitwise_xor, invert = _bitwise(logical_xor), _bitwise(_core.logical_not)


class Real:
    """A number that may differ between particles. It computes nothing: each use is recorded for the device to run.

    Like a float, it never changes. Python's operators and numpy's functions work on it.
    """

    __slots__ = ("_slot",)

    def __init__(self, slot: Any) -> None:
        self._slot = slot

    def slot(self) -> Any:
        """Its place on the tape."""
        return self._slot

    __add__, __radd__ = _operators(_core.add)
    __sub__, __rsub__ = _operators(_core.subtract)
    __mul__, __rmul__ = _operators(_core.multiply)
    __truediv__, __rtruediv__ = _operators(_core.divide)
    __floordiv__, __rfloordiv__ = _operators(floor_divide)
    __mod__, __rmod__ = _operators(remainder)
    __divmod__, __rdivmod__ = _operators(lambda a, b: (floor_divide(a, b), remainder(a, b)))
    __pow__, __rpow__ = _operators(power)
    __and__, __rand__ = _operators(bitwise_and)
    __or__, __ror__ = _operators(bitwise_or)
    __xor__, __rxor__ = _operators(bitwise_xor)
    __lt__, __gt__ = _operators(_core.less)
    __le__, __ge__ = _operators(_core.less_equal)

    def __eq__(self, other: object) -> Any:
        return _core.equal(self, in_days(other)) if isinstance(other, (*_OPERANDS, str)) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return _core.not_equal(self, in_days(other)) if isinstance(other, (*_OPERANDS, str)) else NotImplemented

    def __neg__(self) -> Any:
        return _core.negative(self)

    def __pos__(self) -> Any:
        return Real(self.slot())

    def __abs__(self) -> Any:
        return _core.absolute(self)

    def __invert__(self) -> Any:
        return invert(self)

    def __round__(self, digits: int | None = None) -> Any:
        return rounded(self, digits)

    def __floor__(self) -> Any:
        return _core.floor(self)

    def __ceil__(self) -> Any:
        return _core.ceil(self)

    def __trunc__(self) -> Any:
        return _core.trunc(self)

    def __copy__(self) -> "Real":
        return self

    def __deepcopy__(self, memo: object) -> "Real":
        return self

    def __repr__(self) -> str:
        return "<a traced value>"

    def __format__(self, specification: str) -> str:
        return repr(self)

    def __bool__(self) -> NoReturn:
        raise NeedsPlainValue(
            f"Python tests a condition that differs between particles. {NOT_REWRITTEN}: "
            "write an if or a while in a function in a file, or use np.where, np.minimum or np.maximum"
        )

    def __float__(self) -> NoReturn:
        raise NeedsPlainValue(
            "a traced value is used as a plain float, but it has a value only on the device: use numpy's functions, "
            "such as np.exp for math.exp, and make an array that is to hold it with np.zeros or shoal.array"
        )

    def __index__(self) -> NoReturn:
        raise NeedsPlainValue(
            f"a traced value is used as a plain int, such as a size, a slice's bound or a count. {NOT_REWRITTEN}: "
            "write `for i in range(count)` in a function in a file, and index a shoal.array with one value"
        )

    def __hash__(self) -> NoReturn:
        raise NeedsPlainValue("a traced value cannot be a key of a dict or a set: index a list or an array with it")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        from shoal._ufuncs import apply_ufunc

        return apply_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: object, arguments: Any, options: Any) -> Any:
        from shoal._functions import apply_function

        return apply_function(function, arguments, options)

    # The methods of numpy's scalars.
    def clip(self, min: Any = None, max: Any = None) -> Any:
        return np.clip(self, min, max)  # type: ignore[call-overload]

    def astype(self, kind: Any) -> Any:
        letter = np.dtype(kind).kind
        return truth(self) if letter == "b" else _core.trunc(self) if letter in "iu" else +self

    round = __round__
    item = sum = copy = __pos__


# On a plain array of objects, a function such as np.exp calls each element's method of the same name.
for _name, _ufunc in vars(np).items():
    if isinstance(_ufunc, np.ufunc):
        setattr(Real, _name, lambda self, *others, ufunc=_ufunc: ufunc(self, *others))


class Bool(Real):
    """A condition that may differ between particles. In arithmetic it is 0 or 1."""

    __slots__ = ()


class Index(Real):
    """A loop's counter, which is known not to be negative."""

    __slots__ = ()


PLAIN_SCALARS = (float, int, np.floating, np.integer, np.bool_)
SCALARS = (Real, *PLAIN_SCALARS)
_OPERANDS = (*SCALARS, *TIMES)

Number: TypeAlias = Real | float
Numbers: TypeAlias = Any  # A sequence or an array of numbers, any of which may be traced.
