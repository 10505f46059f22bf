"""Users' files of texts: one text a line, or a CSV of texts and their right labels."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from msgspec import Struct

from turnout.classify.classifiers import check_text
from turnout.errors import InvalidRequest, LimitExceeded
from turnout.language.diagnostics import quote, unknown_name


class Sample(Struct, frozen=True):
    text: str
    label: str  # empty where no label fits


def read_texts(source: bytes, file: str) -> list[str]:
    lines = [line.strip() for line in _lines(source, file)]
    if not any(lines):
        raise InvalidRequest(f"{file}: the file holds no text")
    for number, line in enumerate(lines, 1):
        if line:
            with _at(file, number):
                check_text(line)
    return [line for line in lines if line]


def read_samples(source: bytes, file: str, labels: Collection[str]) -> list[Sample]:
    """Check the whole file first, so that a slip in its last row costs no tokens."""
    lines = _lines(source, file)
    start, delimiter, columns = _find_header(lines, file)
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    samples, line = [], start + 1
    while True:
        with _at(file, line):
            row = next(rows, None)
            if row is None:
                break
            if any(cell.strip() for cell in row):
                samples.append(_sample(row, columns, labels))
        line = start + rows.line_num + 1
    if not samples:
        raise InvalidRequest(f"{file}: there are no rows under the header")
    return samples


def _lines(source: bytes, file: str) -> list[str]:
    try:
        text = source.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InvalidRequest(f"{file}: the file is not UTF-8 text; save it as UTF-8")
    return list(io.StringIO(text, newline=None))


def _find_header(lines: list[str], file: str) -> tuple[int, str, list[str]]:
    """The number of the header's line, what separates its columns, and their names."""
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t|":
            columns = [name.strip('" \t\n').lower() for name in line.split(delimiter)]
            if columns.count("text") == columns.count("label") == 1:
                return number, delimiter, columns
    found = f"; its first line is {quote(lines[0].strip())}" if lines else ""
    raise InvalidRequest(f"{file}: no header names one column `text` and one `label`{found}")


def _sample(row: list[str], columns: list[str], labels: Collection[str]) -> Sample:
    cells = dict(zip(columns, (cell.strip() for cell in row), strict=False))
    if any(row[len(columns) :]) or not cells.keys() >= {"text", "label"}:
        raise InvalidRequest(
            f"the header has {len(columns)} columns and this row has {len(row)}; "
            "check its separators and quotes"
        )
    text, label = cells["text"], cells["label"]
    check_text(text)
    if label and label not in labels:
        raise InvalidRequest(unknown_name("label", label, labels))
    return Sample(text, label)


@contextmanager
def _at(file: str, line: int) -> Iterator[None]:
    try:
        yield
    except (InvalidRequest, LimitExceeded, csv.Error) as error:
        raise InvalidRequest(f"{file}:{line}: {error}") from None
