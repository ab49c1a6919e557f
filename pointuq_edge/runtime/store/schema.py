"""The store's tables, and formats 1 and 2 as views of them. docs/store.md describes each column."""

import json
import sqlite3

from pointuq_edge.runtime.names import StoredName, canonical
from pointuq_edge.runtime.store.blobs import unpack
from pointuq_edge.runtime.store.entries import CHOICE, Entry
from pointuq_edge.runtime.store.scans import look_of

FORMAT = 3
APPLICATION_ID = int.from_bytes(b"PtUQ", "big")
# Nearly any part of a change moves this sum, so it shows a file that has only some of one.
TALLY = """(SELECT total(changed_ns % 1000003) FROM entries) + (SELECT count(*) FROM replaced)
    + (SELECT total(number + undone) FROM history) + (SELECT count(*) FROM scans)"""

_ENTRY = """kind TEXT NOT NULL, id TEXT NOT NULL, class TEXT, changed_ns INTEGER NOT NULL, value TEXT NOT NULL,
    shape TEXT NOT NULL, look TEXT NOT NULL, content TEXT NOT NULL, detail TEXT NOT NULL,
    enrolled_ns INTEGER NOT NULL"""
_TABLES = (
    f"CREATE TABLE main.entries ({_ENTRY}, PRIMARY KEY (kind, id))",
    f"CREATE TABLE main.replaced ({_ENTRY}, change INTEGER NOT NULL, PRIMARY KEY (change, kind, id))",
    """CREATE TABLE main.scans (content TEXT PRIMARY KEY NOT NULL, shape TEXT NOT NULL,
        points BLOB NOT NULL, colours BLOB, crop BLOB, mesh BLOB, view BLOB)""",
    """CREATE TABLE main.history (
        number INTEGER PRIMARY KEY, time_ns INTEGER NOT NULL, summary TEXT NOT NULL, undone INTEGER NOT NULL)""",
    "CREATE TABLE main.revision (token INTEGER, tally REAL)",
    "INSERT INTO main.revision VALUES (NULL, 0)",
    *(f"CREATE INDEX main.entries_by_{column} ON entries ({column})" for column in ("class", "shape", "content")),
    "CREATE INDEX main.replaced_by_content ON replaced (content)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_OLD_TABLES = ("scans", "names", "classes", "revision")  # and `features`, a cache that is no longer read


def view_as_current(connection: sqlite3.Connection, found: int) -> None:
    """Temporary views hide an older store's tables, and are never written to the file."""
    if found < FORMAT:
        for name, query in _as_current(connection, found, "main.scans").items():
            connection.execute(f"CREATE TEMP VIEW {name} AS {query}")


def upgrade(connection: sqlite3.Connection) -> None:
    """From an empty database or an older format. The caller's transaction makes it all or nothing."""
    if (found := format_of(connection)) == FORMAT:
        return
    if found:
        connection.execute("DROP TABLE IF EXISTS features")
        connection.execute("DROP TABLE IF EXISTS revision")
        connection.execute("ALTER TABLE scans RENAME TO old_scans")
    for statement in _TABLES:
        connection.execute(statement)
    if found:
        queries = _as_current(connection, found, "old_scans")
        connection.execute(f"INSERT INTO entries {queries['entries']}")
        connection.execute(f"INSERT INTO scans {queries['scans']}")
        for table in ("old_scans", "names", "classes"):
            connection.execute(f"DROP TABLE IF EXISTS {table}")


def format_of(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def check_structure(connection: sqlite3.Connection, found: int = FORMAT) -> None:
    """SQLite's integrity check. If an older format is given, its cache is left out."""
    tables = {name for (name,) in connection.execute("SELECT name FROM main.sqlite_master")}
    for part in tables.intersection(_OLD_TABLES) if 0 < found < FORMAT else [1]:
        if (verdict := connection.execute(f"PRAGMA main.integrity_check({part})").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])


def _as_current(connection: sqlite3.Connection, found: int, scans: str) -> dict[str, str]:
    """For each table that is read, a query that gives its rows from a store of format 1 or 2."""
    connection.create_function("canonical", 1, lambda name: name and canonical(name), deterministic=True)
    connection.create_function("look_of", 1, look_of, deterministic=True)
    connection.create_function("name_value", 3, _name_value)
    connection.create_function("choice_id", 1, lambda name: Entry.of_class(CHOICE, name, "").id)
    lacking = ", NULL AS crop, id AS shape, look_of(colours) AS look, id AS content" if found == 1 else ""
    old = f"(SELECT rowid AS place, *{lacking} FROM {scans})"
    # A scan from format 1 has its id as its content. The cache serves many stores, so its colours must count too.
    content = "CASE WHEN class IS NULL THEN '' WHEN content = id THEN id || look ELSE content END AS content"
    detail = "CASE WHEN class IS NULL THEN '' ELSE (look != '') || (typeof(crop) = 'blob') || '00' END"
    entries = f"""SELECT 'scan' AS kind, id, canonical(class) AS class, changed_ns, coalesce(source, '') AS value,
            shape, look, {content}, {detail} AS detail, (class IS NOT NULL) * place AS enrolled_ns FROM {old}
        UNION ALL SELECT 'name', id, canonical(class), changed_ns,
            CASE WHEN class IS NULL THEN '' ELSE name_value(description, encoder, vector) END, '', '', '', '', 0
            FROM main.names"""
    if found == 2:  # it did not tell a kind from a class of which nobody had said
        entries += f""" UNION ALL SELECT 'choice', choice_id(name), CASE WHEN instance = 1 THEN name END, changed_ns,
            CASE WHEN instance = 1 THEN '{json.dumps({"instance": True})}' ELSE '' END, '', '', '', '', 0
            FROM main.classes"""
    return {
        "entries": entries,
        "scans": f"""SELECT {content}, shape, points, colours, crop, NULL AS mesh, NULL AS view
            FROM {old} WHERE class IS NOT NULL""",
        "history": "SELECT 0 AS number, 0 AS time_ns, '' AS summary, 0 AS undone WHERE 0",
        "revision": "SELECT NULL AS token" if found == 1 else "SELECT token FROM main.revision",
    }


def _name_value(description: str | None, encoder: str | None, vector: bytes | None) -> str:
    return StoredName("", description, encoder, None if vector is None else unpack(vector, "<f4")).to_json()
