"""The classes, with their descriptions and former names. A retired class keeps its row."""

from collections.abc import Iterable

from farsighted.project.records import LabelClass
from farsighted.project.store.database import Database


class Classes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[LabelClass]:
        """The classes in use, oldest first."""
        query = "SELECT key, name, description FROM classes WHERE NOT retired ORDER BY key"
        return [LabelClass(*row) for row in self._database.run(query)]

    def names(self, or_retired: bool = False) -> dict[int, str]:
        query = "SELECT key, name FROM classes WHERE ? OR NOT retired ORDER BY key"
        return dict(self._database.run(query, or_retired))

    def successors(self) -> dict[int, int | None]:
        """For each retired class, the one that it was merged into, or None if it was deleted."""
        return dict(self._database.run("SELECT key, successor FROM classes WHERE retired"))

    def former_names(self) -> dict[str, int]:
        return dict(self._database.run("SELECT name, class FROM former_class_names"))

    def add(self, names: Iterable[str]) -> None:
        rows = [(name,) for name in names]
        self._database.run_many("INSERT INTO classes (name) VALUES (?)", rows)
        self._database.run_many("DELETE FROM former_class_names WHERE name = ?", rows)

    def describe(self, key: int, description: str | None) -> None:
        self._database.run("UPDATE classes SET description = ? WHERE key = ?", description, key)

    def rename(self, key: int, name: str) -> None:
        self._remember_name(key)
        self._database.run("UPDATE classes SET name = ? WHERE key = ?", name, key)
        self._database.run("DELETE FROM former_class_names WHERE name = ?", name)

    def retire(self, key: int, successor: int | None) -> None:
        """Merge a class into ``successor``, or delete it."""
        run = self._database.run
        run(
            "UPDATE classes SET retired = 1, successor = ?2 WHERE ?1 IN (key, successor)",
            key,
            successor,
        )
        if successor is None:
            run("DELETE FROM former_class_names WHERE class = ?", key)
        else:
            self._remember_name(key)
            run("UPDATE former_class_names SET class = ? WHERE class = ?", successor, key)

    def _remember_name(self, key: int) -> None:
        self._database.run(
            "INSERT OR REPLACE INTO former_class_names SELECT name, key FROM classes WHERE key = ?",
            key,
        )
