"""Builds each operation of the tree from operands that are already checked."""

from collections.abc import Sequence

from turnout.language import tree
from turnout.language.diagnostics import quote
from turnout.language.kinds import ANY, Kinds, described, fits, is_null, unfolded
from turnout.language.mistakes import Mistake
from turnout.language.model import END, START
from turnout.language.patterns import Pattern
from turnout.language.render import render, render_key
from turnout.language.scope import constant, refuse_backspace, unknown
from turnout.language.signatures import ORDERED, common_kind
from turnout.language.tree import Call, Comprehension, Const, Expr, Kind, Path

_BOOLEAN = Kind.BOOLEAN
_MOST_DIGITS = 20
_STEP_KINDS = {Kind.LIST: Kind.NUMBER, Kind.OBJECT: Kind.STRING, ANY: ANY}
_STEP_HINTS = {
    Kind.STRING: "take a part of a string with a slice, as in `text[:1]`",
    Kind.DURATION: "compare it with `days(n)`, or divide it by `days(1)`",
    Kind.DATETIME: "a datetime has no fields: compare it, or pass the field in the state",
}

# Each function, and how it is called.
FUNCTIONS = {
    "abs": "abs(number)",
    "all": "all(list)",
    "any": "any(list)",
    "days": "days(number)",
    "get": "get(path, default)",
    "has_word": "has_word(text, words)",
    "hours": "hours(number)",
    "len": "len(value)",
    "matches": "matches(text, pattern)",
    "max": "max(list)",
    "min": "min(list)",
    "minutes": "minutes(number)",
    "now": "now()",
    "round": "round(number, digits)",
    "steps": "steps()",
    "sum": "sum(list)",
    "visits": 'visits("node")',
}


def list_of(elements: Sequence[Expr]) -> Expr:
    values = [each.value for each in elements if isinstance(each, Const) and _is_foldable(each)]
    if len(values) == len(elements):
        return Const(Kind.LIST, values)
    return Call(Kind.LIST, "list", tuple(elements))


def object_of(members: dict[str, Expr]) -> Expr:
    values = list_of([*members.values()])
    if isinstance(values, Const):
        return Const(Kind.OBJECT, dict(zip(members, values.value, strict=True)))
    parts = (part for key, value in members.items() for part in (constant(key), value))
    return Call(Kind.OBJECT, "object", tuple(parts))


def _is_foldable(value: Const) -> bool:
    """A param that is a list or an object may be large, so it is never copied into a constant."""
    return not value.name or value.kind not in (Kind.LIST, Kind.OBJECT)


class Operations(Kinds):
    def step(self, holder: Expr, step: Expr) -> Expr:
        """`holder[step]`, where the holder is not a path that is still being read."""
        if isinstance(holder, Const) and isinstance(step, Const):
            return _part_of(holder, step)
        step = self.checked_step(holder, step)
        path = self.path(holder, (step,))
        kind = self.element_kind(holder) if path.kind is ANY else ANY
        return path if kind is ANY else Path(kind, holder, (step,))

    def checked_step(self, holder: Expr, step: Expr) -> Expr:
        if step.kind is Kind.NUMBER:
            is_valid = not isinstance(step, Const) or type(step.value) is int
        else:
            is_valid = step.kind in (Kind.STRING, ANY) and not is_null(step)
        if not is_valid:
            raise Mistake("type-mismatch", f"uses {described(step)} as a key or a whole index")
        needed = _STEP_KINDS.get(holder.kind)
        if needed is None or not fits(step, needed) or is_null(holder):
            predicate = f"reads {quote(render(step))} from {described(holder)}"
            raise Mistake("type-mismatch", predicate, _STEP_HINTS.get(holder.kind, ""))
        return self.settle(step, needed)

    def slice(self, whole: Expr, bounds: Sequence[Expr]) -> Expr:
        if whole.kind not in (Kind.STRING, Kind.LIST, ANY) or is_null(whole):
            raise Mistake("type-mismatch", f"slices {described(whole)}, not a list or a string")
        bounds = [tree.NULL if is_null(each) else self.expect(each, Kind.NUMBER) for each in bounds]
        for bound in bounds:
            if isinstance(bound, Const) and type(bound.value) is float:
                raise Mistake("type-mismatch", f"slices at {described(bound)}, which is not whole")
        return Call(whole.kind, "slice", (whole, *bounds))

    def compare(self, operator: str, left: Expr, right: Expr) -> Expr:
        if operator in ("==", "!=", "is", "is not") and (is_null(left) or is_null(right)):
            test = self._is_null(right if is_null(left) else left)
            return test if operator in ("==", "is") else tree.Not(_BOOLEAN, test)
        if operator in ("is", "is not"):
            raise Mistake("unsupported", "uses `is` on something other than None", "write `==`")
        if operator in ("in", "not in"):
            test = self._membership(left, right)
            return test if operator == "in" else tree.Not(_BOOLEAN, test)
        call = self.call(operator, (left, right))
        if operator in ("==", "!="):
            if isinstance(right, Const):
                self.check_options(left, (right.value,))
            elif isinstance(left, Const):
                self.check_options(right, (left.value,))
        return call

    def choice(self, test: Expr, then: Expr, otherwise: Expr) -> Expr:
        return tree.IfElse(common_kind((then.kind, otherwise.kind)), test, then, otherwise)

    def function(self, name: str, args: Sequence[Expr]) -> Expr:
        match name, args:
            case "any" | "all", (source,):
                return self._quantifier(self.require(source, Kind.LIST), every=name == "all")
            case "sum" | "min" | "max", (source,):
                return self._aggregate(name, self.expect(source, Kind.LIST))
            case "min" | "max", (_, _, *_):
                return self._aggregate(name, Call(Kind.LIST, "list", tuple(args)))
            case "get", (path, default):
                return self._get(path, default)
            case "matches", (text, pattern):
                return tree.Matches(_BOOLEAN, self.expect(text, Kind.STRING), self.pattern(pattern))
            case "visits", (Const(value=str(node)),):
                return self._visits(node)
            case "now", ():
                return tree.Now(Kind.DATETIME)
            case "steps", ():
                return tree.Steps(Kind.NUMBER)
            case "round", (_, digits) if not _is_digit_count(digits):
                hint = f"give a whole constant from -{_MOST_DIGITS} to {_MOST_DIGITS}"
                raise Mistake("bad-call", f"rounds to {quote(render(digits))} digits", hint)
            case "has_word", (_, _):
                return self.search(name, args)
            case ("abs" | "len" | "round" | "days" | "hours" | "minutes", (_,)) | ("round", (_, _)):
                return self.call(name, args)
        predicate = f"calls `{name}` with the wrong arguments"
        raise Mistake("bad-call", predicate, f"write `{FUNCTIONS[name]}`")

    def search(self, name: str, args: Sequence[Expr]) -> Expr:
        """`has_word`, `startswith` or `endswith`: each looks for one string, or any of a list."""
        call = self.call(name, args)
        sought = call.args[1]
        if sought.kind is Kind.LIST and self.element_kind(sought) not in (Kind.STRING, ANY):
            raise Mistake("type-mismatch", f"gives `{name}` a list of something other than strings")
        if isinstance(sought, Const):
            for word in sought.value if sought.kind is Kind.LIST else [sought.value]:
                if type(word) is not str or (name == "has_word" and not word.strip()):
                    predicate = f"gives `{name}` {described(constant(word))} to look for"
                    raise Mistake("type-mismatch", predicate, "give it strings that are not blank")
        return call

    def pattern(self, source: Expr) -> Pattern:
        if not isinstance(source, Const) or source.kind is not Kind.STRING:
            predicate = f"uses {quote(render(source))} as a pattern"
            raise Mistake("bad-pattern", predicate, "a pattern is a string literal or a param")
        refuse_backspace(source.value)
        return self.scope.pattern(source.value)

    def _is_null(self, operand: Expr) -> Expr:
        if isinstance(operand, tree.Label):
            hint = "when a classifier fails, the run goes to its `fallback`"
            raise Mistake("type-mismatch", "tests a label for null, which it never is", hint)
        return tree.IsNull(_BOOLEAN, operand)

    def _membership(self, item: Expr, holder: Expr) -> Expr:
        if holder.kind is not Kind.LIST or is_null(item):
            item, holder = self.call("in", (item, holder)).args
        if holder.kind is not Kind.LIST:
            return Call(_BOOLEAN, "in", (item, holder))
        holder = self.settle_elements(holder, item.kind)
        kind = self.element_kind(holder)
        if not fits(item, kind):
            predicate = f"looks for {described(item)} in {quote(render(holder))}, a list of {kind}s"
            raise Mistake("type-mismatch", predicate)
        item = self.settle(item, kind)
        if isinstance(holder, Const):
            self.check_options(item, holder.value)
        elif isinstance(item, Const):
            self.check_element_options(holder, [item.value])
        return Call(_BOOLEAN, "in", (item, self.with_checked_elements(holder)))

    def _quantifier(self, source: Expr, *, every: bool) -> Expr:
        match source:
            case Const(value=[]):
                return constant(every)
            case Const(value=list(values), name=""):
                return self._quantifier(unfolded(values), every=every)
            case Call(function="list", args=elements):
                operands = tuple(map(self.condition, elements))
                return tree.And(_BOOLEAN, operands) if every else tree.Or(_BOOLEAN, operands)
        over = source if isinstance(source, Comprehension) else self.each_of(source)
        tested = Comprehension(Kind.LIST, self.condition(over.element), over.loops)
        return tree.Quantifier(_BOOLEAN, every, tested)

    def _aggregate(self, name: str, source: Expr) -> Expr:
        elements = source.args if isinstance(source, Call) and source.function == "list" else ()
        kinds = {each.kind for each in elements} - {ANY} or {self.element_kind(source)}
        if name == "sum":
            kind = Kind.DURATION if Kind.DURATION in kinds else Kind.NUMBER
        else:
            kind = Kind.DATETIME if Kind.DATETIME in kinds else min(kinds)
        source = self.settle_elements(source, kind)
        given = self.element_kind(source)
        if given not in (kind, ANY) or kind not in (*ORDERED, ANY):
            hint = "count with `len([x for x in items if ...])`" * (given is _BOOLEAN)
            raise Mistake("type-mismatch", f"takes the `{name}` of a list of {given}s", hint)
        for element in elements:
            self.expect(element, kind)
        result = kind if name == "sum" else given
        return Call(result, name, (self.with_checked_elements(source),))

    def with_checked_elements(self, source: Expr) -> Expr:
        """A list whose elements are declared is read one by one, as only a read checks them.

        Otherwise `5 in ids` would be plain false for `["5"]`, and a block list would let it by.
        """
        declared = None if isinstance(source, Comprehension) else self.declared_element(source)
        return self.each_of(source) if declared else source

    def _get(self, path: Expr, default: Expr) -> Expr:
        if isinstance(path, Const) and path.name:
            return default if is_null(path) else path
        if isinstance(path, tree.FactRef):
            path = Path(path.kind, path, ())
        if not isinstance(path, Path):
            predicate = f"calls `get` on {quote(render(path))}, which is not a path"
            raise Mistake("bad-call", predicate, "write it like `get(order.amount, 0)`")
        if path.kind is not ANY and not is_null(default):
            default = self.expect(default, path.kind)
        # A default that reads as a datetime could be meant as text, so its use is left to decide.
        if path.kind is ANY and not (default.kind is Kind.STRING and fits(default, Kind.DATETIME)):
            path = self.expect(path, default.kind)
        assert isinstance(path, Path)
        return tree.Get(common_kind((path.kind, default.kind)), path, default)

    def _visits(self, node: str) -> Expr:
        if node in (START, END):
            raise Mistake("bad-node", f"counts visits to `{node}`, which is never in a path")
        if node not in self.scope.nodes:
            raise unknown("node", "counts visits to", node, self.scope.nodes)
        return tree.Visits(Kind.NUMBER, node)


def _is_digit_count(digits: Expr) -> bool:
    return (
        isinstance(digits, Const)
        and type(digits.value) is int
        and abs(digits.value) <= _MOST_DIGITS
    )


def _part_of(holder: Const, step: Const) -> Const:
    whole, key = holder.value, step.value
    if type(whole) is dict and type(key) is str:
        if key not in whole:
            raise unknown("key", f"looks in {quote(render(holder))} for", key, whole)
        return constant(whole[key], holder.name and holder.name + render_key(key))
    if type(whole) is list and type(key) is int and -len(whole) <= key < len(whole):
        return constant(whole[key], holder.name and f"{holder.name}[{key}]")
    raise Mistake("type-mismatch", f"reads {quote(render(step))} from {described(holder)}")
