"""Parses an expression with Python's own parser. Nothing that it reads is ever executed."""

import ast
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from turnout.language.diagnostics import quote
from turnout.language.mistakes import Mistake
from turnout.limits import EXPRESSION_CHARACTERS, EXPRESSION_DEPTH

_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_JOINED_STRINGS = re.compile(r'""\s+r?""')
_KEYWORD_HINT = 'read a key that is a Python keyword with brackets, as in `message["from"]`'
_HABITS = (
    (r"&&|\|\||!(?!=)|\b(AND|OR|NOT)\b", "join conditions with `and`, `or` and `not`"),
    (r"""(?<!")"(?!")|'""", "close the string; if it holds ` #`, YAML took that for a comment"),
    (r"[“”‘’]", "use straight quotes"),
    (r"^\s*=", "this is an expression already, so it needs no leading `=`"),
    (r"(?<![=!<>])=(?!=)|===", "compare with `==`"),
    (r"\.(in|is|if|for)\b|\b(from|class|global|pass|return|import|async|with|as)\b", _KEYWORD_HINT),
    (r"\[\]\.", "read each element with a loop, as in `any(x.sku == 1 for x in order.items)`"),
)

# Warning filters are the whole process's: two threads could each restore the other's.
_filters_lock = threading.Lock()


@contextmanager
def without_warnings() -> Iterator[None]:
    """Python's parsers warn of spellings that they accept, such as an escape without an `r`."""
    with _filters_lock, warnings.catch_warnings(action="ignore"):
        yield


def too_deep() -> Mistake:
    predicate = f"has an expression that nests past the limit of {EXPRESSION_DEPTH} levels"
    return Mistake("too-deep", predicate, "give a part of it a name, as a fact")


def _without_strings(code: str) -> str:
    return _STRING.sub('""', code)


class Syntax:
    """An expression's text, and Python's tree for it."""

    def __init__(self, text: str) -> None:
        if len(text) > EXPRESSION_CHARACTERS:
            predicate = f"has an expression over the limit of {EXPRESSION_CHARACTERS:,} characters"
            raise Mistake("too-large", predicate, "move long lists into `params`")
        self.text = text
        self._code = text.strip()
        self._is_normalized = unicodedata.is_normalized("NFKC", text)
        self._shift = len(text) - len(text.lstrip())
        if not self._code:
            raise Mistake("syntax", "has an empty expression")
        if "\n" in self._code or "\r" in self._code:
            self._code = f"({self._code}\n)"
            self._shift -= 1

    def parse(self) -> ast.expr:
        if "#" in self._code and "#" in _without_strings(self._code):
            # YAML joins the lines of a `>` block, so a comment would swallow all that follows.
            hint = "put the comment on a line above, or in `description`"
            raise Mistake("syntax", "has a `#` comment inside an expression", hint)
        try:
            with without_warnings():
                return ast.parse(self._code, mode="eval").body
        except SyntaxError as error:
            raise self._syntax_error(error) from None
        except ValueError:
            raise Mistake("syntax", "has an expression with a null character") from None
        except (RecursionError, MemoryError):
            raise too_deep() from None

    def span(self, node: ast.expr) -> tuple[int, int]:
        end = self._offset(node.end_lineno or 1, node.end_col_offset or 0)
        return self._offset(node.lineno, node.col_offset), end

    def quote(self, node: ast.expr) -> str:
        return quote(self.text[slice(*self.span(node))])

    def lacks_comma(self, node: ast.expr) -> bool:
        """Whether the node is several strings side by side, which Python reads as one."""
        return (
            isinstance(node, ast.Constant)
            and self._joins_strings
            and bool(_JOINED_STRINGS.search(_without_strings(self.text[slice(*self.span(node))])))
        )

    def is_bracketed(self, node: ast.expr) -> bool:
        return self.text[: self.span(node)[0]].rstrip().endswith("(")

    @cached_property
    def _joins_strings(self) -> bool:
        return bool(_JOINED_STRINGS.search(_without_strings(self._code)))

    def name(self, node: ast.Name | ast.Attribute) -> str:
        """A name as it was written: Python would fold `µ` into `μ`, and miss the state's key."""
        name = node.id if isinstance(node, ast.Name) else node.attr
        if self._is_normalized:
            return name
        return self.text[slice(*self.span(node))].rpartition(".")[2].strip()

    def _offset(self, line: int, byte: int) -> int:
        lines = self._code.encode().splitlines(keepends=True)
        before = b"".join([*lines[: line - 1], *(each[:byte] for each in lines[line - 1 : line])])
        return min(max(len(before.decode(errors="ignore")) + self._shift, 0), len(self.text))

    def _syntax_error(self, error: SyntaxError) -> Mistake:
        if "too many nested" in error.msg:
            return too_deep()
        bare = _without_strings(self._code)
        hint = next((hint for habit, hint in _HABITS if re.search(habit, bare)), "")
        start = self._offset(error.lineno or 1, 0) + max(error.offset or len(self._code), 1) - 1
        start = min(start, len(self.text.rstrip()) - 1)
        reason = re.split(r"\. |; | \(detected", error.msg)[0]
        predicate = f"has an expression that does not parse: {reason}"
        return Mistake("syntax", predicate, hint, (start, start + 1))
