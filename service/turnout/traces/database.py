"""What the store needs of a database. All SQL is shared, and written with `?` for parameters."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache, reduce
from operator import iadd
from typing import Any, ClassVar, Protocol, TypeVar
from weakref import WeakSet

from turnout.errors import InvalidRequest, TurnoutError

Row = tuple[Any, ...]
T = TypeVar("T")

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
        connection = self._borrow(patience)
        try:
            yield connection
        except (self.driver_error, UnicodeEncodeError) as error:
            raise self._worded(error) from None
        finally:
            self._give_back(connection)

    def transact(self, work: Callable[[Connection], T], patience: float = PROMPT) -> T:
        """Commit what `work` does, or none of it. Context managers would slow small commits."""
        connection = self._borrow(patience)
        try:
            connection.begin()
            result = work(connection)
            connection.execute("COMMIT")
        except (self.driver_error, UnicodeEncodeError) as error:
            raise self._worded(error) from None
        finally:
            self._give_back(connection)
        return result

    def change(self, sql: str, parameters: Sequence[Any]) -> int:
        """Commit one statement, and return how many rows it changed."""
        return self.transact(lambda connection: connection.execute(sql, parameters).rowcount)

    def query(
        self, sql: str, parameters: Sequence[Any] = (), patience: float = PROMPT
    ) -> list[Row]:
        with self.connection(patience) as connection:
            return connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Generator[Row, None, None]:
        with self.connection(PATIENT) as connection:
            yield from connection.stream(sql, parameters)

    def commits_at_once(self) -> bool:
        """Whether a small commit would neither wait for the network nor open a connection."""
        return False

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _borrow(self, patience: float) -> Connection:
        try:
            while not (connection := self._idle.pop()).is_reusable():
                connection.close()
        except IndexError:
            connection = self._open()
        connection.wait_at_most(patience)
        return connection

    def _open(self) -> Connection:
        try:
            with ExitStack() as on_failure:
                connection = on_failure.enter_context(closing(self._connect()))
                self._schema(self, connection)
                on_failure.pop_all()
        except self.driver_error as error:
            raise self._explain(error) from None
        return connection

    def _give_back(self, connection: Connection) -> None:
        if connection.is_reusable():
            self._idle.append(connection)
        else:
            connection.close()

    def _worded(self, error: Exception) -> TurnoutError:
        if isinstance(error, UnicodeEncodeError):
            return InvalidRequest("a name or id is not valid Unicode")
        return self._explain(error)


def in_statements(sql: str, rows: Sequence[Row]) -> Iterator[tuple[str, list[Any]]]:
    """Fill `{rows}` with many rows a statement, which takes half the time of `executemany`."""
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        some = rows[start : start + _ROWS_PER_STATEMENT]
        yield _with_rows(sql, len(some), len(some[0])), reduce(iadd, some, [])


def insert(connection: Connection, sql: str, rows: Sequence[Row]) -> int:
    if len(rows) == 1:
        return connection.execute(_with_rows(sql, 1, len(rows[0])), rows[0]).rowcount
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
