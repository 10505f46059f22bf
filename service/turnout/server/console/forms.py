"""What a browser's forms send."""

from datetime import UTC, datetime

from msgspec import Struct

from turnout.errors import InvalidRequest


class Form(dict[str, str]):
    """A field that was not sent reads as empty."""

    def __missing__(self, name: str) -> str:
        return ""

    def time(self, name: str) -> datetime | None:
        """A browser's time field has no zone, and the console's times are UTC."""
        if not self[name]:
            return None
        try:
            time = datetime.fromisoformat(self[name])
        except ValueError:
            raise InvalidRequest(f"`{name}` must be a time such as 2027-01-31T09:00") from None
        return time if time.tzinfo else time.replace(tzinfo=UTC)


class Page(Struct):
    """One page of a long list."""

    start: int
    end: int
    total: int
    number: int

    @classmethod
    def of(cls, form: Form, total: int, size: int, holding: int = 0) -> "Page":
        """The page that the form asks for, or else the one that holds an index."""
        given = form["page"][:9]
        asked = int(given) if given.isdecimal() else holding // size + 1
        number = max(1, min(asked, -(-total // size)))
        return cls((number - 1) * size, min(number * size, total), total, number)
