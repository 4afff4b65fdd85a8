"""Sequential Monte Carlo on the CPU and on GPUs, for models written in Python.

Derive a class from Model, and pass it with its data to a command such as filter() or pmmh().
"""

import shoal._libraries  # noqa: F401

# isort: split
from shoal import _core, commands, distributions
from shoal._array import Array, array
from shoal._declarations import Correlations, Counter, Derived, Input, Observed, Parameter, Reset, State
from shoal._devices import Device, devices
from shoal._errors import Error, InputError, ModelError, ParticleError, ShoalWarning
from shoal._laws import Distribution, Multivariate, Support
from shoal._loops import repeat, substeps
from shoal._model import Model
from shoal._numerics import (
    correlation_cholesky,
    correlation_matrix,
    detached,
    dormand_prince,
    erf,
    erfc,
    euler_maruyama,
    inv_logit,
    lgamma,
    log1p_exp,
    log_sum_exp,
    logit,
    periodic_spline_basis,
    rk4,
    rosenbrock,
    solve_lower,
    solve_upper,
    standard_normal,
    standard_uniform,
    substep_count,
    tgamma,
    value_and_gradient,
    value_and_jacobian,
)
from shoal._online import OnlineFilter
from shoal._real import Bool, Real
from shoal._result import Group, Result, load
from shoal._statements import draw, factor, log_cdf, log_density, log_marginal_density, log_survival, previous, require
from shoal._variables import count_present, missing
from shoal.commands import *
from shoal.distributions import *

__version__: str = _core.version

__all__ = [
    "Array", "Bool", "Correlations", "Counter", "Derived", "Device", "Distribution", "Error", "Group", "Input",
    "InputError", "Model", "ModelError", "Multivariate", "Observed", "OnlineFilter", "Parameter", "ParticleError",
    "Real", "Reset", "Result", "ShoalWarning", "State", "Support", "array", "correlation_cholesky",
    "correlation_matrix", "count_present", "detached", "devices", "dormand_prince", "draw", "erf", "erfc",
    "euler_maruyama", "factor", "inv_logit", "lgamma", "load", "log1p_exp", "log_cdf", "log_density",
    "log_marginal_density", "log_sum_exp", "log_survival", "logit", "missing", "periodic_spline_basis", "previous",
    "repeat", "require", "rk4", "rosenbrock", "solve_lower", "solve_upper", "standard_normal", "standard_uniform",
    "substep_count", "substeps", "tgamma", "value_and_gradient", "value_and_jacobian",
]  # fmt: skip
__all__ += commands.__all__
__all__ += distributions.__all__
