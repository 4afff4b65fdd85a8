"""Finds a function's source, and makes the rewritten function that stands in for it while tracing."""

import ast
import copy
import dis
import importlib
import linecache
import sys
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any, cast
from weakref import WeakKeyDictionary

from shoal._rewrite import RUNTIME, Rewriter, is_generator

_rewritten: WeakKeyDictionary[CodeType, dict[str, CodeType | None]] = WeakKeyDictionary()


@lru_cache(maxsize=16)
def _definitions(source: str) -> dict[tuple[str, int], ast.FunctionDef | ast.Lambda | None]:
    """A file's functions, by name and first line. Two lambdas on one line cannot be told apart, and give None."""
    found: dict[tuple[str, int], ast.FunctionDef | ast.Lambda | None] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef):
            found[node.name, node.decorator_list[0].lineno if node.decorator_list else node.lineno] = node
        elif isinstance(node, ast.Lambda):
            found["<lambda>", node.lineno] = None if ("<lambda>", node.lineno) in found else node
    return found


def _source_of(function: FunctionType) -> str:
    file = function.__code__.co_filename
    if file == "<string>" and sys.argv[:1] == ["-c"]:
        return sys.orig_argv[-len(sys.argv)]
    linecache.checkcache(file)
    return "".join(linecache.getlines(file, function.__globals__))


def _compiled(definition: ast.FunctionDef, like: CodeType) -> CodeType:
    """Compiles a function inside one that has its free variables, and a class that mangles names as its own does."""
    classes = [part for part in like.co_qualname.split(".")[:-1] if part != "<locals>"]
    free = ", ".join(name for name in (RUNTIME, *like.co_freevars) if name != "__class__")
    module: Any = ast.parse(f"def outer({free}):\n class _{classes[-1] if classes else ''}: pass")
    module.body[0].body[0].body = [definition]
    code = compile(ast.fix_missing_locations(module), like.co_filename, "exec", dont_inherit=True)
    for _ in range(3):
        code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
    return code.replace(co_name=like.co_name, co_qualname=like.co_qualname)


def _operands(code: CodeType) -> list[Any]:
    """The names, constants and operators of compiled code, which do not depend on what it was compiled with."""
    kinds = {*dis.hasconst, *dis.hasname, *dis.haslocal, *dis.hasfree, *dis.hascompare, dis.opmap["BINARY_OP"]}
    values = [each.argval for each in dis.get_instructions(code) if each.opcode in kinds]
    return [_operands(v) if isinstance(v, CodeType) else v if isinstance(v, frozenset) else repr(v) for v in values]


def definition_of(function: FunctionType) -> ast.FunctionDef | None:
    """The function's arguments and statements, if its source can be had. They must not be changed."""
    code = function.__code__
    try:
        found = _definitions(_source_of(function)).get((code.co_name, code.co_firstlineno))
    except SyntaxError:
        return None
    if found is None:
        return None
    definition: Any = ast.copy_location(ast.parse("def function(): pass").body[0], found)
    definition.args = found.args
    definition.body = (
        [ast.copy_location(ast.Return(found.body), found)] if isinstance(found, ast.Lambda) else found.body
    )
    return cast(ast.FunctionDef, definition)


def _rewrite(function: FunctionType) -> CodeType | None:
    code, definition = function.__code__, copy.deepcopy(definition_of(function))
    if definition is None:
        return None
    # A file that was edited after its import holds another function. A test runner's changes to asserts and postponed
    # annotations alter the compiled code too, so a function with either cannot be compared.
    comparable = not any(name.startswith("@") for name in (*code.co_varnames, *code.co_names))
    comparable &= "annotations" not in function.__globals__ or not any(isinstance(c, CodeType) for c in code.co_consts)
    if is_generator(definition) or (comparable and _operands(_compiled(definition, code)) != _operands(code)):
        return None
    Rewriter(definition)
    definition.body = definition.body or [ast.Pass()]
    return _compiled(definition, code)


def rewritten(function: FunctionType) -> FunctionType:
    """The function with its control flow made traceable, or the function itself if its source cannot be had."""
    code = function.__code__
    if RUNTIME in code.co_freevars:
        return function
    by_file = _rewritten.setdefault(code, {})  # Code objects from different files may be equal.
    if code.co_filename not in by_file:
        by_file[code.co_filename] = _rewrite(function)
    if (new := by_file[code.co_filename]) is None:
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    cells[RUNTIME] = CellType(importlib.import_module("shoal._control"))
    result = FunctionType(
        new, function.__globals__, None, function.__defaults__, tuple(cells[n] for n in new.co_freevars)
    )
    result.__kwdefaults__ = function.__kwdefaults__
    return result
