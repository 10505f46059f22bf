"""An error inside one value of a rule file, before it is tied to its place in the file."""

from turnout.language.tree import Kind

_NAMES = {Kind.OBJECT: "an object", Kind.ANY: "a value of any type"}


class Mistake(Exception):
    """`predicate` completes a sentence about a rule: "reads `x`, which is not an input"."""

    def __init__(
        self, code: str, predicate: str, hint: str = "", span: tuple[int, int] | None = None
    ) -> None:
        self.code = code
        self.predicate = predicate
        self.hint = hint
        self.span = span  # offsets into the expression's text


def a(kind: Kind) -> str:
    """A kind's name, with its article."""
    return _NAMES.get(kind) or f"a {kind}"
