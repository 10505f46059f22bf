"""Turns Python's syntax tree into a checked one. Whatever is not handled here is refused."""

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from turnout.language import tree
from turnout.language.diagnostics import quote, suggest
from turnout.language.kinds import STATE_HINT, described
from turnout.language.mistakes import Mistake
from turnout.language.operations import FUNCTIONS, Operations, list_of, object_of
from turnout.language.render import METHODS, RESERVED_NAMES
from turnout.language.scope import constant, unknown
from turnout.language.syntax import Syntax, too_deep
from turnout.language.tree import Const, Expr, Kind, Local, Path
from turnout.language.values import is_finite, is_unicode
from turnout.limits import EXPRESSION_DEPTH

_STATE = tree.State(Kind.OBJECT)
_LITERALS = {"true": True, "false": False, "null": None}
_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Is: "is",
    ast.IsNot: "is not",
}
_INSTEAD: dict[type[ast.AST], str] = {
    ast.BitAnd: "write `and`",
    ast.BitOr: "write `or`",
    ast.Invert: "write `not`",
    ast.Pow: "multiply instead",
    ast.JoinedStr: "join strings with `+`",
    ast.Set: "write a list, as in `[1, 2]`",
    ast.SetComp: "write a list comprehension",
}


def read_name(
    operations: Operations, variables: Mapping[str, Local], name: str, steps: Sequence[Expr]
) -> Expr:
    """Resolve `name[step][step]...`: a loop's variable, a param, a fact, a label or an input."""
    scope = operations.scope
    if name in variables:
        return _read(operations, variables[name], steps)
    if name == "state":
        try:
            return _read(operations, _STATE, steps)
        except Mistake as mistake:
            if any(keys[0] == name for keys in scope.inputs.declared):
                mistake.hint = STATE_HINT
            raise
    if name in ("params", "facts"):
        match steps:
            case [Const(value=str(key)), *steps]:
                pass
            case _:
                raise Mistake("unsupported", f"reads `{name}` whole", f"write `{name}.NAME`")
        if name == "params":
            value = scope.use("param", "reads", key, scope.params)
            return _read(operations, constant(value, f"params.{key}"), steps)
        start = scope.use("fact", "reads", key, scope.facts)
        return _read(operations, tree.FactRef(start.kind, key), steps)
    if name in scope.labels:
        scope.used.add(("classifier", name))
        return _read(operations, tree.Label(Kind.STRING, name), steps)
    try:
        return _read(operations, _STATE, (Const(Kind.STRING, name), *steps))
    except Mistake as mistake:
        if mistake.code == "unknown-input" and (meant := scope.spelling_of(name)):
            mistake.hint = f"did you mean {quote(meant)}?"
        raise


def _read(operations: Operations, base: Expr, steps: Sequence[Expr]) -> Expr:
    if isinstance(base, Local) and not steps:
        return operations.variable(base)
    if not isinstance(base, tree.State | Local):
        for step in steps:
            base = operations.step(base, step)
        return base
    steps = list(steps)
    for index, step in enumerate(steps):
        if not (type(step) is Const and type(step.value) in (str, int)):
            # A computed key may be any key, so the rule reads all of what holds it.
            steps[index] = operations.checked_step(
                operations.path(base, tuple(steps[:index])), step
            )
    if isinstance(base, Local):
        operations.checked_step(Path(base.kind, base, ()), steps[0])
    return operations.path(base, tuple(steps))


class ExpressionChecker:
    """Checks one expression. After a mistake in one operand of `and` or `or`, it goes on."""

    def __init__(self, operations: Operations, text: str, variables: Mapping[str, Local]) -> None:
        self.mistakes: list[Mistake] = []
        self._operations = operations
        self._syntax = Syntax(text)
        self._variables = variables
        self._depth = 0
        self._in_chain = False

    def check(self) -> Expr:
        node = self._syntax.parse()
        if isinstance(node, ast.Tuple) and not self._syntax.text.lstrip().startswith("("):
            hint = "write numbers without commas, and a list in brackets"
            raise Mistake("syntax", "has a comma outside brackets, which would make a list", hint)
        return self._visit(node)

    def _visit(self, node: ast.expr, then: Callable[[Expr], Expr] | None = None) -> Expr:
        depth = self._depth
        try:
            self._descend()
            expr = _VISITORS.get(type(node), ExpressionChecker._refuse)(self, node)
            return expr if then is None else then(expr)
        except Mistake as mistake:
            mistake.span = mistake.span or self._syntax.span(node)
            raise
        finally:
            self._depth = depth

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > EXPRESSION_DEPTH:
            raise too_deep()

    def _condition(self, node: ast.expr) -> Expr:
        try:
            return self._visit(node, self._operations.condition)
        except Mistake as mistake:
            self.mistakes.append(mistake)
            return tree.TRUE

    def _refuse(self, node: ast.expr) -> Expr:
        hint = _INSTEAD.get(type(getattr(node, "op", node)), "")
        predicate = f"uses {self._syntax.quote(node)}, which rules do not support"
        raise Mistake("unsupported", predicate, hint)

    def _constant(self, node: ast.Constant) -> Expr:
        value = node.value
        if isinstance(value, int | float) and not is_finite(value):
            raise Mistake(
                "bad-number", f"has the number {self._syntax.quote(node)}, too large to use"
            )
        if isinstance(value, str) and not is_unicode(value):
            raise Mistake(
                "encoding", "has a string with half of a surrogate pair", "type the character"
            )
        if value is None or isinstance(value, str | int | float):
            return constant(value)
        return self._refuse(node)

    def _path(self, node: ast.expr) -> Expr:
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            return self._slice(node, node.slice)
        steps: list[Expr] = []
        while True:
            if isinstance(node, ast.Attribute):
                steps.append(Const(Kind.STRING, self._syntax.name(node)))
            elif isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
                steps.append(self._visit(node.slice))
            else:
                break
            self._descend()
            node = node.value
        steps.reverse()
        if not isinstance(node, ast.Name):
            return _read(self._operations, self._visit(node), steps)
        if node.id in _LITERALS:
            return _read(self._operations, constant(_LITERALS[node.id]), steps)
        return read_name(self._operations, self._variables, self._syntax.name(node), steps)

    def _slice(self, node: ast.Subscript, part: ast.Slice) -> Expr:
        if part.step is not None:
            return self._refuse(node)
        bounds = [self._visit(each) if each else tree.NULL for each in (part.lower, part.upper)]
        return self._operations.slice(self._visit(node.value), bounds)

    def _junction(self, node: ast.BoolOp) -> Expr:
        junction = tree.And if isinstance(node.op, ast.And) else tree.Or
        known = len(self.mistakes)
        operands = tuple([self._condition(each) for each in node.values])
        if len(self.mistakes) > known:
            raise self.mistakes.pop()  # whatever uses the junction would only complain again
        return junction(Kind.BOOLEAN, operands)

    def _unary(self, node: ast.UnaryOp) -> Expr:
        if isinstance(node.op, ast.Not):
            return tree.Not(Kind.BOOLEAN, self._condition(node.operand))
        if isinstance(node.op, ast.Invert):
            return self._refuse(node)
        operand = self._visit(node.operand)
        if isinstance(node.op, ast.UAdd):
            return self._operations.require(operand, Kind.NUMBER)
        if isinstance(operand, Const) and operand.kind is Kind.NUMBER and not operand.name:
            return constant(-operand.value)
        return self._operations.call("neg", (operand,))

    def _binary(self, node: ast.BinOp) -> Expr:
        if type(node.op) not in _SYMBOLS:
            return self._refuse(node)
        operands = (self._visit(node.left), self._visit(node.right))
        return self._operations.call(_SYMBOLS[type(node.op)], operands)

    def _comparison(self, node: ast.Compare) -> Expr:
        if len(node.ops) == 1:
            return self._compare(node.ops[0], node.left, node.comparators[0])
        # A chain holds its middle operands twice, so chains inside chains would double each time.
        if self._in_chain:
            raise Mistake("unsupported", "has a chained comparison inside another", "write `and`")
        self._in_chain = True
        try:
            links = map(self._compare, node.ops, (node.left, *node.comparators), node.comparators)
            return tree.And(Kind.BOOLEAN, tuple(links))
        finally:
            self._in_chain = False

    def _compare(self, operator: ast.cmpop, left: ast.expr, right: ast.expr) -> Expr:
        symbol = _SYMBOLS[type(operator)]
        first, second = self._visit(left), self._visit(right)
        if symbol.endswith("in") and self._is_text_for_list(right, second):
            predicate = f"looks for any part of {described(second)}, which is not a list"
            raise Mistake("type-mismatch", predicate, 'write a list in square brackets: `["a"]`')
        return self._operations.compare(symbol, first, second)

    def _is_text_for_list(self, node: ast.expr, holder: Expr) -> bool:
        """`role in ("admin")`, or a param `admins: ann, bob`, would hold for "" and for "a"."""
        if not isinstance(holder, Const) or holder.kind is not Kind.STRING:
            return False
        return bool(holder.name) or self._syntax.is_bracketed(node)

    def _choice(self, node: ast.IfExp) -> Expr:
        then, otherwise = self._visit(node.body), self._visit(node.orelse)
        return self._operations.choice(self._condition(node.test), then, otherwise)

    def _list(self, node: ast.List | ast.Tuple) -> Expr:
        if joined := next(filter(self._syntax.lacks_comma, node.elts), None):
            predicate = f"has {self._syntax.quote(joined)} as one item of a list"
            raise Mistake("syntax", predicate, "add the comma", self._syntax.span(joined))
        return list_of([self._visit(each) for each in node.elts])

    def _object(self, node: ast.Dict) -> Expr:
        members: dict[str, Expr] = {}
        for key_node, value in zip(node.keys, node.values, strict=True):
            key = self._visit(key_node) if key_node else self._refuse(node)
            if not isinstance(key, Const) or key.kind is not Kind.STRING:
                predicate = f"uses {described(key)} as a key of an object"
                raise Mistake("type-mismatch", predicate, "keys are strings, in quotes")
            if key.value in members:
                raise Mistake("duplicate-key", f"gives the key {quote(key.value)} twice")
            members[key.value] = self._visit(value)
        return object_of(members)

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> Expr:
        outer = self._variables
        try:
            loops = tuple([self._loop(each) for each in node.generators])
            return tree.Comprehension(Kind.LIST, self._visit(node.elt), loops)
        finally:
            self._variables = outer

    def _loop(self, loop: ast.comprehension) -> tree.Loop:
        self._descend()
        target = loop.target
        if loop.is_async or not isinstance(target, ast.Name) or target.id in RESERVED_NAMES:
            predicate = f"loops with {self._syntax.quote(target)}"
            raise Mistake(
                "unsupported", predicate, "give a loop one name of its own, as in `for x in`"
            )
        name = self._syntax.name(target)
        source = self._visit(loop.iter, lambda each: self._operations.require(each, Kind.LIST))
        self._variables = {**self._variables, name: self._operations.loop_variable(name, source)}
        tests = tuple([self._condition(each) for each in loop.ifs])
        if len(tests) > 1:
            return tree.Loop(name, source, tree.And(Kind.BOOLEAN, tests))
        return tree.Loop(name, source, tests[0] if tests else None)

    def _call(self, node: ast.Call) -> Expr:
        if node.keywords:
            raise Mistake("bad-call", "passes an argument by name", "pass arguments by position")
        if isinstance(node.func, ast.Attribute):
            return self._method(node.func, node.args)
        if not isinstance(node.func, ast.Name):
            return self._refuse(node)
        if node.func.id not in FUNCTIONS:
            known = f"the functions are {', '.join(FUNCTIONS)}"
            mistake = unknown("function", "calls", node.func.id, FUNCTIONS, known)
            if node.func.id in ("int", "float", "str", "bool"):
                mistake.hint = "rules convert nothing: send the value in the type that they need"
            mistake.span = self._syntax.span(node.func)
            raise mistake
        return self._operations.function(node.func.id, [self._visit(each) for each in node.args])

    def _method(self, method: ast.Attribute, arguments: list[ast.expr]) -> Expr:
        name = method.attr
        if name not in METHODS:
            hint = suggest(name, METHODS, f"the methods are {', '.join(METHODS)}")
            hint = f"write `{FUNCTIONS[name]}`" if name in FUNCTIONS else hint
            raise Mistake(
                "unknown-function", f"calls {quote(f'.{name}()')}, which is not a method", hint
            )
        args = [self._visit(each) for each in (method.value, *arguments)]
        if name.endswith("with"):
            return self._operations.search(name, args)
        return self._operations.call(name, args)


_VISITORS: dict[type[ast.expr], Callable[[ExpressionChecker, Any], Expr]] = {
    ast.Constant: ExpressionChecker._constant,
    ast.Name: ExpressionChecker._path,
    ast.Attribute: ExpressionChecker._path,
    ast.Subscript: ExpressionChecker._path,
    ast.BoolOp: ExpressionChecker._junction,
    ast.UnaryOp: ExpressionChecker._unary,
    ast.BinOp: ExpressionChecker._binary,
    ast.Compare: ExpressionChecker._comparison,
    ast.IfExp: ExpressionChecker._choice,
    ast.List: ExpressionChecker._list,
    ast.Tuple: ExpressionChecker._list,
    ast.Dict: ExpressionChecker._object,
    ast.ListComp: ExpressionChecker._comprehension,
    ast.GeneratorExp: ExpressionChecker._comprehension,
    ast.Call: ExpressionChecker._call,
}
