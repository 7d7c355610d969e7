"""The append-only label log, its classes, and the verdicts and audits that follow from it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from farsighted.project.consensus import ClassKeys, Logged, Verdict, decide
from farsighted.project.store.database import Database

_LOG = ", ".join(Logged._fields)
_VERDICTS = f"SELECT item, {', '.join(Verdict._fields)} FROM verdicts"


class Answers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def classes(self) -> dict[int, str]:
        return dict(self._database.run("SELECT key, name FROM classes ORDER BY key"))

    def add_classes(self, names: Iterable[str]) -> None:
        self._database.run_many("INSERT INTO classes (name) VALUES (?)", [(n,) for n in names])

    def rename_class(self, key: int, name: str) -> None:
        self._database.run("UPDATE classes SET name = ? WHERE key = ?", name, key)

    def last_key(self) -> int:
        return int(self._database.value("SELECT coalesce(max(key), 0) FROM answers"))

    def known_tokens(self, tokens: Iterable[str]) -> set[str]:
        rows = self._database.run_among("SELECT token FROM answers WHERE token IN ({})", tokens)
        return {token for (token,) in rows}

    def append(self, answers: Sequence[Logged], multilabel: bool) -> None:
        with self._database.transaction():
            histories = self.histories({answer.item for answer in answers})
            for answer in answers:
                histories[answer.item].append(answer)
            self._database.run_many(
                f"INSERT INTO answers ({_LOG}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(*answer[:2], to_json(answer.classes), *answer[3:]) for answer in answers],
            )
            self._database.run_many(
                "INSERT OR IGNORE INTO audits (item) VALUES (?)",
                [(answer.item,) for answer in answers if answer.audit],
            )
            last = self.last_key()
            verdicts = ((item, decide(log, multilabel)) for item, log in histories.items())
            self._database.run_many(
                "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(item, *map(to_json, v[:3]), *v[3:], last) for item, v in verdicts],
            )

    def histories(self, items: Iterable[int]) -> defaultdict[int, list[Logged]]:
        histories = defaultdict(list)
        query = f"SELECT {_LOG} FROM answers WHERE item IN ({{}}) ORDER BY key"
        for item, action, classes, *rest in self._database.run_among(query, items):
            histories[item].append(Logged(item, action, from_json(classes), *rest))
        return histories

    def verdicts(self, changed_after: int = 0) -> dict[int, Verdict]:
        query = f"{_VERDICTS} WHERE last_answer > ? ORDER BY last_answer, item"
        return _verdicts(self._database.run(query, changed_after))

    def verdicts_of(self, items: Iterable[int]) -> dict[int, Verdict]:
        return _verdicts(self._database.run_among(_VERDICTS + " WHERE item IN ({})", items))

    def disagreements(self) -> list[int]:
        """Ties first, then items that someone was unsure of, then those won by a majority."""
        rows = self._database.run(
            "SELECT item FROM verdicts WHERE disagreed OR (unsure AND classes IS NULL)"
            " ORDER BY classes IS NOT NULL, NOT disagreed, item"
        )
        return [item for (item,) in rows]

    def counts(self) -> dict[str, int]:
        labelled, disputed, unsure = self._database.run(
            "SELECT count(classes), total(classes IS NULL AND disagreed),"
            " total(classes IS NULL AND unsure) FROM verdicts"
        )[0]
        return {"labelled": labelled, "disputed": int(disputed), "unsure": int(unsure)}

    def class_counts(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        query = "SELECT classes, count(*) FROM verdicts WHERE classes IS NOT NULL GROUP BY classes"
        for classes, count in self._database.run(query):
            counts.update(dict.fromkeys(from_json(classes), count))
        return counts

    def spent(self) -> float:
        return float(self._database.value("SELECT total(spent) FROM answers"))

    def work_by_annotator(self) -> list[tuple[str, int, float]]:
        """Each person's name, items labelled and spend."""
        return self._database.run(
            "SELECT annotator, count(DISTINCT iif(action IN ('label', 'review'), item, NULL)),"
            " total(spent) FROM answers GROUP BY annotator"
        )

    def passed_over(self) -> dict[int, bool]:
        """For each unlabelled item that was skipped, whether someone was unsure of it."""
        query = "SELECT item, unsure FROM verdicts WHERE voters = '[]' AND passers != '[]'"
        return dict(self._database.run(query))

    def reviewed(self) -> list[int]:
        """The items whose last answer is a review."""
        rows = self._database.run(
            "SELECT item FROM answers AS review WHERE action = 'review'"
            " AND key = (SELECT max(key) FROM answers WHERE item = review.item)"
        )
        return [item for (item,) in rows]

    def any_audits(self) -> bool:
        return bool(self._database.run("SELECT 1 FROM audits LIMIT 1"))

    def audits_among(self, items: Iterable[int]) -> set[int]:
        rows = self._database.run_among("SELECT item FROM audits WHERE item IN ({})", items)
        return {item for (item,) in rows}

    def unscored_audits(self) -> set[int]:
        return {
            item for (item,) in self._database.run("SELECT item FROM audits WHERE spent IS NULL")
        }

    def score_audits(self, predictions: dict[int, ClassKeys | None], labelled: int) -> None:
        spent = self.spent()
        self._database.run_many(
            "UPDATE audits SET predicted = ?, spent = ?, labelled = ?"
            " WHERE item = ? AND spent IS NULL",
            [(to_json(classes), spent, labelled, item) for item, classes in predictions.items()],
        )

    def scored_audits(self) -> list[tuple[ClassKeys, ClassKeys, int, float]]:
        """Each one's prediction and truth, with the labels and spend when it was scored.

        The truth is a label, never a review: reviewers see the model's guess.
        """
        rows = self._database.run(
            "SELECT predicted, answers.classes, labelled, audits.spent"
            " FROM audits JOIN verdicts USING (item) JOIN answers ON answers.key = ("
            "   SELECT max(key) FROM answers WHERE item = audits.item AND action = 'label')"
            " WHERE predicted IS NOT NULL AND voters != '[]' ORDER BY audits.spent, answers.key"
        )
        return [(from_json(row[0]), from_json(row[1]), row[2], row[3]) for row in rows]


# A project has few distinct sets of classes or names, and very many rows that hold them.
@lru_cache(maxsize=4096)
def to_json(values: Any) -> str | None:
    return None if values is None else json.dumps(values)


@lru_cache(maxsize=4096)
def from_json(cell: str | None) -> Any:
    return None if cell is None else tuple(json.loads(cell))


def _verdicts(rows: Iterable[tuple]) -> dict[int, Verdict]:
    return {
        item: Verdict(from_json(classes), from_json(voters), from_json(passers), *rest)
        for item, classes, voters, passers, *rest in rows
    }
