"""Writes an expression as Python source, for the case where every value is known.

The source is assembled from fixed templates and numbered names, and from nothing else. Every key,
literal and pattern of the rule file is passed in as a value, so no rule text can become code.
"""

from functools import partial
from textwrap import indent
from typing import Any

from msgspec import Struct

from turnout.engine.interpreter import CountedLoop
from turnout.engine.operations import DEEP_FUNCTIONS, FUNCTIONS
from turnout.engine.operators import apply_operator, reads_null_as_text, tolerance_band
from turnout.engine.templates import (
    CHECKS,
    CONTAINS,
    INLINE,
    LIST_OPERATORS,
    NUMBER_OPERATORS,
    TEXT_OPERATORS,
)
from turnout.engine.words import constant_words
from turnout.engine.work import Operation, is_charged, is_pairwise, repeats
from turnout.language import tree
from turnout.language.tree import Const, Expr, Kind

STRING, NUMBER, LIST = Kind.STRING, Kind.NUMBER, Kind.LIST


class Kept(Struct):
    """What a function that settles many facts keeps at hand. A helper function cannot see it."""

    facts: set[str] = set()  # which it has put in `facts`
    reads: dict[str, str] = {}  # by its code, the variable that holds a read once it is made


class Writer:
    def __init__(self, kept: Kept | None = None) -> None:
        self._kept = kept
        self.constants: list[Any] = []
        self.helpers: list[str] = []
        self._names: dict[str | bool, str] = {}
        self._loops: tuple[tree.Loop, ...] = ()
        self._locals: dict[str, str] = {}

    def write(self, expr: Expr) -> str:
        code: str = _WRITERS[type(expr)](self, expr)
        return code

    def constant(self, value: Any) -> str:
        name = f"c{len(self.constants)}"
        # Every call copies all the constants, so keys and flags that recur are named once.
        if type(value) in (str, bool) and (first := self._names.setdefault(value, name)) != name:
            return first
        self.constants.append(value)
        return name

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
        code = self._checked(code, path.kind, path.options)
        if self._kept is None:
            return code
        held = self._kept.reads.setdefault(code, f"r{len(self._kept.reads)}")
        return f"({held} if {held} is not None else ({held} := {code}))"

    def _optional(self, path: tree.Path, otherwise: str) -> str:
        code = self.write(path.base)
        for step in path.steps:
            reader = "get" if code == "state" and step.kind is STRING else "lookup"
            code = f"{reader}({code}, {self.write(step)})"
        present = self._checked("v", path.kind, path.options)
        return f"({otherwise} if (v := {code}) is None else {present})"

    def _checked(self, code: str, kind: Kind, options: tree.Options | None = None) -> str:
        if kind in CHECKS and options is None:
            return CHECKS[kind].format(code)
        if kind is STRING and options is not None:
            allowed = self.constant(options.members)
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
        if self._kept and fact.name in self._kept.facts:
            return f"facts[{self.constant(fact.name)}]"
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
        template = INLINE.get((call.function, *[argument.kind for argument in call.args]))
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
        if isinstance(value, Const) and value.kind is NUMBER and name in NUMBER_OPERATORS:
            bounds = map(self.constant, (value.value, *tolerance_band(value.value)))
            return NUMBER_OPERATORS[name].format(self._subject(leaf, subject, NUMBER), *bounds)
        if value and value.kind is STRING and name in TEXT_OPERATORS:
            text = self._subject(leaf, subject, STRING)
            return TEXT_OPERATORS[name].format(text, self._operand(leaf, value))
        if isinstance(value, Const) and (code := self._against_strings(leaf, value)):
            return code
        return f"{self.constant(partial(apply_operator, leaf))}({self._operands(leaf)})"

    def _against_strings(self, leaf: tree.Operator, given: Const) -> str | None:
        if leaf.name == "contains" and given.kind is STRING:
            text, lowered = self._operand(leaf, given), self.constant(given.value.lower())
            return CONTAINS.format(self._subject(leaf, leaf.subject, Kind.ANY), text, lowered)
        strings = [given.value] if leaf.name == "does_not_contain" else given.value
        if (
            leaf.name in LIST_OPERATORS
            and type(strings) is list
            and set(map(type, strings)) <= {str}
        ):
            lowered = self._prepared(leaf, given, frozenset(map(str.lower, strings)))
            return LIST_OPERATORS[leaf.name].format(
                self._subject(leaf, leaf.subject, LIST), lowered
            )
        return None

    def _subject(self, operation: Operation, subject: Expr, kind: Kind) -> str:
        """The operand, held to the one kind that the template around it is right for."""
        if isinstance(operation, tree.Operator) and operation.coerces:
            read = f"state[{self.write(subject.children()[1])}]"
            if kind is STRING and reads_null_as_text(operation):
                read = f"({read} or {self.constant('')})"
            return read if kind is Kind.ANY else self._checked(read, kind)
        code = self._operand(operation, subject)
        return code if kind in (subject.kind, Kind.ANY) else self._checked(code, kind)

    def _operands(self, operation: Operation) -> str:
        codes = ", ".join([self._operand(operation, each) for each in operation.children()])
        return f"*work.pair({codes})" if is_pairwise(operation) else codes

    def _operand(self, operation: Operation, operand: Expr) -> str:
        code = self.write(operand)
        return f"work.use({code})" if is_charged(operation, operand, self._loops) else code

    def _prepared(self, operation: Operation, given: Const, prepared: Any) -> str:
        """A faster form of a constant, charged as the interpreter charges the constant."""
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
        kept, self._kept = self._kept, None
        arguments = ", ".join(["scope", "state", "work", *outer_locals.values()])
        parts = tree.walk(comprehension)
        nests = sum(len(part.loops) for part in parts if isinstance(part, tree.Comprehension)) > 1
        lines: list[str] = []
        for depth, loop in enumerate(comprehension.loops):
            source = self.write(loop.source)
            if self._loops or nests:
                source = f"work.loop({source}, {len(self._loops)}, {repeats(loop)})"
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
        self._loops, self._locals, self._kept = outer_loops, outer_locals, kept
        call = f"loop{len(self.helpers)}({arguments})"
        body = indent("\n".join([before, *lines, after]), "    ")
        self.helpers.append(indent(f"def {call}:\n{body}\n", "    "))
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
    tree.Local: Writer.local,
    tree.Path: Writer.path,
    tree.FactRef: Writer.fact,
    tree.Get: Writer.get,
    tree.IsNull: Writer.is_null,
    tree.And: Writer.joined,
    tree.Or: Writer.joined,
    tree.IfElse: Writer.choice,
    tree.Call: Writer.call,
    tree.Matches: Writer.matches,
    tree.Operator: Writer.operator,
    tree.Comprehension: Writer.collect,
    tree.Quantifier: Writer.quantify,
}
