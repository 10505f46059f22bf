"""Makes a witness as small and plain as it can be while it still shows the same thing."""

from collections.abc import Callable, Iterator
from typing import Any

from turnout.analysis.findings import Request
from turnout.engine.values import LARGEST_NUMBER

_MOST_ELEMENTS = 50  # past this, a list's length is the point, and its elements are left alone


def shrink(request: Request, still_shows: Callable[[], bool]) -> None:
    """Changes the request in place."""
    _shrink(request.labels, still_shows)
    path = request.path or []
    for position in reversed(range(len(path) - 1)[:_MOST_ELEMENTS]):
        node = path.pop(position)
        if not still_shows():
            path.insert(position, node)
    _shrink(request.state, still_shows)


def _shrink(container: Any, still_shows: Callable[[], bool]) -> None:
    keys = (
        list(container) if isinstance(container, dict) else range(len(container))[:_MOST_ELEMENTS]
    )
    for key in reversed(keys):
        before = container.copy()
        del container[key]
        if still_shows():
            continue
        _restore(container, before)
        if isinstance(container[key], dict | list):
            _shrink(container[key], still_shows)
            continue
        while _simplify(container, key, still_shows):
            pass


def _restore(container: Any, contents: Any) -> None:
    container.clear()
    (container.update if isinstance(container, dict) else container.extend)(contents)


def _simplify(container: Any, key: Any, still_shows: Callable[[], bool]) -> bool:
    value = container[key]
    for container[key] in _simpler(value):
        if still_shows():
            return True
    container[key] = value
    return False


def _simpler(value: Any) -> Iterator[Any]:
    """Values that are shorter to write, the shortest first."""
    if type(value) is str and len(words := value.split(" ")) <= _MOST_ELEMENTS:
        yield from (" ".join(words[:n] + words[n + 1 :]) for n in range(len(words)) if words[1:])
    elif type(value) is float or (type(value) is int and 2**64 < abs(value) <= LARGEST_NUMBER):
        usable = (near for near in _rounded(value) if abs(near) <= LARGEST_NUMBER)
        yield from (near for near in usable if len(str(near)) < len(str(value)))


def _rounded(number: float) -> Iterator[float]:
    """The number's neighbours with fewer digits."""
    steps = (0, 1, -1)
    yield from (round(number) + step for step in steps)
    for digits in range(17):
        mantissa, exponent = f"{number:.{digits}e}".replace(".", "").split("e")
        yield from (float(f"{int(mantissa) + step}e{int(exponent) - digits}") for step in steps)
