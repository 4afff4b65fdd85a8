"""Reads from the source which paths, such as `patch.counts[k]`, some statements assign to or pass to functions."""

import ast
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from shoal._scopes import bound_names, in_scope

# A name, and then steps. A step is an attribute's name, a tuple of one key, or None for any key.
Path: TypeAlias = tuple[Any, ...]
_OF_MEMBERS = {"enumerate", "zip", "reversed", "sorted", "list", "tuple"}
_MOST_STEPS, _MOST_ALIASES = 6, 16


class Effects(NamedTuple):
    """What some statements do to objects. It is made of constants, so that rewritten code can hold it."""

    stores: tuple[tuple[Path, bool], ...]  # Each target, and whether it is that of an operator such as +=.
    calls: tuple[tuple[Path, tuple[tuple[int | str, Path], ...]], ...]  # Each function, and its arguments by place.


class _Paths:
    def __init__(self) -> None:
        self._aliases: dict[str, list[Path]] = {}

    def of(self, node: ast.expr) -> list[Path]:
        """The paths to the objects that an expression may give."""
        if isinstance(node, ast.Name):
            return [(node.id,), *self._aliases.get(node.id, ())]
        if isinstance(node, ast.Attribute):
            return [(*path, node.attr) for path in self.of(node.value)]
        if isinstance(node, ast.Subscript):
            is_label = isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str)
            return [(*path, (ast.literal_eval(node.slice),) if is_label else None) for path in self.of(node.value)]
        return self.of(node.body) + self.of(node.orelse) if isinstance(node, ast.IfExp) else []

    def of_members(self, node: ast.expr) -> list[Path]:
        if isinstance(node, ast.Tuple | ast.List):
            return [path for item in node.elts for path in self.of(item)]
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _OF_MEMBERS:
            return [path for argument in node.args for path in self.of_members(argument)]
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            return self.of_members(node.func.value) if node.func.attr in ("values", "items") else []
        return [(*path, None) for path in self.of(node)]

    def bind(self, target: ast.expr, paths: list[Path]) -> None:
        for name in bound_names([target]):
            known = [*self._aliases.get(name, ()), *(path for path in paths if len(path) <= _MOST_STEPS)]
            self._aliases[name] = list(dict.fromkeys(known))[:_MOST_ALIASES]


def effects_of(nodes: Iterable[ast.AST]) -> Effects:
    paths, stores, calls = _Paths(), list[Any](), list[Any]()
    augmented: set[ast.AST] = set()
    for node in in_scope(nodes):
        if isinstance(node, ast.For):
            paths.bind(node.target, paths.of_members(node.iter))
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                paths.bind(
                    target, paths.of(node.value) if isinstance(target, ast.Name) else paths.of_members(node.value)
                )
        elif isinstance(node, ast.AugAssign):
            augmented.add(node.target)
            stores += [(path, True) for path in paths.of(node.target)]
        elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            stores += [(path, False) for path in paths.of(node) if node not in augmented]
        elif isinstance(node, ast.Call):
            given = [*enumerate(node.args), *((keyword.arg or "", keyword.value) for keyword in node.keywords)]
            arguments = tuple((place, path) for place, value in given for path in paths.of(value))
            calls += [(function, arguments) for function in paths.of(node.func) if function[0] not in ("np", "math")]
    return Effects(tuple(dict.fromkeys(stores)), tuple(dict.fromkeys(calls)))
