"""Turns an expression into a Python function for the case where every value is known.

The source is assembled from the templates in this file and from numbered names, and from nothing
else. Every key, literal and pattern of the rule file is passed in as a value, so no rule text can
become code, and rules of one shape share one code object.

On anything unusual (an absent value, a wrong type, an overflow) the generated code raises and the
interpreter answers instead. Unknowns and their messages therefore have a single definition.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from textwrap import indent
from typing import Any, NoReturn

from turnout.engine.interpreter import CountedLoop, evaluate
from turnout.engine.operations import DEEP_FUNCTIONS, FUNCTIONS
from turnout.engine.operators import apply_operator, reads_null_as_text, tolerance_band
from turnout.engine.scope import Evaluator
from turnout.engine.unknown import Unknown
from turnout.engine.values import LARGEST_NUMBER, conform, lookup
from turnout.engine.words import constant_words
from turnout.engine.work import Operation, Work, is_charged, is_pairwise
from turnout.language import tree
from turnout.language.tree import Const, Expr, Kind

STRING, NUMBER, LIST = Kind.STRING, Kind.NUMBER, Kind.LIST
_TIMES = (Kind.DATETIME, Kind.DURATION)


def _bail() -> NoReturn:
    raise LookupError


_GLOBALS = {
    "__builtins__": {},
    **{builtin.__name__: builtin for builtin in (bool, dict, float, int, list, str, type)},
    **{used.__name__: used for used in (Exception, Unknown, Work, conform, enumerate, len, lookup)},
    "LARGEST": LARGEST_NUMBER,
    "bail": _bail,
    "get": dict.get,
    "interpret": evaluate,
}

_MODULE = """\
def link(expr{constants}):
{helpers}    def run(scope):
        try:
            state = scope.state{setup}
            return {result}
        except Exception:
            return interpret(expr, scope)
    return run
"""

_CHECKS = {
    STRING: "(v if type(v := {}) is str else bail())",
    NUMBER: "(v if type(v := {}) is int or type(v) is float and v - v == 0 else bail())",
    Kind.BOOLEAN: "(v if type(v := {}) is bool else bail())",
    LIST: "(v if type(v := {}) is list else bail())",
    Kind.OBJECT: "(v if type(v := {}) is dict else bail())",
}

# Calls that Python's own operators compute exactly, once the kinds of the arguments are known.
_INLINE: dict[tuple[str | Kind, ...], str] = {
    **{
        (sign, kind, kind): f"({{}} {sign} {{}})"
        for sign in ("==", "!=", "<", "<=", ">", ">=")
        for kind in (STRING, NUMBER, *_TIMES)
    },
    **{(sign, Kind.BOOLEAN, Kind.BOOLEAN): f"({{}} {sign} {{}})" for sign in ("==", "!=")},
    **{
        (sign, NUMBER, NUMBER): f"(v if -LARGEST <= (v := {{}} {sign} {{}}) <= LARGEST else bail())"
        for sign in ("+", "-", "*", "/", "//", "%")
    },
    **{(sign, a, b): f"({{}} {sign} {{}})" for sign in "+-" for a in _TIMES for b in _TIMES},
    **{("in", STRING, kind): "({} in {})" for kind in (STRING, Kind.OBJECT)},
    **{("len", kind): "len({})" for kind in (STRING, LIST, Kind.OBJECT)},
    **{(method, STRING): f"{{}}.{method}()" for method in ("lower", "upper", "strip")},
    **{(method, STRING, STRING): f"{{}}.{method}({{}})" for method in ("startswith", "endswith")},
    ("truth", LIST): "bool({})",
}

_TEXT_OPERATORS = {
    "equal_to": "({0} == {1})",
    "equal_to_case_insensitive": "({0}.lower() == {1}.lower())",
    "starts_with": "{0}.startswith({1})",
    "ends_with": "{0}.endswith({1})",
    "contains": "({1} in {0})",
}

# The subject, the value, then the edges of the tolerance, between which the library decides.
_NUMBER_OPERATORS = {
    "equal_to": "((v := {0}) == {1} or {2} <= v <= {3} and bail())",
    "greater_than": "((v := {0}) > {3} or v > {1} and bail())",
    "less_than": "((v := {0}) < {2} or v < {1} and bail())",
    "greater_than_or_equal_to": "((v := {0}) >= {1} or v >= {2} and bail())",
    "less_than_or_equal_to": "((v := {0}) <= {1} or v <= {3} and bail())",
}


def compile_expression(expr: Expr) -> Evaluator:
    writer = _Writer()
    try:
        link = _linker(writer.module(expr))
    except SyntaxError:  # Python allows only so many nested loops and brackets.
        return partial(evaluate, expr)
    return link(expr, *writer.constants)


def source_of(expr: Expr) -> str:
    """The code that an expression compiles to."""
    return _Writer().module(expr)


@lru_cache(maxsize=4096)
def _linker(source: str) -> Callable[..., Evaluator]:
    namespace: dict[str, Callable[..., Evaluator]] = {}
    exec(compile(source, "<turnout rule>", "exec"), _GLOBALS, namespace)
    return namespace["link"]


class _Writer:
    def __init__(self) -> None:
        self.constants: list[Any] = []
        self._helpers: list[str] = []
        self._loops: tuple[tree.Loop, ...] = ()
        self._locals: dict[str, str] = {}

    def module(self, expr: Expr) -> str:
        result = self.write(expr)
        helpers = "".join(self._helpers)
        metered = "work." in result + helpers or "(work" in result + helpers
        work = "Work()" if metered else "None"
        return _MODULE.format(
            constants="".join([f", c{number}" for number in range(len(self.constants))]),
            helpers=indent(helpers, "    "),
            setup=f"; work = {work}" if metered or helpers else "",
            result=result,
        )

    def write(self, expr: Expr) -> str:
        code: str = _WRITERS[type(expr)](self, expr)
        return code

    def constant(self, value: Any) -> str:
        self.constants.append(value)
        return f"c{len(self.constants) - 1}"

    # Paths

    def path(self, path: tree.Path) -> str:
        if path.default is not None:
            return self._optional(path, self.constant(path.default.value))
        code = self.write(path.base)
        for step in path.steps:
            if code == "state" and step.kind is STRING:
                code = f"state[{self.write(step)}]"
            else:
                code = f"{'get' if step.kind is STRING else 'lookup'}({code}, {self.write(step)})"
        return self._checked(code, path.kind, path.options)

    def _optional(self, path: tree.Path, otherwise: str) -> str:
        code = self.write(path.base)
        for step in path.steps:
            reader = "get" if code == "state" and step.kind is STRING else "lookup"
            code = f"{reader}({code}, {self.write(step)})"
        present = self._checked("v", path.kind, path.options)
        return f"({otherwise} if (v := {code}) is None else {present})"

    def _checked(self, code: str, kind: Kind, options: tuple[Any, ...] | None = None) -> str:
        if kind in _CHECKS and options is None:
            return _CHECKS[kind].format(code)
        if kind is STRING and options is not None:
            allowed = self.constant(frozenset(options))
            return f"(v if type(v := {code}) is str and v in {allowed} else bail())"
        return f"conform({code}, {self.constant(kind)}, {self.constant(options)})"

    def get(self, get: tree.Get) -> str:
        if get.path.default is not None:
            return self.path(get.path)
        return self._optional(get.path, self.write(get.default))

    def is_null(self, test: tree.IsNull) -> str:
        operand = test.operand
        if isinstance(operand, tree.Path) and operand.default is None:
            return f"({self._optional(operand, 'None')} is None)"
        return f"({self.write(operand)} is None)"

    def fact(self, fact: tree.FactRef) -> str:
        read = f"scope.facts[{self.constant(fact.name)}]"
        return f"(v if type(v := {read}) is not Unknown else bail())"

    # Operations

    def joined(self, connective: tree.And | tree.Or) -> str:
        is_and = isinstance(connective, tree.And)
        operands = (" and " if is_and else " or ").join(map(self.write, connective.operands))
        return f"({operands or is_and})"

    def choice(self, choice: tree.IfElse) -> str:
        test, then, otherwise = map(self.write, choice.children())
        return f"({then} if {test} else {otherwise})"

    def call(self, call: tree.Call) -> str:
        match call.function, call.args:
            case "in", (Expr(kind=Kind.STRING | Kind.NUMBER) as item, Const(kind=Kind.LIST) as of):
                alike = (str,) if item.kind is STRING else (int, float)
                members = frozenset(member for member in of.value if type(member) in alike)
                return f"({self._operand(call, item)} in {self._prepared(call, of, members)})"
            case "has_word", (Expr(kind=Kind.STRING) as text, Const() as given):
                if words := constant_words(given):
                    search = self._prepared(call, given, words.found_in)
                    return f"{search}({self._operand(call, text)})"
        template = _INLINE.get((call.function, *[argument.kind for argument in call.args]))
        if template and not is_pairwise(call):
            return template.format(*[self._operand(call, argument) for argument in call.args])
        if call.function in DEEP_FUNCTIONS:
            return f"{self.constant(DEEP_FUNCTIONS[call.function])}(work, {self._operands(call)})"
        return f"{self.constant(FUNCTIONS[call.function])}({self._operands(call)})"

    def matches(self, test: tree.Matches) -> str:
        return f"{self.constant(test.pattern.search)}({self._subject(test, test.text, STRING)})"

    def operator(self, leaf: tree.Operator) -> str:
        name, subject, value = leaf.name, leaf.subject, leaf.value
        if leaf.pattern is not None:
            return f"{self.constant(leaf.pattern.search)}({self._subject(leaf, subject, STRING)})"
        if name in ("is_true", "is_false"):
            return f"({self._subject(leaf, subject, Kind.BOOLEAN)} is {name == 'is_true'})"
        if name == "non_empty":
            return f"bool({self._subject(leaf, subject, STRING)})"
        if isinstance(value, Const) and value.kind is NUMBER and name in _NUMBER_OPERATORS:
            bounds = map(self.constant, (value.value, *tolerance_band(value.value)))
            return _NUMBER_OPERATORS[name].format(self._subject(leaf, subject, NUMBER), *bounds)
        may_be_list = name == "contains" and subject.kind is not STRING
        if value and value.kind is STRING and name in _TEXT_OPERATORS and not may_be_list:
            text = self._subject(leaf, subject, STRING)
            return _TEXT_OPERATORS[name].format(text, self._operand(leaf, value))
        return f"{self.constant(partial(apply_operator, leaf))}({self._operands(leaf)})"

    def _subject(self, operation: Operation, subject: Expr, kind: Kind) -> str:
        """The operand, held to the one kind that the template around it is right for."""
        if isinstance(operation, tree.Operator) and operation.coerces:
            read = f"state[{self.write(subject.children()[1])}]"
            if kind is STRING and reads_null_as_text(operation):
                read = f"({read} or {self.constant('')})"
            return self._checked(read, kind)
        code = self._operand(operation, subject)
        return code if subject.kind is kind else self._checked(code, kind)

    def _operands(self, operation: Operation) -> str:
        codes = ", ".join([self._operand(operation, each) for each in operation.children()])
        return f"*work.pair({codes})" if is_pairwise(operation) else codes

    def _operand(self, operation: Operation, operand: Expr) -> str:
        code = self.write(operand)
        return f"work.use({code})" if is_charged(operation, operand, self._loops) else code

    def _prepared(self, operation: Operation, given: Const, prepared: Any) -> str:
        """A faster form of a constant, at the charge that the interpreter makes for the constant."""
        if is_charged(operation, given, self._loops):
            return f"(work.use({self.constant(given.value)}) and {self.constant(prepared)})"
        return self.constant(prepared)

    # Loops

    def collect(self, comprehension: tree.Comprehension) -> str:
        return self._loop(comprehension, "items = []", "items.append({})", "return items")

    def quantify(self, quantifier: tree.Quantifier) -> str:
        if quantifier.every:
            return self._loop(quantifier.over, "pass", "if not {}: return False", "return True")
        return self._loop(quantifier.over, "pass", "if {}: return True", "return False")

    def _loop(self, comprehension: tree.Comprehension, before: str, each: str, after: str) -> str:
        """A helper function with plain `for` statements, which outrun a generator."""
        outer_loops, outer_locals = self._loops, self._locals
        arguments = ", ".join(["scope", "state", "work", *outer_locals.values()])
        lines: list[str] = []
        for depth, loop in enumerate(comprehension.loops):
            source = self.write(loop.source)
            source = f"work.nested_loop({source})" if self._loops else source
            target = f"x{len(self._loops)}"
            self._loops, self._locals = (*self._loops, loop), {**self._locals, loop.name: target}
            if isinstance(loop, CountedLoop):
                self._locals["index"] = "index"
                target, source = f"index, {target}", f"enumerate({source})"
            lines.append(f"{'    ' * depth}for {target} in {source}:")
            if loop.condition is not None:
                lines.append(f"{'    ' * depth}    if not {self.write(loop.condition)}: continue")
        lines.append(
            "    " * len(comprehension.loops) + each.format(self.write(comprehension.element))
        )
        self._loops, self._locals = outer_loops, outer_locals
        call = f"loop{len(self._helpers)}({arguments})"
        body = indent("\n".join([before, *lines, after]), "    ")
        self._helpers.append(f"def {call}:\n{body}\n")
        return call

    def local(self, local: tree.Local) -> str:
        return self._locals[local.name]


_WRITERS: dict[type[Expr], Any] = {
    Const: lambda writer, const: writer.constant(const.value),
    tree.State: lambda *_: "state",
    tree.Now: lambda *_: "scope.now",
    tree.Steps: lambda *_: "len(scope.path)",
    tree.Visits: lambda writer, visits: f"scope.path.count({writer.constant(visits.node)})",
    tree.Label: lambda writer, label: (
        f"(scope.labels[{writer.constant(label.classifier)}] or bail())"
    ),
    tree.Not: lambda writer, negation: f"(not {writer.write(negation.operand)})",
    tree.Local: _Writer.local,
    tree.Path: _Writer.path,
    tree.FactRef: _Writer.fact,
    tree.Get: _Writer.get,
    tree.IsNull: _Writer.is_null,
    tree.And: _Writer.joined,
    tree.Or: _Writer.joined,
    tree.IfElse: _Writer.choice,
    tree.Call: _Writer.call,
    tree.Matches: _Writer.matches,
    tree.Operator: _Writer.operator,
    tree.Comprehension: _Writer.collect,
    tree.Quantifier: _Writer.quantify,
}
