"""Checks that each layer includes only the layers that it may use: check_includes.py LAYER=USED,USED...

The arguments come from the shoal_add_layer() calls of src/CMakeLists.txt, in their order.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'^#\s*include (?:<shoal/([^>]+)>|"([^"]+)")', re.MULTILINE)
# The `shoal` program is built on the whole library, and these headers gather the public ones.
ABOVE_THE_LAYERS = ("cli/tool/", "shoal.hpp", "opencl.hpp")


def layer_of(path: str, layers: list[str]) -> str | None:
    """The deepest layer whose folder holds a path."""
    return max((layer for layer in layers if path.startswith(layer + "/")), key=len, default=None)


def faults_in(file: Path, name: str, uses: dict[str, list[str]]) -> list[str]:
    own = layer_of(name, list(uses))
    if own is None:
        return [f"{name} is in no layer"]
    faults = []
    for public, private in INCLUDE.findall(file.read_text()):
        if private and not (ROOT / "src" / private).exists():
            if ".." in private:
                faults.append(f"{name} includes {private}: give the path from src/")
            continue  # a generated file, or a neighbour
        if private and file.is_relative_to(ROOT / "include"):
            faults.append(f"the public header {name} includes the private header {private}")
        if layer_of(public or private, list(uses)) not in [own, *uses[own]]:
            faults.append(f"{name} includes {public or private}, which {own} may not use")
    return faults


def main() -> int:
    uses = {layer: used.split(",") if used else [] for layer, used in (word.split("=") for word in sys.argv[1:])}
    order = list(uses)
    faults = [
        f"{layer} uses {used}, which does not come before it"
        for place, layer in enumerate(order)
        for used in uses[layer]
        if used not in order[:place]
    ]
    for folder in (ROOT / "include/shoal", ROOT / "src"):
        for file in sorted(folder.rglob("*")):
            name = str(file.relative_to(folder))
            if file.suffix in (".cpp", ".hpp", ".inl") and not name.startswith(ABOVE_THE_LAYERS):
                faults += faults_in(file, name, uses)
    print("\n".join(faults) or f"{len(uses)} layers include only what they may")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
