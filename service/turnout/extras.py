"""Imports of optional dependencies, with the install command when one is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from turnout.errors import SetupError


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the import of anything that only the named extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(
            f"{purpose} needs the `{extra}` extra: "
            f"run `pip install '.[{extra}]'` in a clone of Turnout"
        ) from error
