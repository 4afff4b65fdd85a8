"""Rewrites a function's syntax tree so that its control flow can be traced, as Dr.Jit and AutoGraph do.

The body of each if and loop becomes a closure, which a function of _control.py runs at once if the condition is plain,
and records otherwise. Calls and subscripts go through that module too.
"""

import ast
from typing import Any

from shoal._effects import effects_of
from shoal._jumps import JumpRemover, statements
from shoal._scopes import Liveness, bound_names, in_scope, read_names

RUNTIME = "_shoal_"  # The name under which rewritten code finds _control.py.
_PURE_CALLS = {"np", "numpy", "math", "abs", "min", "max", "len", "sum", "missing", "log_density"}


def _call(function: str, *arguments: Any) -> ast.Call:
    given = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    return ast.Call(ast.Attribute(ast.Name(RUNTIME, ast.Load()), function, ast.Load()), given, [])


def _later(expression: ast.expr, *parameters: str) -> ast.Lambda:
    return ast.Lambda(ast.arguments([], [ast.arg(name) for name in parameters], None, [], [], None, []), expression)


def _is_pure(*expressions: ast.expr) -> bool:
    """Whether computing them for particles that do not need them is harmless, as it is not if they draw or assign."""

    def is_pure_call(function: ast.expr) -> bool:
        return is_pure_call(function.value) if isinstance(function, ast.Attribute) else _name(function) in _PURE_CALLS

    calls = [node for each in expressions for node in ast.walk(each) if isinstance(node, ast.Call)]
    return all(is_pure_call(call.func) for call in calls)


def _name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else ""


def _binds(*expressions: ast.expr) -> bool:
    return any(isinstance(node, ast.NamedExpr) for node in in_scope(expressions))


def is_generator(function: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in in_scope(function.body))


class _Expressions(ast.NodeTransformer):
    def __init__(self, first_argument: str | None) -> None:
        self._first_argument = first_argument

    def _sum(self, node: ast.Call, terms: ast.GeneratorExp | ast.ListComp) -> ast.AST:
        """A sum over a comprehension may have a traced count or condition, though the comprehension alone may not."""
        (loop,) = terms.generators
        name, pure = _name(loop.target), _is_pure(terms.elt)
        keeps = ast.copy_location(ast.BoolOp(ast.And(), [ast.Constant(True), *loop.ifs]), terms)
        parts = self.visit(loop.iter), _later(self.visit(keeps), name), _later(self.visit(terms.elt), name)
        return ast.copy_location(_call("sum_over", node.func, *parts, pure), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        terms = node.args[0] if _name(node.func) == "sum" and len(node.args) == 1 and not node.keywords else None
        if isinstance(terms, ast.GeneratorExp | ast.ListComp) and len(terms.generators) == 1:
            if _name(terms.generators[0].target) and not _binds(terms):
                return self._sum(node, terms)
        if _name(node.func) == "super" and not node.args and self._first_argument:
            node.args = [ast.Name("__class__", ast.Load()), ast.Name(self._first_argument, ast.Load())]
        self.generic_visit(node)
        node.func = ast.copy_location(_call("callee", node.func), node.func)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load) or node.attr.startswith("__") or _name(node.value) in ("np", "math"):
            return node
        return ast.copy_location(_call("attribute", node.value, node.attr), node)

    def visit_MatchValue(self, node: ast.AST) -> ast.AST:
        return node

    visit_MatchClass = visit_MatchMapping = visit_MatchValue  # A pattern must stay as it is written.

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        node.value = ast.copy_location(_call("indexed", node.value), node.value)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(_call("negation", node.operand), node) if isinstance(node.op, ast.Not) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        pure, binds = _is_pure(node.body, node.orelse), _binds(node.body, node.orelse)
        self.generic_visit(node)
        if binds:
            return node
        return ast.copy_location(_call("choose", node.test, _later(node.body), _later(node.orelse), pure), node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        pure, binds = _is_pure(*node.values[1:]), _binds(*node.values[1:])
        self.generic_visit(node)
        if binds:
            return node
        result = node.values[-1]
        for value in reversed(node.values[:-1]):
            result = _call("both" if isinstance(node.op, ast.And) else "either", value, _later(result), pure)
        return ast.copy_location(result, node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        pure, binds = _is_pure(*node.comparators[1:]), _binds(*node.comparators)
        self.generic_visit(node)
        operators = tuple(type(operator).__name__ for operator in node.ops)
        if binds or (len(operators) == 1 and operators[0] not in ("In", "NotIn", "Is", "IsNot")):
            return node
        return ast.copy_location(_call("compare", node.left, operators, pure, *map(_later, node.comparators)), node)


class Rewriter(_Expressions):
    """Rewrites one function in place, with the functions that are nested in it."""

    def __init__(self, function: ast.FunctionDef) -> None:
        arguments = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
        super().__init__(arguments[0] if arguments else None)
        nodes = list(in_scope(function.body))
        self._globals = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        outer = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
        function.body = [_Declarations().visit(statement) for statement in function.body]
        self._stops = JumpRemover(function).stops
        self._live = Liveness(function, self._stops, outer)

        # An annotation makes a name local without binding it, so that the closures can share it.
        own = sorted(bound_names(function.body) - self._globals - outer)
        self._own = {*own, *arguments}
        head = self._sharing(self._globals | outer, function) + statements("\n".join(f"{n}: 0" for n in own), function)
        function.body = head + self._block(function.body)

    def _sharing(self, names: set[str], at: ast.AST) -> list[ast.stmt]:
        return statements("\n".join(f"{'global' if n in self._globals else 'nonlocal'} {n}" for n in sorted(names)), at)

    def _block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        return list(self.generic_visit(ast.Module(block, [])).body)  # type: ignore[attr-defined]

    def _visit_simple(self, node: ast.stmt) -> list[ast.AST]:
        """A statement that may change an object in place is followed by _sharing.check()."""
        inner = list(ast.walk(node))
        stores = isinstance(node, ast.AugAssign) or any(
            isinstance(each, ast.Subscript | ast.Attribute) and not isinstance(each.ctx, ast.Load) for each in inner
        )
        if node not in self._live.after or not (stores or any(isinstance(each, ast.Call) for each in inner)):
            return [self.generic_visit(node)]
        # A store comes last, but a call may change an object that the rest of its statement then reads.
        live = self._live.after[node] | (set() if stores else read_names(node))
        return [self.generic_visit(node), self._run("check", node, *sorted(self._own - live))]

    visit_Assign = visit_AugAssign = visit_Delete = visit_Expr = _visit_simple

    def _closure(self, head: str, block: list[ast.stmt], at: ast.stmt) -> ast.stmt:
        (closure,) = statements(f"def {head}: pass", at)
        vars(closure)["body"] = self._sharing(bound_names(block), at) + (self._block(block) or statements("pass", at))
        return closure

    def _usage(self, statement: ast.stmt, parts: list[Any]) -> tuple[Any, ...]:
        """The members of _carry.Usage."""
        bound = bound_names(parts) - self._globals
        at_pass = self._live.at_pass.get(statement, set())
        groups = (
            bound,
            bound - bound_names(parts, augmented=False),
            bound & (self._live.after[statement] | at_pass),
            bound & at_pass,
        )
        return *(tuple(sorted(group)) for group in groups), tuple(effects_of(parts))

    def _run(self, function: str, at: ast.stmt, *arguments: Any) -> ast.stmt:
        (statement,) = statements("0", at)
        vars(statement)["value"] = _call(function, *arguments)
        return statement

    def _stop(self, loop: ast.stmt) -> ast.expr | None:
        return _later(ast.Name(self._stops[loop], ast.Load())) if loop in self._stops else None

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        usage = self._usage(node, node.body + node.orelse)
        arms = [self._closure("_shoal_then()", node.body, node), self._closure("_shoal_else()", node.orelse, node)]
        names = ast.Name("_shoal_then", ast.Load()), ast.Name("_shoal_else", ast.Load())
        return [*arms, self._run("run_if", node, self.visit(node.test), *names, usage)]

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        (take,) = statements("_ = _shoal_item", node)
        vars(take)["targets"] = [node.target]
        usage = self._usage(node, [take, *node.body])
        body = self._closure("_shoal_body(_shoal_item)", [take, *node.body], node)
        name = ast.Name("_shoal_body", ast.Load())
        return [body, self._run("run_for", node, self.visit(node.iter), name, self._stop(node), usage)]

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        usage, pure = self._usage(node, [node.test, *node.body]), _is_pure(node.test)
        test = self._closure("_shoal_test()", [ast.copy_location(ast.Return(node.test), node.test)], node)
        body = self._closure("_shoal_body()", node.body, node)
        names = ast.Name("_shoal_test", ast.Load()), ast.Name("_shoal_body", ast.Load())
        return [test, body, self._run("run_while", node, *names, self._stop(node), pure, usage)]

    def visit_Try(self, node: ast.Try) -> ast.stmt:
        """No handler may hide a failure of the tracing, or wait for an exception that only plain numbers raise."""
        self.generic_visit(node)
        if node.handlers:
            guard: Any = statements(f"try:\n with _: pass\nexcept {RUNTIME}.ModelError: raise", node)[0]
            kinds = [handler.type or ast.Name("BaseException", ast.Load()) for handler in node.handlers]
            guard.body[0].items[0].context_expr = _call("trying", _later(ast.Tuple(kinds, ast.Load())))
            guard.body[0].body = node.body
            node.body, node.handlers = guard.body, guard.handlers + node.handlers
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        message = node.msg or ast.Constant(f"assert {ast.unparse(node.test)} failed")
        return self._run("run_assert", node, self.visit(node.test), _later(self.visit(message)))

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        if node.exc is not None:
            node.exc = _call("raised", self.visit(node.exc))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        if not is_generator(node):
            Rewriter(node)
        return node

    def visit_AsyncFunctionDef(self, node: ast.stmt) -> ast.stmt:
        return node

    visit_ClassDef = visit_AsyncFunctionDef


class _Declarations(ast.NodeTransformer):
    """Takes out annotations, global and nonlocal, which mean something else once they are inside a closure."""

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.copy_location(ast.Assign([node.target], node.value) if node.value else ast.Pass(), node)

    def visit_Global(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)

    def visit_FunctionDef(self, node: ast.stmt) -> ast.stmt:
        return node

    visit_Nonlocal = visit_Global
    visit_ClassDef = visit_AsyncFunctionDef = visit_FunctionDef
