"""The uniform audit items, each with the prediction made before it was taught."""

from collections.abc import Iterable
from typing import NamedTuple

from farsighted.project.consensus import ClassKeys, as_merged
from farsighted.project.store.answers import Answers
from farsighted.project.store.classes import Classes
from farsighted.project.store.database import Database, from_json, to_json


class StoredAudit(NamedTuple):
    """A row of the table, with the item's agreed label and whether anyone has answered for it."""

    item: int
    predicted: ClassKeys | None
    truth: ClassKeys | None
    spent: float | None
    labelled: int
    batch: int
    newest: int
    unseen: int
    seen: bool


class Audits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def draw(self, items: Iterable[int], labelled: int, newest: int, unseen: int) -> None:
        """Note one batch's draws, so that those that nobody answers are known too."""
        batch = self._database.value("SELECT coalesce(max(batch), 0) + 1 FROM audits")
        self._database.run_many(
            "INSERT OR REPLACE INTO audits VALUES (?, NULL, NULL, ?, ?, ?, ?)",
            [(item, labelled, batch, newest, unseen) for item in items],
        )

    def among(self, items: Iterable[int]) -> set[int]:
        """Those that were drawn at random, for a goal or not."""
        query = (
            "SELECT item FROM (SELECT item FROM audits UNION ALL SELECT item FROM proof_draws)"
            " WHERE item IN ({})"
        )
        return {item for (item,) in self._database.run_among(query, items)}

    def unscored(self) -> list[int]:
        """Those that have been labelled since."""
        query = (
            "SELECT item FROM audits JOIN consensus USING (item)"
            " WHERE spent IS NULL AND classes IS NOT NULL ORDER BY item"
        )
        return [item for (item,) in self._database.run(query)]

    def score(self, predictions: dict[int, ClassKeys | None], labelled: int) -> None:
        spent = Answers(self._database).spent()
        self._database.run_many(
            "UPDATE audits SET predicted = ?, spent = ?, labelled = ?"
            " WHERE item = ? AND spent IS NULL",
            [(to_json(classes), spent, labelled, item) for item, classes in predictions.items()],
        )

    def all(self) -> list[StoredAudit]:
        """Those of items that are still in the pool, oldest first, in today's classes."""
        successors = Classes(self._database).successors()
        rows = self._database.run(
            "SELECT item, predicted, classes, spent, labelled, batch, newest, unseen,"
            " version IS NOT NULL FROM audits CROSS JOIN items ON key = item"
            " LEFT JOIN consensus USING (item) WHERE NOT missing ORDER BY batch, spent, item"
        )
        return [
            StoredAudit(
                item, said and as_merged(from_json(said), successors), from_json(truth), *rest
            )
            for item, said, truth, *rest in rows
        ]

    def unlabelled_after(self, key: int) -> int:
        """How many items with a higher key have no label."""
        query = (
            "SELECT count(*) FROM items LEFT JOIN consensus ON key = item"
            " WHERE key > ? AND NOT missing AND problem IS NULL AND classes IS NULL"
        )
        return int(self._database.value(query, key))
