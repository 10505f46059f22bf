"""The canonical short spelling of an expression, for explanations and messages."""

import json
from collections.abc import Iterable
from datetime import datetime
from keyword import iskeyword
from typing import Any

from turnout.language import tree
from turnout.language.tree import Expr

# How tightly each form binds, as in Python.
_CHOICE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _ATOM = range(9)

_INFIX = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in"), _COMPARISON),
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/", "//", "%"), _PRODUCT),
}
METHODS = ("lower", "upper", "strip", "startswith", "endswith")
EACH = "each"
RESERVED_NAMES = ("state", "params", "facts", "true", "false", "null")


def render(expr: Expr) -> str:
    return _spell(expr)[0]


def render_value(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=datetime.isoformat)


def render_key(key: str) -> str:
    """A step into an object: `.key`, or `["key"]` where a dot would not parse."""
    return f".{key}" if key.isidentifier() and not iskeyword(key) else f"[{render_value(key)}]"


def _operand(expr: Expr, binding: int) -> str:
    text, own = _spell(expr)
    return text if own >= binding else f"({text})"


def _list(parts: Iterable[Expr]) -> str:
    return ", ".join(map(render, parts))


def _spell(expr: Expr) -> tuple[str, int]:
    match expr:
        case tree.Call():
            return _call(expr)
        case tree.Not(operand=tree.IsNull(operand=operand)):
            return f"{_operand(operand, _SUM)} is not None", _COMPARISON
        case tree.Not(operand=tree.Call(function="in", args=(item, holder))):
            return f"{_operand(item, _SUM)} not in {_operand(holder, _SUM)}", _COMPARISON
        case tree.Not(operand=operand):
            return f"not {_operand(operand, _NOT)}", _NOT
        case tree.IsNull(operand=operand):
            return f"{_operand(operand, _SUM)} is None", _COMPARISON
        case tree.And(operands=operands):
            return " and ".join(_operand(each, _NOT) for each in operands), _AND
        case tree.Or(operands=operands):
            return " or ".join(_operand(each, _AND) for each in operands), _OR
        case tree.IfElse(test=test, then=then, otherwise=otherwise):
            chosen = f"{_operand(then, _OR)} if {_operand(test, _OR)}"
            return f"{chosen} else {render(otherwise)}", _CHOICE
        case tree.Operator(name=name, subject=subject, value=value):
            text = f"{_operand(subject, _SUM)} {name}"
            return text if value is None else f"{text} {_operand(value, _SUM)}", _COMPARISON
        case tree.Path(base=base, steps=()):
            return _spell(base)
        case tree.Comprehension(loops=(loop,)) if _is_copy(expr):
            return _spell(loop.source)
    return _atom(expr), _ATOM


def _atom(expr: Expr) -> str:
    match expr:
        case tree.Const(name=name, value=value):
            return name or render_value(value)
        case tree.Path():
            return _path(expr)
        case tree.State():
            return "state"
        case tree.Local(name=name) | tree.Label(classifier=name):
            return name
        case tree.FactRef(name=name):
            return f"facts{render_key(name)}"
        case tree.Get():
            return f"get({_list(expr.children())})"
        case tree.Matches(text=text, pattern=pattern):
            return f"matches({render(text)}, {_pattern(pattern.source)})"
        case tree.Comprehension():
            return f"[{_comprehension(expr)}]"
        case tree.Quantifier(every=every, over=over):
            return f"{'all' if every else 'any'}({_comprehension(over)})"
        case tree.Visits(node=node):
            return f"visits({render_value(node)})"
    return "now()" if isinstance(expr, tree.Now) else "steps()"


def _path(path: tree.Path) -> str:
    steps = [
        render_key(step.value)
        if isinstance(step, tree.Const) and type(step.value) is str and not step.name
        else f"[{render(step)}]"
        for step in path.steps
    ]
    is_name = steps[0][0] == "." and steps[0][1:] not in RESERVED_NAMES
    if isinstance(path.base, tree.State) and is_name:
        return "".join(steps)[1:]
    return _operand(path.base, _ATOM) + "".join(steps)


def _pattern(source: str) -> str:
    is_raw = "\\" in source and '"' not in source and source.isprintable()
    return f'r"{source}"' if is_raw else render_value(source)


def _is_copy(expr: tree.Comprehension) -> bool:
    """Whether it is `[each for each in list]`, which the checker writes to check each element."""
    loop, *others = expr.loops
    is_plain = loop.name == EACH and loop.condition is None and not others
    return is_plain and render(expr.element) == EACH


def _comprehension(expr: tree.Comprehension) -> str:
    if _is_copy(expr):
        return render(expr.loops[0].source)
    parts = [render(expr.element)]
    for loop in expr.loops:
        parts.append(f"for {loop.name} in {_operand(loop.source, _OR)}")
        if loop.condition is not None:
            parts.append(f"if {_operand(loop.condition, _OR)}")
    return " ".join(parts)


def _call(call: tree.Call) -> tuple[str, int]:
    function, args = call.function, call.args
    if binding := _INFIX.get(function):
        left = _operand(args[0], binding + (binding == _COMPARISON))
        return f"{left} {function} {_operand(args[1], binding + 1)}", binding
    match function, args:
        case "truth", (operand,):
            return _spell(operand)
        case "neg", (operand,):
            return f"-{_operand(operand, _SIGN)}", _SIGN
        case "list", _:
            return f"[{_list(args)}]", _ATOM
        case "object", _:
            pairs = zip(args[::2], args[1::2], strict=True)
            return (
                f"{{{', '.join(f'{render(key)}: {render(item)}' for key, item in pairs)}}}",
                _ATOM,
            )
        case "slice", (whole, *bounds):
            ends = ("" if bound == tree.NULL else render(bound) for bound in bounds)
            return f"{_operand(whole, _ATOM)}[{':'.join(ends)}]", _ATOM
        case _, (text, *rest) if function in METHODS:
            return f"{_operand(text, _ATOM)}.{function}({_list(rest)})", _ATOM
        case _, (tree.Comprehension() as over,):
            return f"{function}({_comprehension(over)})", _ATOM
    return f"{function}({_list(args)})", _ATOM
