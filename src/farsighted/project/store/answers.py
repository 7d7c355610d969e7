"""The append-only label log, and the consensus that follows from it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from farsighted.project.consensus import Consensus, Logged, decide
from farsighted.project.store.classes import Classes
from farsighted.project.store.database import Database, from_json, to_json
from farsighted.project.store.items import Items

_LOG = ", ".join(Logged._fields)
_FIELDS = ", ".join(Consensus._fields)
_CONSENSUS = f"SELECT item, {_FIELDS} FROM consensus"
_ITEMS_AT_ONCE = 50_000


class Answers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def version(self) -> int:
        """Rises whenever an answer is logged or the consensus is counted again."""
        return int(self._database.value("SELECT coalesce(max(version), 0) FROM consensus"))

    def known_tokens(self, tokens: Iterable[str]) -> set[str]:
        rows = self._database.run_among("SELECT token FROM answers WHERE token IN ({})", tokens)
        return {token for (token,) in rows}

    def append(self, answers: Sequence[Logged]) -> None:
        with self._database.transaction():
            histories = self.histories({answer.item for answer in answers})
            for answer in answers:
                histories[answer.item].append(answer)
            self._database.run_many(
                f"INSERT INTO answers ({_LOG}) VALUES (?{', ?' * (len(Logged._fields) - 1)})",
                [(*answer[:2], to_json(answer.classes), *answer[3:]) for answer in answers],
            )
            self._store_consensus(histories)

    def recount(self, items: Iterable[int]) -> None:
        """Work out these items' consensus again, after a class was retired or they were removed."""
        items = iter(items)
        with self._database.transaction():
            while some := list(islice(items, _ITEMS_AT_ONCE)):
                self._store_consensus(self.histories(some))

    def items_ever_given(self, classes: Iterable[int]) -> list[int]:
        query = "SELECT item FROM answers, json_each(classes) WHERE value IN ({})"
        return sorted({item for (item,) in self._database.run_among(query, classes)})

    def histories(self, items: Iterable[int]) -> defaultdict[int, list[Logged]]:
        histories = defaultdict(list)
        query = f"SELECT {_LOG} FROM answers WHERE item IN ({{}}) ORDER BY key"
        for item, action, classes, *rest in self._database.run_among(query, items):
            histories[item].append(Logged(item, action, from_json(classes), *rest))
        return histories

    def consensus(self, changed_after: int = 0) -> dict[int, Consensus]:
        query = f"{_CONSENSUS} WHERE version > ? ORDER BY version, item"
        return _by_item(self._database.run(query, changed_after))

    def consensus_of(self, items: Iterable[int]) -> dict[int, Consensus]:
        return _by_item(self._database.run_among(_CONSENSUS + " WHERE item IN ({})", items))

    def disagreements(self) -> list[int]:
        """Ties first, then items that someone was unsure of, then those won by a majority."""
        rows = self._database.run(
            "SELECT item FROM consensus WHERE disagreed OR (unsure AND classes IS NULL)"
            " ORDER BY classes IS NOT NULL, NOT disagreed, item"
        )
        return [item for (item,) in rows]

    def counts(self) -> dict[str, int]:
        labelled, disputed, unsure = self._database.run(
            "SELECT count(classes), total(classes IS NULL AND disagreed),"
            " total(classes IS NULL AND unsure) FROM consensus"
        )[0]
        return {"labelled": labelled, "disputed": int(disputed), "unsure": int(unsure)}

    def class_counts(self) -> Counter[int]:
        return self._tally("classes")

    def spent(self) -> float:
        return float(self._database.value("SELECT total(spent) FROM answers"))

    def work_by_annotator(self) -> list[tuple[str, int, float]]:
        """Each person's name, items labelled and spend."""
        labelled = self._tally("labelled_by")
        rows = self._database.run("SELECT annotator, total(spent) FROM answers GROUP BY annotator")
        return [(name, labelled[name], spent) for name, spent in rows]

    def passed_over(self) -> dict[int, bool]:
        """For each unlabelled item that was skipped, whether someone was unsure of it."""
        query = "SELECT item, unsure FROM consensus WHERE voters = '[]' AND skipped_by != '[]'"
        return dict(self._database.run(query))

    def reviewed(self) -> list[int]:
        return [item for (item,) in self._database.run("SELECT item FROM consensus WHERE reviewed")]

    def first_imported(self, checksum: str) -> float | None:
        """The moment as of which this file's ids were read, if it was imported before."""
        return self._database.value("SELECT ids_as_of FROM imports WHERE checksum = ?", checksum)

    def note_import(self, checksum: str, ids_as_of: float) -> None:
        self._database.run("INSERT OR REPLACE INTO imports VALUES (?, ?)", checksum, ids_as_of)

    def _tally(self, column: str) -> Counter:
        counts: Counter = Counter()
        query = f"SELECT {column}, count(*) FROM consensus WHERE {column} IS NOT NULL GROUP BY 1"
        for members, count in self._database.run(query):
            counts.update(dict.fromkeys(from_json(members), count))
        return counts

    def _store_consensus(self, histories: Mapping[int, Sequence[Logged]]) -> None:
        database, version = self._database, self.version() + 1
        multilabel, successors = database.setting("multilabel"), Classes(database).successors()
        removed = Items(database).removed_among(histories)
        decided = (
            (item, decide(() if item in removed else log, multilabel, successors))
            for item, log in histories.items()
        )
        database.run_many(
            f"INSERT OR REPLACE INTO consensus (item, version, {_FIELDS})"
            f" VALUES (?, ?{', ?' * len(Consensus._fields)})",
            [(item, version, *map(to_json, one[:4]), *one[4:]) for item, one in decided],
        )


def _by_item(rows: Iterable[tuple]) -> dict[int, Consensus]:
    return {row[0]: Consensus(*map(from_json, row[1:5]), *row[5:]) for row in rows}
