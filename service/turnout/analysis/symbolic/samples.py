"""Short, plain texts that a regular expression is likely to match."""

import re
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

_MOST = 64
_PLAIN_FIRST = "a1 A-.z9_@\n"


def samples(pattern: str) -> list[str]:
    """One for each alternative. Anchors are ignored, so the caller must test what it gets."""
    return _sequence(_parser.parse(pattern))


def _sequence(parts: Any) -> list[str]:
    """The plainest text, and then those that differ from it in one part."""
    options = [_part(parts.state, operation, argument) for operation, argument in parts]
    plainest = [choices[0] for choices in options]
    texts = ["".join(plainest)]
    for position, choices in enumerate(options):
        for choice in choices[1 : _MOST - len(texts) + 1]:
            texts.append("".join([*plainest[:position], choice, *plainest[position + 1 :]]))
    return list(dict.fromkeys(texts))


def _part(state: Any, operation: Any, argument: Any) -> list[str]:
    match operation.name:
        case "LITERAL":
            return [chr(argument)]
        case "SUBPATTERN":
            return _sequence(argument[-1])
        case "BRANCH":
            branches = [_sequence(branch) for branch in argument[1]]
            return [each[0] for each in branches] + [text for each in branches for text in each[1:]]
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, repeated = argument
            once = _sequence(repeated)
            longer = [once[0] * (least + 1), once[0] * min(most, least + 8)] if most > least else []
            return [*(text * least for text in once), *longer]
        case "IN" | "ANY" | "NOT_LITERAL":
            return _characters(state, operation, argument) or [""]
    return [""]


def _characters(state: Any, operation: Any, argument: Any) -> list[str]:
    accepts: re.Pattern[str] = _compiler.compile(_parser.SubPattern(state, [(operation, argument)]))
    named = [
        chr(code)
        for kind, value in (argument if operation.name == "IN" else [])
        for code in {"LITERAL": [value], "RANGE": value}.get(kind.name, [])
    ]
    plain = [character for character in _PLAIN_FIRST if accepts.match(character)]
    return list(dict.fromkeys([*plain[:1], *filter(accepts.match, named), *plain[1:3]]))
