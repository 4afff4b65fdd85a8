"""Which local names a statement binds and needs. The rewriting asks this to know what to carry."""

import ast
from collections.abc import Iterable, Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_SCOPES = (*FUNCTIONS, ast.ClassDef)


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and their descendants, except what nested functions hold and the targets of comprehensions."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from in_scope([node.iter, *node.ifs])
        elif not isinstance(node, _SCOPES):
            yield from in_scope(ast.iter_child_nodes(node))


def blocks_of(statement: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Each list of statements directly inside a compound statement, as its owner and the name of its field."""
    if isinstance(statement, _SCOPES):
        return
    for owner in (statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
        yield from ((owner, field) for field in ("body", "orelse", "finalbody") if getattr(owner, field, None))


def bound_names(nodes: Iterable[ast.AST], augmented: bool = True) -> set[str]:
    """The names that the nodes bind. Without `augmented`, `x += y` does not count."""
    found = list(in_scope(nodes))
    skipped = set() if augmented else {id(node.target) for node in found if isinstance(node, ast.AugAssign)}
    names = set()
    for node in found:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) and id(node) not in skipped:
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.MatchMapping) and node.rest:
            names.add(node.rest)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
            names.update([node.name] if node.name else [])
    return names


def read_names(*nodes: ast.AST) -> set[str]:
    """The names that the nodes read, apart from those that their own functions and comprehensions bind."""
    names = set()
    for node in nodes:
        inner = read_names(*ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            inner.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            inner.add(node.target.id)
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            inner -= bound_names(loop.target for loop in node.generators)
            inner |= read_names(node.generators[0].iter)
        elif isinstance(node, FUNCTIONS):
            inner -= {argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)}
            inner |= read_names(node.args)
        names |= inner
    return names


class Liveness:
    """For each if and loop of a function that has no jumps, the names whose values may be read later."""

    def __init__(self, function: ast.FunctionDef, stops: dict[ast.AST, str], shared: set[str]) -> None:
        self.after: dict[ast.AST, set[str]] = {}  # What may be read after the statement.
        self.at_pass: dict[ast.AST, set[str]] = {}  # What a pass of a loop may read or leave as it is.
        self._stops = stops
        nodes = list(in_scope(function.body))
        self._always = read_names(*(node for node in nodes if isinstance(node, (*_SCOPES, ast.GeneratorExp))))
        self._always |= shared  # The function's nonlocal names.
        self._before(function.body, set())

    def _before(self, block: list[ast.stmt], live: set[str]) -> set[str]:
        for statement in reversed(block):
            self.after[statement] = live | self._always
            live = self._before_statement(statement, live)
        return live

    def _before_statement(self, statement: ast.stmt, live: set[str]) -> set[str]:
        if isinstance(statement, ast.If):
            return (
                read_names(statement.test) | self._before(statement.body, live) | self._before(statement.orelse, live)
            )
        if isinstance(statement, ast.For | ast.While):
            head = read_names(statement.iter if isinstance(statement, ast.For) else statement.test)
            needed = self._before(statement.body, live)
            needed = needed - bound_names([statement.target]) if isinstance(statement, ast.For) else needed | head
            self.at_pass[statement] = needed | self._always
            self.after[statement].update([self._stops[statement]] if statement in self._stops else [])
            self._before(statement.body, self.after[statement] | needed)
            return self.after[statement] | needed | head
        if isinstance(statement, ast.Assign):
            return (live - bound_names(statement.targets)) | read_names(statement)
        live = live | read_names(statement)
        for owner, field in blocks_of(statement):
            self._before(getattr(owner, field), live)
        return live
