"""The exceptions and warnings of shoal, and the line of the user's code that they name."""

import os
import re
import sys
import traceback
from collections.abc import Mapping
from functools import lru_cache
from types import FrameType
from typing import Any

LIBRARIES = sys.stdlib_module_names | {"shoal", "numpy", "scipy", "pandas", "polars", "xarray"}


class Error(RuntimeError):
    """A run failed. Every exception of shoal's is one."""


class InputError(Error, ValueError):
    """An option, an argument or the data is wrong."""


class ModelError(InputError):
    """A model breaks a rule of the language, or lacks what an algorithm needs. It is found before anything runs."""


class NeedsPlainValue(ModelError):
    """Python or a library wants the value of a traced number. The call that led there can say what to write instead."""


class ParticleError(Error):
    """A particle failed a check during a run. The message names the time, the particle and the model's line."""


class ShoalWarning(UserWarning):
    """A reason to distrust a result."""


def is_users(module_globals: Mapping[str, Any]) -> bool:
    """Whether a module may hold a model's code, which is all but shoal and the libraries beneath it."""
    return is_users_module(module_globals.get("__name__"))


@lru_cache(maxsize=1024)
def is_users_module(name: str | None) -> bool:
    return str(name).partition(".")[0] not in LIBRARIES


def user_frame() -> tuple[FrameType, int]:
    """The innermost frame of the user's code, and its level as the caller would give it to warnings.warn()."""
    frame, level = sys._getframe(1), 1
    while not is_users(frame.f_globals) and frame.f_back is not None:
        frame, level = frame.f_back, level + 1
    return frame, level


def user_line() -> tuple[str, int]:
    frame, _ = user_frame()
    return frame.f_code.co_filename, frame.f_lineno


def at_line(message: str, file: str, line: int) -> str:
    """The message, led by a line of the user's code, unless it names a line already."""
    return message if not line or re.search(r"(\.py|>):\d+", message) else f"{os.path.basename(file)}:{line}: {message}"


def with_line(message: str, error: BaseException) -> str:
    """The message, led by the user's line at which `error` arose."""
    places = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if is_users(frame.f_globals)]
    return at_line(message, places[-1][0].f_code.co_filename, places[-1][1]) if places else message
