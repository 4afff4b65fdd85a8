"""Makes a typed Python function of each command, from the table of options that also gives the command line's help.

write_commands.py EXTENSION MODULE.py
"""

import importlib.util
import keyword
import sys
import textwrap
from pathlib import Path
from typing import Any

HEAD = '''"""The commands. This file is generated from their tables of options."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from shoal._data import Table
from shoal._model import Model
from shoal._result import Result
from shoal._run import run_command
'''
ANNOTATIONS = {
    "bool": "bool",
    "int": "int | float",
    "float": "float",
    "numbers": "Sequence[float]",
    "lists": "Sequence[Sequence[str]]",
    "repeated": "str | Sequence[str]",
    "str": "str | float",
}
Option = dict[str, Any]


def keyword_of(option: Option) -> str:
    return f"{option['name']}{'_' if keyword.iskeyword(option['name']) else ''}"


def annotation_of(option: Option) -> str:
    if option["takes_table"]:
        return "Table | Result" if option["name"] == "from" else "Table"
    if option["choices"]:
        return f"Literal{option['choices']}"
    if option["placeholder"] == "FILE":
        return "str | PathLike[str]"
    if "=" in option["placeholder"]:
        return "Mapping[str, Any] | str"
    return "Any" if option["name"] == "start" else ANNOTATIONS[option["type"]]


def help_of(option: Option) -> str:
    text = option["help"]
    if option["takes_table"]:
        text += "; a data frame or a dict of arrays serves as a file does"
    default = option["default"].capitalize() if option["type"] == "bool" else option["default"]
    if default not in ("", "0"):
        text += f" (default {default})"
    return textwrap.fill(
        f"{keyword_of(option)}: {text.removesuffix('...')}.", 116, initial_indent=" " * 8, subsequent_indent=" " * 12
    )


def function_of(command: Any) -> str:
    options = command.options()
    listed = [f"{keyword_of(option)}: {annotation_of(option)} | None = None" for option in options]
    listed.insert(1 if options[0]["name"] == "data" else 0, "*")
    description = command.description.split("; `")[0]  # What follows is about the command line's standard input.
    return (
        f"\n\ndef {command.name}(\n    model: Model | type[Model],\n"
        + "".join(f"    {each},\n" for each in listed)
        + f') -> Result:\n    r"""{description}.\n\n    Args:\n        model: the model.\n'
        + "".join(f"{help_of(option)}\n" for option in options)
        + f'    """\n    return run_command("{command.name}", **locals())\n'
    )


def main(extension: Path, module: Path) -> None:
    spec = importlib.util.spec_from_file_location("_core", extension)
    assert spec is not None and spec.loader is not None
    core = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    functions = "".join(function_of(make()) for make in core.commands.values())
    module.write_text(f"{HEAD}\n__all__ = {list(core.commands)}\n{functions}", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
