"""Replaces break, continue and return with flags, since only some particles may take a jump.

A jump sets flags, and whatever follows a statement that may jump goes under `if not flag`. Each loop has a flag that
skips the rest of a pass, and one that stops the loop.
"""

import ast
from dataclasses import dataclass, field

from shoal._scopes import blocks_of, in_scope

RESULT, RETURNED = "_shoal_result", "_shoal_returned"


def statements(source: str, at: ast.AST) -> list[ast.stmt]:
    """Parsed code, which takes the line of `at`."""
    parsed = ast.parse(source).body
    for node in (inner for statement in parsed for inner in ast.walk(statement)):
        ast.copy_location(node, at)
        vars(node).update(end_lineno=vars(node).get("lineno"), end_col_offset=vars(node).get("col_offset"))
    return parsed


def _unless(flag: str, block: list[ast.stmt]) -> list[ast.stmt]:
    (guard,) = statements(f"if not {flag}: pass", block[0])
    vars(guard)["body"] = block
    return [guard]


def _never_ends(block: list[ast.stmt]) -> bool:
    """Whether every path through a block returns or raises."""
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _never_ends(last.body) and _never_ends(last.orelse)
    if isinstance(last, ast.While) and isinstance(last.test, ast.Constant) and last.test.value:
        return not any(isinstance(node, ast.Break) for node in in_scope(last.body))
    return isinstance(last, ast.Return | ast.Raise)


@dataclass
class _Loop:
    skip: str
    stop: str
    flags_set: set[str] = field(default_factory=set)


class JumpRemover:
    """Changes a function in place. `stops` then has the flag that stops each loop which can be left early."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self.stops: dict[ast.AST, str] = {}
        self._loops: list[_Loop] = []
        body = function.body
        if any(isinstance(node, ast.Return) and node is not body[-1] for node in in_scope(body)):
            ending = [] if _never_ends(body) else statements("return None", body[-1])
            body = [*statements(f"{RETURNED} = False", body[0]), *self._block(body + ending)[0]]
            function.body = body + statements(f"return {RESULT}", body[-1])
        else:
            returns = isinstance(body[-1], ast.Return)
            function.body = self._block(body[:-1] if returns else body)[0] + (body[-1:] if returns else [])

    def _skip(self) -> str:
        return self._loops[-1].skip if self._loops else RETURNED

    def _block(self, block: list[ast.stmt]) -> tuple[list[ast.stmt], bool]:
        """The block without jumps, and whether what follows it may have to be skipped."""
        done: list[ast.stmt] = []
        for place, statement in enumerate(block):
            replaced, may_jump = self._statement(statement)
            done += replaced
            if may_jump:
                rest, _ = self._block(block[place + 1 :])
                return done + (_unless(self._skip(), rest) if rest else []), True
        return done, False

    def _statement(self, statement: ast.stmt) -> tuple[list[ast.stmt], bool]:
        if isinstance(statement, ast.Break | ast.Continue | ast.Return):
            return self._jump(statement), True
        if isinstance(statement, ast.For | ast.While):
            return self._loop(statement)
        may_jump = False
        for owner, name in blocks_of(statement):
            block, jumps = self._block(getattr(owner, name))
            is_else_of_try = name == "orelse" and isinstance(owner, ast.Try)
            setattr(owner, name, _unless(self._skip(), block) if is_else_of_try and may_jump else block)
            may_jump |= jumps
        return [statement], may_jump

    def _jump(self, jump: ast.Break | ast.Continue | ast.Return) -> list[ast.stmt]:
        flags: list[str] = []
        for loop in self._loops if isinstance(jump, ast.Return) else self._loops[-1:]:
            own = [loop.skip] if isinstance(jump, ast.Continue) else [loop.skip, loop.stop]
            loop.flags_set.update(own)
            flags += own
        if not isinstance(jump, ast.Return):
            return statements(f"{' = '.join(flags)} = True", jump)
        replaced = statements(f"{RESULT} = None; {' = '.join([*flags, RETURNED])} = True", jump)
        if jump.value is not None:
            vars(replaced[0])["value"] = jump.value
        return replaced

    def _loop(self, statement: ast.For | ast.While) -> tuple[list[ast.stmt], bool]:
        returns = any(isinstance(node, ast.Return) for node in in_scope(statement.body))
        place = f"{statement.lineno}_{len(self._loops)}"
        loop = _Loop(f"_shoal_skip_{place}", f"_shoal_stop_{place}")
        self._loops.append(loop)
        body, _ = self._block(statement.body)
        self._loops.pop()
        otherwise, else_jumps = self._block(statement.orelse)
        reset = statements("\n".join(f"{flag} = False" for flag in sorted(loop.flags_set)), statement)
        statement.body, statement.orelse = reset + body, []
        if loop.stop not in loop.flags_set:
            return [statement, *otherwise], else_jumps
        self.stops[statement] = loop.stop
        after = _unless(loop.stop, otherwise) if otherwise else []
        return [*statements(f"{loop.stop} = False", statement), statement, *after], returns or else_jumps
