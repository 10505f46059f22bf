"""The store's tables. A release that changes them appends a migration, and edits no old one."""

from turnout.errors import NotFound, SetupError
from turnout.traces.database import PATIENT, Connection, Database

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE turnout_schema (version INTEGER PRIMARY KEY)",
        # `twin` is 0, or tells apart different records that were given one id.
        """CREATE TABLE turnout_records (
            seq {serial}, run_id {text} NOT NULL, id {text} NOT NULL, twin BIGINT NOT NULL,
            at BIGINT NOT NULL, fork BIGINT NOT NULL, body {bytes} NOT NULL)""",
        "CREATE UNIQUE INDEX turnout_by_run ON turnout_records (run_id, id, twin)",
        # Both indexes grow at their end. One that led with the fork would dirty a page a row.
        "CREATE INDEX turnout_by_time ON turnout_records (at, fork)",
        """CREATE TABLE turnout_forks (
            id BIGINT PRIMARY KEY, kind {text} NOT NULL, ruleset {text} NOT NULL,
            outcome {text} NOT NULL, nodes {text} NOT NULL, rules {text} NOT NULL,
            body {bytes} NOT NULL)""",
        """CREATE TABLE turnout_counts (
            fork BIGINT NOT NULL, lane INTEGER NOT NULL, records BIGINT NOT NULL,
            PRIMARY KEY (fork, lane)) {compact}""",
        """CREATE TABLE turnout_versions (
            seq {serial}, ruleset {text} NOT NULL, digest {text} NOT NULL,
            version {text} NOT NULL, body {bytes} NOT NULL, UNIQUE (ruleset, digest, version))""",
        "CREATE TABLE turnout_last_good (ruleset {text} PRIMARY KEY, release {text} NOT NULL)",
        "CREATE TABLE turnout_answers (key {text} PRIMARY KEY, answer {text} NOT NULL) {compact}",
    ),
)


def migrate(database: Database, connection: Connection) -> None:
    if _version(database, connection) == len(MIGRATIONS):
        return
    connection.wait_at_most(PATIENT)
    connection.begin()
    connection.execute(database.dialect["lock"])
    # Another process may have done it while this one waited.
    for done in range(_version(database, connection), len(MIGRATIONS)):
        for statement in MIGRATIONS[done]:
            connection.execute(statement.format_map(database.dialect))
        connection.execute("INSERT INTO turnout_schema VALUES (?)", [done + 1])
    connection.execute("COMMIT")


def require_current(database: Database, connection: Connection) -> None:
    version = _version(database, connection)
    if version == 0:
        raise NotFound(f"there is no store at `{database.name}`: nothing was recorded there yet")
    if version < len(MIGRATIONS):
        raise SetupError(
            f"`{database.name}` was written by an older Turnout: "
            "run `turnout serve` on it once to upgrade it"
        )


def _version(database: Database, connection: Connection) -> int:
    if not connection.has_table("turnout_schema"):
        return 0
    [(version,)] = connection.execute("SELECT max(version) FROM turnout_schema").fetchall()
    if version > len(MIGRATIONS):
        raise SetupError(
            f"`{database.name}` was written by a newer Turnout (its schema is {version}, "
            f"and this release knows {len(MIGRATIONS)}): upgrade Turnout"
        )
    return int(version)
