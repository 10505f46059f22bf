"""Templates, always escaped, and the policy that lets a page run nothing and fetch nothing."""

import re
from base64 import b64encode
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from turnout.language import render as render_expression
from turnout.replay import Report, wording
from turnout.server.console.flows import flows
from turnout.server.console.layout import shortened
from turnout.traces.wording import counted

SHOWN_CHARACTERS = 20_000

_STATIC = files(__package__) / "static"
# Both are part of each page, so a saved page or a report is whole and needs no second request.
_STYLE = (_STATIC / "console.css").read_text(encoding="utf-8")
_ICON = "data:image/svg+xml;base64," + b64encode((_STATIC / "icon.svg").read_bytes()).decode()

POLICY = (
    "default-src 'none'; img-src data:; base-uri 'none'; form-action 'self'; "
    f"style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'"
)


def link(path: str, form: Mapping[str, object] | None = None, /, **query: object) -> str:
    """Names travel in the query, where a slash or a `..` in one means nothing."""
    given = {name: value for name, value in {**(form or {}), **query}.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def pretty(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


def _clipped(text: str, most: int = SHOWN_CHARACTERS) -> str:
    more = len(text) - most
    return text if more <= 0 else f"{text[:most]}… and {more:,} more characters"


def _message(text: object) -> Markup:
    """Messages quote names in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(_clipped(str(text), 2_000)))))


def _compact(count: int) -> str:
    if count < 10_000:
        return f"{count:,}"
    for size, suffix in ((10**9, "B"), (10**6, "M")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{suffix}"
    return f"{count / 1_000:.3g}k"


def _share(part: int, whole: int) -> str:
    """Never rounded to all or nothing, which would be a different claim."""
    if part in (0, whole):
        return "100%" if part else "0%"
    return f"{min(max(part / whole, 0.001), 0.999):.1%}"


def _duration(span: timedelta) -> str:
    seconds = span.total_seconds()
    if abs(seconds) < 1:
        return f"{seconds * 1000:.1f} ms" if abs(seconds) < 0.01 else f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else str(timedelta(seconds=round(seconds)))


def _moment(time: datetime | str) -> str:
    return f"{msgspec.convert(time, datetime).astimezone(UTC):%Y-%m-%d %H:%M:%S}"


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(
    style=Markup(_STYLE), icon=_ICON, policy=POLICY, link=link, flows=flows, wording=wording
)
templates.filters.update(
    clipped=_clipped,
    compact=_compact,
    counted=counted,
    duration=_duration,
    expression=render_expression,
    message=_message,
    moment=_moment,
    number="{:,}".format,
    pretty=pretty,
    share=_share,
    shortened=shortened,
)


def render(template: str, **context: Any) -> str:
    return templates.get_template(template).render(context)


def report_page(report: Report) -> str:
    """A replay as one file that needs no server."""
    return render("report_file.html", report=report)
