"""Making a new store, and bringing an older one up to the present format."""

import logging
import uuid
from collections.abc import Callable

from farsighted.project.store.database import FORMAT_VERSION, Database, UnwritableError

_log = logging.getLogger(__name__)


def create(database: Database) -> None:
    from farsighted.project.store import format_2

    with database.transaction():
        if database.format_version == 0:  # Another process may have been first.
            database.run("CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
            format_2.create_tables(database)
            database.set(uid=uuid.uuid4().hex)
            database.set_format_version(FORMAT_VERSION)


def upgrade(database: Database) -> None:
    """Where the disk refuses, upgrade a copy in memory, so that the project can still be read."""
    if database.format_version == FORMAT_VERSION:
        return
    try:
        _run_steps(database)
    except UnwritableError as error:
        _log.warning("The project is in an older format, and is open only for reading: %s", error)
        with database.read_only_copy(f"the project is open only for reading: {error}"):
            _run_steps(database)


def _run_steps(database: Database) -> None:
    """Each step commits together with its version, so a kill leaves it done or not begun."""
    from farsighted.project.store import format_2

    steps: dict[int, Callable[[Database], None]] = {1: format_2.upgrade}
    for version, step in steps.items():
        with database.transaction():
            if database.format_version == version:
                step(database)
                database.set_format_version(version + 1)
