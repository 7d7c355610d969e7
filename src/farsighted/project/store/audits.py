"""The random audit items, each with the prediction made before it was taught."""

from collections.abc import Iterable

from farsighted.project.consensus import ClassKeys, as_merged
from farsighted.project.store.answers import Answers
from farsighted.project.store.classes import Classes
from farsighted.project.store.database import Database, from_json, to_json


class Audits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, items: Iterable[int]) -> None:
        query = "INSERT OR IGNORE INTO audits (item) VALUES (?)"
        self._database.run_many(query, [(item,) for item in items])

    def exist(self) -> bool:
        return bool(self._database.run("SELECT 1 FROM audits LIMIT 1"))

    def among(self, items: Iterable[int]) -> set[int]:
        rows = self._database.run_among("SELECT item FROM audits WHERE item IN ({})", items)
        return {item for (item,) in rows}

    def unscored(self) -> set[int]:
        query = "SELECT item FROM audits WHERE spent IS NULL"
        return {item for (item,) in self._database.run(query)}

    def score(self, predictions: dict[int, ClassKeys | None], labelled: int) -> None:
        spent = Answers(self._database).spent()
        self._database.run_many(
            "UPDATE audits SET predicted = ?, spent = ?, labelled = ?"
            " WHERE item = ? AND spent IS NULL",
            [(to_json(classes), spent, labelled, item) for item, classes in predictions.items()],
        )

    def scored(self) -> list[tuple[ClassKeys, ClassKeys, int, float]]:
        """Each one's prediction and agreed label, with the labels and spend when it was scored."""
        successors = Classes(self._database).successors()
        rows = self._database.run(
            "SELECT predicted, classes, labelled, spent FROM audits JOIN consensus USING (item)"
            " WHERE predicted IS NOT NULL AND classes IS NOT NULL ORDER BY spent, version, item"
        )
        return [
            (as_merged(from_json(predicted), successors), from_json(truth), labelled, spent)
            for predicted, truth, labelled, spent in rows
        ]
