"""The distributions of scipy.stats, and functions of scipy.special that are not ufuncs, over traced values.

scipy need not be installed: its objects are recognised by their names.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from shoal import distributions as laws
from shoal._array import array, is_traced
from shoal._errors import ModelError
from shoal._laws import Distribution
from shoal._statements import draw, log_cdf, log_density, log_survival

# Each takes scipy's arguments. One with no `loc` has it at 0 here.
_FAMILIES: dict[str, Callable[..., Distribution]] = {
    "norm": lambda loc=0, scale=1: laws.Normal(loc, scale),
    "t": lambda df, loc=0, scale=1: laws.StudentT(df, loc, scale),
    "cauchy": lambda loc=0, scale=1: laws.Cauchy(loc, scale),
    "laplace": lambda loc=0, scale=1: laws.Laplace(loc, scale),
    "logistic": lambda loc=0, scale=1: laws.Logistic(loc, scale),
    "uniform": lambda loc=0, scale=1: laws.Uniform(loc, loc + scale),
    "truncnorm": lambda a, b, loc=0, scale=1: laws.TruncatedNormal(loc, scale, loc + a * scale, loc + b * scale),
    "halfnorm": lambda loc=0, scale=1: laws.TruncatedNormal(loc, scale, loc, np.inf),
    "expon": lambda scale=1: laws.Exponential(1 / scale),
    "gamma": lambda a, scale=1: laws.Gamma(a, scale),
    "invgamma": lambda a, scale=1: laws.InverseGamma(a, scale),
    "lognorm": lambda s, scale=1: laws.LogNormal(np.log(scale), s),
    "weibull_min": lambda c, scale=1: laws.Weibull(c, scale),
    "beta": lambda a, b: laws.Beta(a, b),
    "bernoulli": lambda p: laws.Bernoulli(p),
    "binom": lambda n, p: laws.Binomial(n, p),
    "betabinom": lambda n, a, b: laws.BetaBinomial(n, a, b),
    "poisson": lambda mu: laws.Poisson(mu),
    "nbinom": lambda n, p: laws.NegativeBinomial(n * (1 - p) / p, n),
}
_LOGARITHMS = {"logpdf": log_density, "logpmf": log_density, "logcdf": log_cdf, "logsf": log_survival}


def _is_family(value: Any) -> bool:
    return type(value).__module__.startswith("scipy.stats") and hasattr(value, "shapes")


def is_frozen(value: Any) -> bool:
    """Whether it is like `scipy.stats.norm(0, 1)`."""
    return type(value).__module__.startswith("scipy.stats") and _is_family(getattr(value, "dist", None))


def _law(family: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Distribution:
    if (make := _FAMILIES.get(family.name)) is None:
        raise ModelError(f"scipy.stats.{family.name} cannot be traced: use one of shoal's distributions, or define one")
    names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = dict(zip(names, arguments, strict=False)) | options
    for name, neutral in (("loc", 0), ("scale", 1)):
        if name in given and name not in inspect.signature(make).parameters:
            if is_traced(value := given.pop(name)) or np.any(np.not_equal(value, neutral)):
                raise ModelError(f"scipy.stats.{family.name} can be traced only with {name}={neutral}")
    return make(**{name: array(x) if isinstance(x, list | tuple) else x for name, x in given.items()})


def law_of(frozen: Any) -> Distribution:
    return _law(frozen.dist, frozen.args, frozen.kwds)


def _call_distribution(method: Any, *arguments: Any, **options: Any) -> Any:
    """A method of a family, such as `norm.logpdf(x, 0, 1)`, or of a frozen one. Inside a model, rvs() is draw()."""
    owner, name = method.__self__, method.__name__
    frozen = (owner.args, owner.kwds) if is_frozen(owner) else None
    if name != "rvs" and not is_traced(
        [arguments, *options.values(), *([frozen[0], *frozen[1].values()] if frozen else [])]
    ):
        return method(*arguments, **options)
    family = owner.dist if frozen else owner
    if name == "rvs":
        if options.pop("random_state", None) is not None:
            raise ModelError("rvs() takes no random_state in a model, where it is a draw(): give the command a seed")
        size = options.pop("size", arguments[0] if frozen and arguments else None)
        return draw(_law(family, *(frozen or (arguments, options))), size=() if size is None else size)
    if (function := _LOGARITHMS.get(name) or _LOGARITHMS.get(f"log{name}")) is None:
        raise ModelError(f"{name}() of scipy.stats cannot be traced: only densities, cdf, sf and rvs can be")
    x = arguments[0] if arguments else options.pop("x" if "x" in options else "k")
    logarithm = function(_law(family, *(frozen or (arguments[1:], options))), x)
    return logarithm if name in _LOGARITHMS else np.exp(logarithm)


def _logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: Any = False) -> Any:
    terms: Any = array(a) if b is None else array(a) + np.log(array(b))
    return np.logaddexp.reduce(terms, axis=axis, keepdims=keepdims)


def _log_softmax(x: Any, axis: Any = None) -> Any:
    return array(x) - _logsumexp(x, axis, keepdims=True)


SPECIAL: dict[str, Callable[..., Any]] = {
    "logsumexp": _logsumexp,
    "log_softmax": _log_softmax,
    "softmax": lambda x, axis=None: np.exp(_log_softmax(x, axis)),
}


def traced_form(function: Any) -> Callable[..., Any] | None:
    """What stands in for a method of one of scipy's distributions."""
    owner = getattr(function, "__self__", None)
    if not (_is_family(owner) or is_frozen(owner)):
        return None
    return lambda *arguments, **options: _call_distribution(function, *arguments, **options)
