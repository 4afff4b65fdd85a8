"""Makes the Python classes of the library's distributions from their C++ headers, so that each is described once.

write_distributions.py HEADER_FOLDER MODULE.py LIST.inl

Each constructor, and each static function that returns the class, becomes an entry in the list that the extension
compiles and a typed function in the module. The Doxygen comments become the docstrings.
"""

import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

# For each type of C++ parameter, the annotation of the Python one.
ANNOTATIONS = {
    "const Real&": "Number | Numbers",
    "const Vector&": "Numbers",
    "const Matrix&": "Numbers",
    "const std::optional<Real>&": "Number | None",
    "AnyDistribution": "Distribution",
    "std::size_t": "int",
    "double": "float",
    "Components<Distribution>": "Sequence[Distribution]",
    "Components<Multivariate>": "Sequence[Multivariate]",
}
# A distribution of one number takes an array for any of these.
BROADCAST = ("const Real&", "const std::optional<Real>&", "AnyDistribution")
COMMENT = r"((?:^ *///.*\n)*)"
HEAD = '''"""The library's distributions. This file is generated from their C++ headers."""

from collections.abc import Sequence

from shoal._laws import Distribution, Multivariate
from shoal._real import Number, Numbers
'''


@dataclass
class Parameter:
    type: str
    name: str
    default: str | None

    def in_python(self) -> str:
        default = f" = {self.default.replace('{}', 'None')}" if self.default else ""
        return f"{self.name}: {ANNOTATIONS[self.type]}{default}"


def parameters_of(text: str) -> list[Parameter]:
    found = [re.fullmatch(r"(.+?) (\w+)(?: = (.+))?", " ".join(part.split())) for part in text.split(",")]
    return [Parameter(*match.groups()) for match in found if match]


def docstring(comment: str, indent: str) -> str:
    text = re.sub(r"^ */// ?", "", comment, flags=re.MULTILINE)
    text = re.sub(r"\\ingroup.*\n", "", text).replace("\\throws", "Raises")
    text = text.replace("`{}`", "None").replace("{", "[").replace("}", "]").replace("::", ".")
    return textwrap.indent(f'r"""{text.strip()}\n"""', indent)


def bind(name: str, base: str, comment: str, public: str) -> tuple[str, list[str]]:
    """A class's Python source, and its entries in the C++ list."""
    source, entries = f"\n\nclass {name}({base}):\n{docstring(comment, ' ' * 4)}\n", []
    constructor = rf"{COMMENT}^  (?:explicit |static {name} )?((?<=static {name} )\w+|{name})\(([^)]*)\)"
    for remark, function, listed in re.findall(constructor, public, re.MULTILINE):
        parameters = parameters_of(listed)
        given = [each for each in parameters if each.type != "SourceLine"]
        signature, names = ", ".join(each.in_python() for each in given), ", ".join(each.name for each in given)
        key = name if function == name else f"{name}::{function}"
        declared = ", ".join(f"{each.type} {each.name}" for each in parameters)
        entries.append(f'add("{key}", +[]({declared}) {{ return {key}({", ".join(p.name for p in parameters)}); }});')
        if function == name:
            scalars = tuple(k for k, each in enumerate(given) if each.type in BROADCAST)
            source += f"\n    _scalar_arguments = {scalars}\n" if base == "Distribution" else ""
            head, body = f"def __init__(self, {signature}) -> None:", f'self._describe("{key}", {names})'
        else:
            head = f'@classmethod\n    def {function}(cls, {signature}) -> "{name}":'
            body = f'return cls.__new__(cls)._describe("{key}", {names})'
        source += f"\n    {head}\n{docstring(remark, ' ' * 8)}\n        {body}\n"
    if not entries:
        raise SystemExit(f"no constructor of {name} was found")
    return source, entries


def main(folder: Path, module: Path, listing: Path) -> None:
    pattern = rf"{COMMENT}^class (\w+) : public (Distribution|Multivariate) \{{\n((?s:.*?))^(?: private:|\}};)"
    headers = "\n".join(header.read_text(encoding="utf-8") for header in sorted(folder.glob("*.hpp")))
    classes = {
        name: bind(name, base, comment, public)
        for comment, name, base, public in re.findall(pattern, headers, re.MULTILINE)
    }
    sources = "".join(source for source, _ in classes.values())
    module.write_text(f"{HEAD}\n__all__ = {sorted(classes)}\n{sources}", encoding="utf-8")
    listing.write_text("".join(f"{entry}\n" for _, entries in classes.values() for entry in entries))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
