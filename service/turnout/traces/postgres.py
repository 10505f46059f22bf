"""PostgreSQL through psycopg. Every wait has a limit, so a hung server is one that is down."""

import re
import select
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from types import MappingProxyType
from typing import Any

from turnout.errors import SetupError, TurnoutError, Unavailable
from turnout.extras import needs_extra
from turnout.traces.database import PROMPT, Connection, Cursor, Database, Row, Schema

with needs_extra("postgres", "A PostgreSQL store"):
    import psycopg
    from psycopg.abc import Buffer, PQGen
    from psycopg.adapt import Dumper, Loader
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import TransactionStatus

_DEFAULTS = {"connect_timeout": int(PROMPT), "fallback_application_name": "turnout"}
_SESSION = (
    # Else a replica that hangs inside a commit would hold its locks against the others.
    "SET idle_in_transaction_session_timeout = '15s'",
    "SET default_transaction_isolation = 'read committed'",
    # Compiling a query takes longer than any of ours runs.
    "SET jit = off",
)
# A refused connection has no error code, only the server's words.
_REFUSALS = re.compile("authentication failed|no password|does not exist|pg_hba|permission denied")
_STREAMED_ROWS = 100


class _TextDumper(Dumper):
    """PostgreSQL's text cannot hold NUL. This escape keeps strings distinct and in order."""

    oid = psycopg.postgres.types["text"].oid

    def dump(self, obj: str) -> bytes:
        return obj.replace("\1", "\1\2").replace("\0", "\1\1").encode()


class _TextLoader(Loader):
    format = psycopg.pq.Format.BINARY

    def load(self, data: Buffer) -> str:
        return str(data, "utf-8").replace("\1\1", "\0").replace("\1\2", "\1")


class _BoundedConnection(psycopg.Connection[Row]):
    patience = PROMPT

    def wait(self, gen: PQGen[Any], interval: float = 0.1, timeout: float | None = None) -> Any:
        return super().wait(gen, interval, timeout or self.patience)


class _Connection:
    def __init__(self, parameters: dict[str, Any]) -> None:
        self._driver = _BoundedConnection.connect(
            autocommit=True, cursor_factory=psycopg.RawCursor, **parameters
        )
        self._driver.adapters.register_dumper(str, _TextDumper)
        self._driver.adapters.register_loader("text", _TextLoader)
        try:
            self._driver.execute(";".join(_SESSION))
        except psycopg.Error:
            self.close()
            raise

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Cursor:
        # A plan kept for a query suits only the parameters and the table size that it first met.
        prepare = sql.startswith("INSERT")
        return self._driver.execute(_numbered(sql), parameters, binary=True, prepare=prepare)

    def stream(self, sql: str, parameters: Sequence[Any] = (), /) -> Iterator[Row]:
        cursor = self._driver.cursor(binary=True)
        return cursor.stream(_numbered(sql), parameters, size=_STREAMED_ROWS)

    def begin(self) -> None:
        self.execute("BEGIN")

    def wait_at_most(self, seconds: float) -> None:
        self._driver.patience = seconds

    def has_table(self, name: str) -> bool:
        sql = """SELECT 1 FROM pg_tables
            WHERE tablename = ? AND schemaname = ANY(current_schemas(false))"""
        return bool(self.execute(sql, [name]).fetchall())

    def is_reusable(self) -> bool:
        if self._driver.pgconn.transaction_status != TransactionStatus.IDLE:
            return False
        # An idle connection has something to read only when the server has hung up.
        poll = select.poll()
        poll.register(self._driver.fileno(), select.POLLIN)
        return not poll.poll(0)

    def close(self) -> None:
        self._driver.close()


class PostgreSQL(Database):
    dialect = MappingProxyType(
        {
            "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
            "text": 'TEXT COLLATE "C"',  # SQLite's order, so both give the same reports
            "bytes": "BYTEA",
            "compact": "",
            "lock": "SELECT pg_advisory_xact_lock(hashtext('turnout'))",
        }
    )
    driver_error = psycopg.Error

    def __init__(self, url: str, schema: Schema) -> None:
        given = _parse(url)
        self._parameters = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        port = f":{given['port']}" if "port" in given else ""
        name = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"
        super().__init__(name, schema)

    def _connect(self) -> Connection:
        return _Connection(self._parameters)

    def _explain(self, error: Exception) -> TurnoutError:
        # Later lines quote the rows.
        reason = str(error).partition("\n")[0]
        lasting = _REFUSALS.search(reason)
        return (SetupError if lasting else Unavailable)(f"cannot use `{self.name}`: {reason}")


def _parse(url: str) -> dict[str, Any]:
    """libpq quotes what it cannot read, and takes the end of a password with `@` for a host."""
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        given = None
    if given is None or any("@" in str(given.get(key)) for key in ("host", "port", "dbname")):
        raise SetupError(
            "the store's URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE; "
            "in a password, write @ as %40, / as %2F and % as %25"
        )
    return given


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)
