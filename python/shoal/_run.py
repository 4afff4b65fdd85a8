"""Gives a command its options, runs it, and shows its progress and warnings."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from shoal import _core
from shoal._data import data_of, text_of
from shoal._errors import InputError, ShoalWarning, user_frame
from shoal._model import Model
from shoal._result import Result

_tables: dict[str, dict[str, dict[str, Any]]] = {}  # Each command's options by name, which are slow to list.


class Console:
    """Where a run's progress and warnings go."""

    def __init__(self) -> None:
        self.is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        self.redraws = self.is_notebook or (sys.stderr is not None and sys.stderr.isatty())
        self.warnings: list[str] = []

    def write(self, text: bytes) -> None:
        # A notebook does not know the code that clears the rest of a line.
        if self.is_notebook:
            text = text.replace(b"\r\033[K", b"\r" + b" " * 80 + b"\r").replace(b"\033[K", b" " * 8)
        print(text.decode(errors="replace"), end="", file=sys.stderr, flush=True)

    def warn(self, text: bytes) -> None:
        self.warnings.append(text.decode(errors="replace"))
        warnings.warn(self.warnings[-1], ShoalWarning, stacklevel=user_frame()[1])


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0


def named_values(values: Any) -> Iterator[tuple[str, Any]]:
    """The items of a mapping, where an array or a dict of labels stands for each of its elements."""
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from ((f"{name}[{label}]", x) for label, x in value.items())
        elif _is_sequence(value):
            yield from ((f"{name}[{','.join(map(str, place))}]", x) for place, x in np.ndenumerate(np.asarray(value)))
        else:
            yield name, value


def _texts(option: dict[str, Any], value: Any) -> list[str]:
    """An option's value as it would be typed, with an item for each repetition."""
    if isinstance(value, Mapping) or (hasattr(value, "items") and "=" in option["placeholder"]):
        if ":" in option["placeholder"]:
            return [f"{name}={':'.join(map(text_of, x)) if _is_sequence(x) else x}" for name, x in value.items()]
        return [f"{name}={text_of(x)}" for name, x in named_values(value)]
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if not _is_sequence(value):
        return [str(value).lower() if isinstance(value, bool) else text_of(value)]
    if option["type"] == "numbers":
        return [",".join(map(text_of, value)) or "none"]
    return [",".join(item) if _is_sequence(item) else text_of(item) for item in value]


def give_options(command: Any, options: dict[str, Any]) -> None:
    if command.name not in _tables:
        _tables[command.name] = {option["name"]: option for option in command.options()}
    for keyword, value in options.items():
        if value is None:
            continue
        name = keyword.removesuffix("_")
        if (option := _tables[command.name].get(name)) is None:
            raise TypeError(f"{command.name}() has no option '{keyword}'")
        if name == "data" and isinstance(value, str) and value == "-":
            raise InputError("rows that arrive one at a time go to an OnlineFilter")
        if name == "from" and isinstance(value, Result):
            command.set_fit(value._dataset)
        elif option["takes_table"] and not isinstance(value, str | os.PathLike):
            command.set_table(name, data_of(value))
        else:
            command.set(name, _texts(option, value))


def instance_of(model: Any) -> Model:
    if isinstance(model, type) and issubclass(model, Model):
        return model()
    if not isinstance(model, Model):
        raise TypeError(f"the first argument is a shoal.Model, but this is a {type(model).__name__}")
    return model


def run_command(name: str, /, model: Any, **options: Any) -> Result:
    command, console = _core.commands[name](), Console()
    give_options(command, options)
    text = command.run(instance_of(model), console)
    return Result(command.summary() | {"warnings": console.warnings}, text, command.dataset())
