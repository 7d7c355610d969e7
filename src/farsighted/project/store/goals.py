"""The project's goal, and the evidence for it."""

import json
import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from farsighted.project.consensus import ClassKeys, as_merged, decide
from farsighted.project.store.answers import Answers
from farsighted.project.store.classes import Classes
from farsighted.project.store.database import Database, UnwritableError, from_json
from farsighted.project.store.items import Items
from farsighted.quality.bounds import Draw

_ABSENT = "(row IS NULL OR missing) AND (missing OR problem IS NOT NULL)"


class Goal(NamedTuple):
    """A share to prove: of all labels being right or, with a class key to ``find``, of recall."""

    target: float
    find: int | None = None


class StoredProof(NamedTuple):
    """``labels`` is None once one of their classes has been deleted, which voids the proof."""

    attempt: int
    labels_version: int
    labels: list[ClassKeys] | None
    covered: int
    codes: bytes

    def label_of(self, item: int) -> ClassKeys | None:
        code = struct.unpack_from("<i", self.codes, 4 * item)[0] if self.reaches(item) else -1
        return None if code < 0 or self.labels is None else self.labels[code]

    def reaches(self, item: int) -> bool:
        return 4 * item < len(self.codes)


class Goals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self) -> Goal | None:
        """A goal to find a class follows it into a merge, and ends when it is deleted."""
        if (stored := self._database.setting("goal")) is None:
            return None
        goal = Goal(**stored)
        if goal.find is None:
            return goal
        find = Classes(self._database).successors().get(goal.find, goal.find)
        return None if find is None else goal._replace(find=find)

    def set(self, goal: Goal | None) -> None:
        """The evidence stays, so that setting a goal again grants no fresh chance."""
        self._database.set(goal=goal and goal._asdict())

    def note(self, goal: Goal, items_version: str, figures: dict[str, Any]) -> None:
        """Keep figures that take arrays to work out, so that `status` only has to read them."""
        with suppress(UnwritableError):
            self._database.set(goal_figures={"of": [*goal, items_version], "figures": figures})

    def noted(self, goal: Goal) -> dict[str, Any]:
        """Those figures, unless the goal or the items have changed since."""
        stored = self._database.setting("goal_figures", {})
        is_current = stored.get("of") == [*goal, Items(self._database).version]
        return stored["figures"] if is_current else {}

    def proof(self) -> StoredProof | None:
        query = "SELECT attempt, labels_version, labels, covered, codes FROM proof"
        for attempt, version, stored, covered, codes in self._database.run(query):
            successors, labels = Classes(self._database).successors(), json.loads(stored)
            is_void = any(successors.get(key, key) is None for keys in labels for key in keys)
            today = None if is_void else [as_merged(tuple(keys), successors) for keys in labels]
            return StoredProof(attempt, version, today, covered, codes)
        return None

    def confidence(self) -> bytes:
        return bytes(self._database.value("SELECT confidence FROM proof"))

    def chances(self) -> bytes:
        return bytes(self._database.value("SELECT chances FROM proof"))

    def draws(self) -> list[Draw]:
        query = "SELECT item, weight, step FROM proof_draws ORDER BY place"
        return [Draw(*row) for row in self._database.run(query)]

    def exits(self) -> dict[int, int]:
        return dict(self._database.run("SELECT item, draws FROM proof_exits"))

    def removed_labels(self) -> dict[int, ClassKeys]:
        """What people said of the `exits` that have been removed since. It is still evidence."""
        database = self._database
        query = "SELECT item FROM proof_exits CROSS JOIN items ON key = item WHERE removed"
        logs = Answers(database).histories(item for (item,) in database.run(query))
        multilabel, successors = database.setting("multilabel"), Classes(database).successors()
        agreed = {item: decide(log, multilabel, successors).classes for item, log in logs.items()}
        return {item: classes for item, classes in agreed.items() if classes is not None}

    def start_proof(self, proof: StoredProof, confidence: bytes, chances: bytes) -> None:
        with self._database.transaction():
            for table in ("proof", "proof_draws", "proof_exits"):
                self._database.run(f"DELETE FROM {table}")
            row = *proof[:2], json.dumps(proof.labels), *proof[3:], confidence, chances
            self._database.run("INSERT INTO proof VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def extend_proof(self, draws: Sequence[Draw], exits: Mapping[int, int]) -> None:
        with self._database.transaction():
            self._database.run_many("INSERT INTO proof_draws VALUES (NULL, ?, ?, ?)", draws)
            self._database.run_many("INSERT INTO proof_exits VALUES (?, ?)", exits.items())

    def recall_audit(self, find: int) -> bytes | None:
        return self._database.value("SELECT audit FROM recall_audits WHERE class = ?", find)

    def set_recall_audit(self, find: int, audit: bytes) -> None:
        self._database.run("INSERT OR REPLACE INTO recall_audits VALUES (?, ?)", find, audit)

    def reading(self) -> list[tuple[int, ClassKeys, float]]:
        """Each labelled item with its label and its spend, by when it was first answered."""
        rows = self._database.run(
            "SELECT item, consensus.classes, total(spent) FROM consensus JOIN answers USING (item)"
            " WHERE consensus.classes IS NOT NULL GROUP BY item ORDER BY min(key)"
        )
        return [(item, from_json(classes), spent) for item, classes, spent in rows]

    def absent(self) -> Iterable[int]:
        """Items that are missing, removed or unreadable, and so outside any claim."""
        return (key for (key,) in self._database.run(f"SELECT key FROM items WHERE {_ABSENT}"))

    def tied(self) -> list[int]:
        """Items in the claim that have answers, and no label because those disagree."""
        query = (
            "SELECT item FROM consensus CROSS JOIN items ON key = item"
            " WHERE classes IS NULL AND voters != '[]' AND NOT missing"
        )
        return [item for (item,) in self._database.run(query)]

    def labelled(self) -> int:
        """How many of the other items have a label."""
        query = (
            "SELECT (SELECT count(classes) FROM consensus) - count(classes)"
            f" FROM items CROSS JOIN consensus ON key = item WHERE {_ABSENT}"
        )
        return int(self._database.value(query))
