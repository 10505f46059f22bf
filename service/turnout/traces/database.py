"""What the store needs of a database. All SQL is shared, and written with `?` for parameters."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, reduce
from operator import iadd
from typing import Any, ClassVar, Protocol
from weakref import WeakSet

from turnout.errors import InvalidRequest, TurnoutError

Row = tuple[Any, ...]

# How many seconds a statement may wait for a lock or for a silent server.
PROMPT = 2.0
PATIENT = 120.0

_ROWS_PER_STATEMENT = 100


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Cursor: ...

    def stream(self, sql: str, parameters: Sequence[Any] = (), /) -> Iterator[Row]:
        """A query's rows, few of which are in memory at once."""

    def begin(self) -> None: ...

    def wait_at_most(self, seconds: float) -> None: ...

    def has_table(self, name: str) -> bool: ...

    def is_reusable(self) -> bool: ...

    def close(self) -> None:
        """Also rolls back."""


# Makes sure that a new connection's tables can be used, or raises.
Schema = Callable[["Database", Connection], None]


class Database(ABC):
    """Lends connections, one to a thread at a time, and words the driver's errors."""

    dialect: ClassVar[Mapping[str, str]]  # fills the gaps in the schema's statements
    driver_error: ClassVar[type[Exception]]

    def __init__(self, name: str, schema: Schema) -> None:
        self.name = name
        self._schema = schema
        self._idle: list[Connection] = []
        _databases.add(self)

    @abstractmethod
    def _connect(self) -> Connection: ...

    @abstractmethod
    def _explain(self, error: Exception) -> TurnoutError: ...

    @contextmanager
    def connection(self, patience: float = PROMPT) -> Iterator[Connection]:
        connection = None
        try:
            connection = self._reuse()
            fresh = connection is None
            connection = connection or self._connect()
            connection.wait_at_most(patience)
            if fresh:
                self._schema(self, connection)
            try:
                yield connection
            finally:
                if connection.is_reusable():
                    self._idle.append(connection)
                    connection = None
        except self.driver_error as error:
            raise self._explain(error) from None
        except UnicodeEncodeError:
            raise InvalidRequest("a name or id is not valid Unicode") from None
        finally:
            if connection is not None:
                connection.close()

    @contextmanager
    def transaction(self, patience: float = PROMPT) -> Iterator[Connection]:
        with self.connection(patience) as connection:
            connection.begin()
            yield connection
            connection.execute("COMMIT")

    def query(self, sql: str, parameters: Sequence[Any] = (), wait: float = PROMPT) -> list[Row]:
        with self.connection(wait) as connection:
            return connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Generator[Row, None, None]:
        with self.connection(PATIENT) as connection:
            yield from connection.stream(sql, parameters)

    def commits_at_once(self) -> bool:
        """Whether a small commit would neither wait for the network nor open a connection."""
        return False

    def close(self) -> None:
        while connection := self._reuse():
            connection.close()

    def _reuse(self) -> Connection | None:
        with suppress(IndexError):
            while not (connection := self._idle.pop()).is_reusable():
                connection.close()
            return connection
        return None


def in_statements(sql: str, rows: Sequence[Row]) -> Iterator[tuple[str, list[Any]]]:
    """Fill `{rows}` with many rows a statement, which takes half the time of `executemany`."""
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        some = rows[start : start + _ROWS_PER_STATEMENT]
        yield _with_rows(sql, len(some), len(some[0])), reduce(iadd, some, [])


def insert(connection: Connection, sql: str, rows: Sequence[Row]) -> int:
    return sum(connection.execute(*statement).rowcount for statement in in_statements(sql, rows))


def marks(count: int) -> str:
    return f"({','.join('?' * count)})"


@lru_cache(maxsize=1024)
def _with_rows(sql: str, rows: int, columns: int) -> str:
    return sql.format(rows=",".join([marks(columns)] * rows))


def _close_before_fork() -> None:
    """No driver's connection survives being shared with a child. Each side opens new ones."""
    for database in list(_databases):
        database.close()


_databases: WeakSet[Database] = WeakSet()
os.register_at_fork(before=_close_before_fork)
