"""Ages as people type them."""

import re
from datetime import timedelta

from turnout.errors import InvalidRequest

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_OLDEST = timedelta(days=36_500)


def parse_age(text: str) -> timedelta:
    if parts := re.fullmatch(r"([0-9]{1,8}) ?([smhdw])", text.strip()):
        return min(timedelta(**{_UNITS[parts[2]]: int(parts[1])}), _OLDEST)
    raise InvalidRequest(f"`{text}` is not an age such as `90m`, `12h` or `30d`")
