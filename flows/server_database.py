"""Prepare the embedded server's SQLite database. Prefect's migrations take seconds, so they run once per version."""

import asyncio
import fcntl
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

DATABASE = "prefect.db"


def prepare_database(home: Path) -> None:
    """A new home copies the empty database that the first home beside it left."""
    import prefect

    database, migrated = home / DATABASE, home / f"migrated-{prefect.__version__}"
    template = home.parent / f"empty-{prefect.__version__}.db"
    with (home / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if migrated.exists() and database.exists():
            return
        if database.exists() and any(home.glob("migrated-*")):
            _migrate()
        else:
            # Whatever a first start that was killed left behind.
            for leftover in [*home.glob("migrated-*"), *home.glob(f"{DATABASE}*")]:
                leftover.unlink()
            if template.exists():
                shutil.copyfile(template, database)
            else:
                _migrate()
                _keep_copy(database, template)
        migrated.touch()


def _migrate() -> None:
    from prefect.server.database import provide_database_interface

    asyncio.run(provide_database_interface().create_db())


def _keep_copy(database: Path, template: Path) -> None:
    draft = database.with_name(f"{DATABASE}.copy")
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(draft)) as copy:
        source.backup(copy)
    with suppress(OSError):
        os.replace(draft, template)
