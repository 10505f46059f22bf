"""Checks a Document against a pydantic schema, and words each failure for the file's author."""

from collections.abc import Iterator
from functools import cache, reduce
from operator import getitem
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from turnout.language.diagnostics import quote, suggest
from turnout.language.document import Document, Where

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "`true` or `false`",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}


def validate(document: Document, schema: TypeAdapter[Any]) -> list[Where]:
    """Report each value that does not fit, and return where they are.

    A number where text is expected becomes the text as it was spelled: `1.10` stays "1.10".
    """
    failures = _failures(document, schema)
    numbers = [
        where
        for where, failure in failures
        if where and failure["type"] == "string_type" and type(failure["input"]) in (int, float)
    ]
    for where in numbers:
        holder = reduce(getitem, where[:-1], document.value)
        spelling = document.spelling(where)
        # An anchor or an alias is not the number's spelling.
        holder[where[-1]] = str(holder[where[-1]]) if spelling[0] in "&*" else spelling
    if numbers:
        failures = _failures(document, schema)
    blanks = {(error.line, error.column) for error in document.errors}
    for where, failure in failures:
        key = document.locate(where, key=True)
        if failure["input"] is not None or (key.line, key.column) not in blanks:
            _report(document, schema, where, failure)
    return [where for where, _ in failures]


def _failures(document: Document, schema: TypeAdapter[Any]) -> list[tuple[Where, ErrorDetails]]:
    try:
        schema.validate_python(document.value)
    except ValidationError as error:
        failures = error.errors(include_url=False)
        return [(_where(document.value, failure), failure) for failure in failures]
    return []


def _where(value: Any, failure: ErrorDetails) -> Where:
    """The failure's place, without the names that pydantic gives to the forms of a union."""
    steps = []
    for step in failure["loc"]:
        if _holds(value, step):
            value = value[step]
            steps.append(step)
    return (*steps, failure["loc"][-1]) if failure["type"] == "missing" else tuple(steps)


def _holds(value: Any, step: str | int) -> bool:
    return step in value if type(value) is dict else type(value) is list and type(step) is int


def _report(
    document: Document, schema: TypeAdapter[Any], where: Where, failure: ErrorDetails
) -> None:
    kind, subject = failure["type"], _subject(document, where)
    if kind == "missing":
        message = f"{_subject(document, where[:-1])} has no {quote(where[-1])}"
        document.error(where[:-1], "missing-key", message, key=True)
    elif kind == "extra_forbidden":
        message = f"{_subject(document, where[:-1])} has an unknown key, {quote(where[-1])}"
        keys = _keys_at(schema, where[:-1])
        hint = suggest(str(where[-1]), keys, f"choose from {', '.join(map(quote, keys))}")
        if where[0] == "inputs" and "type" not in document.value["inputs"][where[1]]:
            hint = f"{hint}; declare a field by its path, as in `order.amount: number`"
        document.error(where, "unknown-key", message, hint, key=True)
    elif kind in _EXPECTED:
        names_node = where[:1] == ("nodes",)
        is_unquoted = kind == "string_type" and failure["input"] is not None and not names_node
        hint = "put it in quotes" * is_unquoted
        document.error(where, "wrong-type", f"{subject} must be {_EXPECTED[kind]}", hint)
    elif kind == "literal_error":
        choices = failure["ctx"]["expected"].split("'")[1::2]
        given = document.spelling(where).strip()
        message = f"{subject} cannot be {quote(given)}"
        document.error(where, "bad-value", message, suggest(given, choices))
    elif kind.endswith("too_short"):
        document.error(where, "bad-value", f"{subject} is empty")
    else:
        reason = failure["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
        document.error(
            where, "bad-value", f"{subject} is not valid: {reason[:1].lower()}{reason[1:]}"
        )


def _subject(document: Document, where: Where) -> str:
    """What to call the value in a message: its key, and the rule that it belongs to."""
    if not where:
        return "the file"
    name = quote(where[-1])
    if isinstance(where[-1], int):
        name = f"item {where[-1] + 1} of {quote(where[-2]) if len(where) > 1 else 'the file'}"
    if len(where) < 2 or where[0] != "rules":
        return name
    rule = reduce(getitem, where[:2], document.value)
    if type(rule) is not dict:
        return name
    owner = f"rule {quote(rule.get('id', f'rule-{int(where[1]) + 1}'))}"
    return owner if len(where) == 2 else f"{name} of {owner}"


def _keys_at(schema: TypeAdapter[Any], where: Where) -> list[str]:
    """The keys that the schema allows in the mapping at `where`."""
    root = _json_schema(schema)

    def forms(part: Any) -> Iterator[dict[str, Any]]:
        if type(part) is not dict:
            return
        if "$ref" in part:
            yield from forms(root["$defs"][part["$ref"].rpartition("/")[2]])
        for form in (*part.get("oneOf", ()), *part.get("anyOf", ())):
            yield from forms(form)
        yield part

    found = list(forms(root))
    for step in where:
        parts = (
            form.get("properties", {}).get(step)
            or form.get("items" if type(step) is int else "additionalProperties")
            for form in found
        )
        found = [form for part in parts for form in forms(part)]
    return [key for form in found for key in form.get("properties", ())]


@cache
def _json_schema(schema: TypeAdapter[Any]) -> dict[str, Any]:
    return schema.json_schema()
