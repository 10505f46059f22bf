"""Reads YAML or JSON into a Document, refusing whatever would load as something it does not say."""

import json
import re
from typing import Any, NoReturn

import yaml
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from turnout.language.diagnostics import Source, quote
from turnout.language.document import Document, Span
from turnout.language.values import is_finite, is_unicode
from turnout.limits import ALIAS_CHARACTERS, MIB, RULE_FILE_BYTES, RULE_FILE_DEPTH

_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_NUMBER = re.compile(
    r"[-+]?(?:(?P<whole>0|[1-9][0-9]*)"
    r"|(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    r"|(?P<endless>\.(?:inf|Inf|INF|nan|NaN|NAN)))"
)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}]+')
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_QUOTED_OPERAND = re.compile(r""": +(?:"[^"]*"|'[^']*') +$""")
_QUOTE_IT = "put the whole value in single quotes"


def read_document(content: bytes, file: str) -> Document:
    """Raises RuleError if the text cannot be read through. Lesser errors are left in `errors`."""
    too_large = len(content) > RULE_FILE_BYTES
    document = Document(Source(file, b"" if too_large else content))
    if too_large:
        document.fail(
            (), "too-large", f"the file is over the limit of {RULE_FILE_BYTES // MIB} MiB"
        )
    builder = _Builder(document)
    text = document.source.text
    if stray := _NOT_TEXT.search(text):
        builder.fail(stray.start(), "encoding", "the file is not UTF-8 text", "save it as UTF-8")
    if _is_json(builder, text, file):
        _read_json(builder, text)
    else:
        _YamlReader(builder).read(text)
    if document.value is None:
        document.fail((), "empty-file", "the file is empty")
    return document


class _Open:
    """A list or mapping whose end has not been read yet."""

    __slots__ = ("key", "key_end", "key_start", "spans", "start", "value")

    def __init__(self, value: Any, start: int) -> None:
        self.value = value
        self.start = start
        self.spans: dict[str | int, Span] = {}
        self.key: str | None = None
        self.key_start = self.key_end = 0


class _Builder:
    """Assembles values from the parts of either syntax, in reading order."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.top = _Open([], 0)
        self.outer: list[_Open] = []

    def open(self, value: Any, start: int) -> None:
        self.check_depth(1, start)
        self.outer.append(self.top)
        self.top = _Open(value, start)

    def close(self, end: int) -> None:
        closed, self.top = self.top, self.outer.pop()
        self.document.spans[id(closed.value)] = closed.spans
        self.add(closed.value, closed.start, end)

    def add_bare(self, text: str, start: int, end: int) -> None:
        """Add an unquoted scalar. A key always keeps its spelling."""
        top = self.top
        if top.key is None and type(top.value) is dict:
            top.key, top.key_start, top.key_end = text, start, end
        elif text in _WORDS:
            self.add(_WORDS[text], start, end)
        elif text[0] <= "9" and (number := _NUMBER.fullmatch(text)):
            if number["endless"] or not is_finite(float(text)):
                self.fail(start, "bad-number", f"{quote(text)} is too large, or is not a number")
            self.add(int(text) if number["whole"] else float(text), start, end)
        else:
            self.add(text, start, end)

    def add(self, value: Any, start: int, end: int) -> None:
        top = self.top
        key = top.key
        if key is not None:
            top.key = None
            if key in top.value:
                self._report_duplicate(key)
            else:
                top.value[key] = value
                top.spans[key] = (top.key_start, top.key_end, start, end)
        elif type(top.value) is list:
            top.spans[len(top.value)] = span = (start, end, start, end)
            top.value.append(value)
            if not self.outer:
                self.document.value, self.document.span = value, span
        elif type(value) is str:
            top.key, top.key_start, top.key_end = value, start, end
        else:
            self.fail(start, "syntax", "a key must be text", _QUOTE_IT)

    def check_depth(self, added: int, offset: int) -> None:
        if len(self.outer) + added > RULE_FILE_DEPTH:
            self.fail(offset, "too-deep", f"values nest past the limit of {RULE_FILE_DEPTH} levels")

    def error(self, start: int, end: int, code: str, message: str, hint: str) -> None:
        self.document.error(self.document.source.locate(start, end), code, message, hint)

    def fail(self, offset: int, code: str, message: str, hint: str = "") -> NoReturn:
        self.document.fail(self.document.source.locate(offset, offset), code, message, hint)

    def _report_duplicate(self, key: str) -> None:
        top, locate = self.top, self.document.source.locate
        first, second = locate(*top.spans[key][:2]), locate(top.key_start, top.key_end)
        message = f"{quote(key)} is given twice, on line {first.line} and on line {second.line}"
        self.document.error(second, "duplicate-key", message, "keep one of them, or merge the two")


def _is_json(builder: _Builder, text: str, file: str) -> bool:
    """Valid JSON is read as JSON under any name, so that a digest alone fixes the meaning."""
    try:
        # Only the syntax is checked here: `_read_json` builds the values, with their positions.
        json.loads(text, parse_int=len, object_pairs_hook=len)
    except json.JSONDecodeError as error:
        if file.lower().endswith(".json") and text.strip():
            hint = "JSON has double quotes only, no comments, and no comma before `}` or `]`"
            builder.fail(error.pos, "syntax", f"this is not valid JSON: {error.msg}", hint)
        return False
    except RecursionError:
        builder.check_depth(RULE_FILE_DEPTH + 1, 0)
    return True


def _read_json(builder: _Builder, text: str) -> None:
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        start, end = match.span()
        if token[0] == '"':
            value = json.loads(token) if "\\" in token else token[1:-1]
            if not is_unicode(value):
                builder.fail(start, "encoding", "this text holds half of a surrogate pair")
            builder.add(value, start, end)
        elif token in "[{":
            builder.open([] if token == "[" else {}, start)
        elif token in "]}":
            builder.close(end)
        elif token in ("NaN", "Infinity", "-Infinity"):
            builder.fail(start, "bad-number", f"{quote(token)} is not a finite number")
        else:
            builder.add_bare(token, start, end)


class _YamlReader:
    """Works from libyaml's events, where tags, aliases and spellings can still be seen."""

    def __init__(self, builder: _Builder) -> None:
        self._builder = builder
        self._opened: list[Any] = []
        self._anchors: dict[str, Any] = {}
        self._measured: dict[int, tuple[Any, int, int]] = {}  # by the id of the value
        self._repeated = 0

    def read(self, text: str) -> None:
        try:
            self._read_events(CParser(text))
        except yaml.MarkedYAMLError as error:
            offset = error.problem_mark.index if error.problem_mark else 0
            problem = " ".join(filter(None, (error.problem, error.context)))
            message = f"this is not valid YAML: {problem}"
            self._builder.fail(offset, "syntax", message, _syntax_hint(text, offset, problem))
        except yaml.reader.ReaderError as error:
            offset = len(text.encode()[: error.position].decode(errors="ignore"))
            self._builder.fail(offset, "encoding", "YAML does not allow this control character")

    def _read_events(self, parser: Any) -> None:
        builder = self._builder
        for event in iter(parser.get_event, None):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if event.tag:
                    self._refuse_tag(event)
                self._opened.append(event)
                builder.open({} if kind is yaml.MappingStartEvent else [], event.start_mark.index)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._close(event)
            elif kind is yaml.AliasEvent:
                self._alias(event)

    def _scalar(self, event: Any) -> None:
        builder = self._builder
        start, end = event.start_mark.index, event.end_mark.index
        if event.tag:
            self._refuse_tag(event)
            if not event.value:
                builder.document.raise_errors()  # the tag was the value, so more would be noise
        if not builder.outer and not event.value:
            return  # an empty document, as after a final `---`
        if not builder.outer and builder.top.value:
            self._refuse_second_document(start)
        holder, key = builder.top.value, builder.top.key
        if event.style:
            builder.add(event.value, start, end)
        else:
            if not event.value:
                self._refuse_blank(start)
            builder.add_bare(event.value, start, end)
        if event.anchor:
            value = holder[-1] if type(holder) is list else holder.get(key, event.value)
            self._anchors[event.anchor] = value

    def _close(self, event: Any) -> None:
        builder, opening = self._builder, self._opened.pop()
        value = builder.top.value
        if "<<" in builder.top.spans:
            self._merge(builder.top)
        if len(builder.outer) == 1 and builder.outer[0].value:
            self._refuse_second_document(builder.top.start)
        builder.close(event.end_mark.index)
        if opening.anchor:
            self._anchors[opening.anchor] = value

    def _alias(self, event: Any) -> None:
        builder, start = self._builder, event.start_mark.index
        if event.anchor not in self._anchors:
            message = f"{quote('*' + event.anchor)} names no anchor that ends before it"
            builder.fail(start, "syntax", message, f"if it is text, {_QUOTE_IT}")
        value = self._anchors[event.anchor]
        size, depth = self._measure(value)
        self._repeated += size
        if self._repeated > ALIAS_CHARACTERS:
            message = f"aliases repeat more than the limit of {ALIAS_CHARACTERS // MIB} MiB"
            builder.fail(start, "too-large", message, "share large values through `params`")
        builder.check_depth(depth, start)
        builder.add(value, start, event.end_mark.index)

    def _measure(self, value: Any) -> tuple[int, int]:
        """About how many characters a value takes to write out, and how deeply it nests."""
        if not isinstance(value, list | dict):
            return len(str(value)) + 4, 0
        if id(value) not in self._measured:
            parts = [*value, *value.values()] if isinstance(value, dict) else value
            sizes, depths = zip((4, 0), *map(self._measure, parts), strict=True)
            self._measured[id(value)] = (value, sum(sizes), 1 + max(depths))
        return self._measured[id(value)][1:]

    def _merge(self, mapping: _Open) -> None:
        """Apply `<<`: the mapping's own keys win, and then the earlier of several."""
        merged, span = mapping.value.pop("<<"), mapping.spans.pop("<<")
        spans = self._builder.document.spans
        for other in merged if type(merged) is list else [merged]:
            if type(other) is not dict:
                self._builder.fail(span[2], "syntax", "`<<` merges mappings only")
            for key, value in other.items():
                mapping.value.setdefault(key, value)
                mapping.spans.setdefault(key, spans[id(other)][key])

    def _refuse_tag(self, event: Any) -> None:
        start, end = event.start_mark.index, event.end_mark.index
        message = f"YAML reads {quote(event.tag)} as a tag, and would drop it from the value"
        self._builder.error(start, end, "yaml-tag", message, f"negate with `not`, or {_QUOTE_IT}")

    def _refuse_blank(self, offset: int) -> None:
        builder, top = self._builder, self._builder.top
        if type(builder.outer[1].value if len(builder.outer) > 1 else top.value) is list:
            return  # business-rules files leave `value` and `params` blank
        if top.key is None:
            builder.error(offset, offset, "missing-value", "this entry is blank", "remove it")
            return
        hint = "give it one, such as `null`, `[]` or `{}`, or remove the key"
        if self._opened[-1].flow_style:
            hint = 'inside `{...}` a comma ends a value: put quotes around text, as in "a, b"'
        message = f"{quote(top.key)} has no value"
        builder.error(top.key_start, top.key_end, "missing-value", message, hint)

    def _refuse_second_document(self, offset: int) -> NoReturn:
        message = "a second YAML document starts here"
        self._builder.fail(offset, "syntax", message, "one file is one version: remove the `---`")


def _syntax_hint(text: str, offset: int, problem: str) -> str:
    if text[offset : offset + 1] == "\t" or "tab" in problem:
        return "indent with spaces, not tabs"
    if text.lstrip().startswith("```"):
        return "remove the Markdown fence around the file"
    if (stray := text.find("\xa0", max(offset - 200, 0), offset + 200)) >= 0:
        line = text.count("\n", 0, stray) + 1
        return f"line {line} has a no-break space, which YAML does not take for a space"
    if _QUOTED_OPERAND.search(text[text.rfind("\n", 0, offset) + 1 : offset][-200:]):
        return f"""YAML stops at the closing quote: {_QUOTE_IT}, as in `'"a" in tags'`"""
    if "escape" in problem:
        return "in double quotes YAML reads backslashes itself: use single quotes"
    return (
        f"check the indentation; if a value starts with a quote or `[`, or holds `: `, {_QUOTE_IT}"
    )
