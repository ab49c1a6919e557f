"""Copies of a store that are whole, whatever is being done to it, and the way back to one."""

import shutil
import sqlite3
import tempfile
from pathlib import Path

from pointuq_edge.errors import StoreError
from pointuq_edge.files import staged_file
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.store import schema
from pointuq_edge.runtime.store.database import Database, StoreDamaged
from pointuq_edge.runtime.store.journal import check_contents, connect, journal_of


def write_backup(database: Database, target: Path) -> None:
    """In the format that the store has. Of files that exist, only an earlier backup or another store is replaced."""
    file = target.expanduser().resolve()
    if file in (database.file.resolve(), journal_of(database.file)):
        raise StoreError(f"{target}: this is the store itself. Name another file for the backup.")
    if file.exists() and not _is_store(file):
        raise StoreError(f"{target}: this exists and is not a store. Name another file for the backup.")
    with database.reading() as current:
        if file.exists() and not current.execute("SELECT 1 FROM entries").fetchone():
            raise StoreError(f"{target}: an empty store would replace this one. Check which store is in use.")
        schema.check_structure(current, schema.format_of(current))
        check_contents(current)
        try:
            with staged_file(file) as staged, connect(staged, "mode=rwc") as copy:
                current.backup(copy)
                if database.file.exists():
                    shutil.copymode(database.file, staged)
        except (sqlite3.OperationalError, OSError) as error:
            advice = "Check the path, its permissions and the free space."
            raise StoreError(f"{target}: the backup cannot be written ({error}). {advice}") from error


def set_aside_if_damaged(database: Database) -> bool:
    """Says whether it is damaged or gone. The file itself stays, until it is replaced in one step."""
    try:
        database.check()
    except StoreDamaged:
        if (file := database.file).is_file() and file.stat().st_size:
            with tempfile.NamedTemporaryFile(prefix=f"{file.name}.damaged-", dir=file.parent, delete=False) as aside:
                shutil.copyfile(file, aside.name)
            warn("store-set-aside", f"{database.path}: it is damaged, and a copy is kept as {aside.name}")
        return True
    return False


def _is_store(file: Path) -> bool:
    try:
        with connect(file, "immutable=1") as connection:
            return connection.execute("PRAGMA application_id").fetchone()[0] == schema.APPLICATION_ID
    except sqlite3.DatabaseError:
        return False
