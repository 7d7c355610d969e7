"""A project under random sequences of actions, beside a plain account of who said what of what.

An item's content is a number. It is stored as a vector, so the account never needs ids.
"""

import csv
import shutil
import tempfile
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from farsighted import Project
from farsighted.project import Answer

PEOPLE = st.sampled_from(["", "ana", "ben", "Ben"])
ANY = st.integers(0, 59)


def one_of(things, number):
    things = list(things)
    return things[number % len(things)]


class Labelling(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.project = Project(self.folder / "project")
        self.fresh = count(1)
        self.rows = []  # The contents that the source holds, in order.
        self.key_of = {}
        self.said = defaultdict(list)  # For each content: (person, class, whether a review).
        self.names = {number: f"class {number}" for number in range(3)}
        self.merged = {}
        self.out, self.imported = [], []

    def teardown(self):
        self.project.close()
        shutil.rmtree(self.folder)

    @initialize(source=st.sampled_from(["items.npy", "items.csv"]))
    def start(self, source):
        self.source = self.folder / source
        self.save([next(self.fresh) for _ in range(8)])
        self.project.add_classes(self.names.values())

    def save(self, contents):
        """Neighbouring contents are nearly the same vector, and ids are only positions."""
        self.rows, vectors = contents, [[50.0, 50.0 + content, 1.0] for content in contents]
        if self.source.suffix == ".npy":
            np.save(self.source, vectors)
        else:
            with self.source.open("w", newline="") as file:
                csv.writer(file).writerows([["id", "vector"], *enumerate(vectors)])
        self.project.add(self.source)
        items = self.project.items(map(str, range(len(contents))))
        for content, item in zip(contents, items, strict=True):
            assert self.key_of.setdefault(content, item.key) == item.key
        assert len(set(self.key_of.values())) == len(self.key_of)

    @rule(how=st.sampled_from(["drop", "insert", "overwrite", "reverse", "restore"]), at=ANY)
    def change_source(self, how, at):
        rows, at = list(self.rows), at % len(self.rows)
        gone = [content for content in self.key_of if content not in rows]
        if how == "drop" and len(rows) > 4:
            del rows[at]
        elif how == "insert":
            rows.insert(at, next(self.fresh))
        elif how == "overwrite":
            rows[at] = next(self.fresh)
        elif how == "restore" and gone:
            rows[at] = one_of(gone, at)
        else:
            rows.reverse()
        self.save(rows)

    @rule(who=PEOPLE, hold=st.sampled_from(["1ms", "1h"]), label=ANY)
    def select_and_fill_in(self, who, hold, label):
        picks = self.project.select(
            "3items", annotator=who, strategy="random", audit=False, hold=hold
        )
        if not picks:
            return
        file = self.folder / f"batch-{next(self.fresh)}.csv"
        self.project.write_batch(picks, file)
        with file.open(newline="", encoding="utf-8-sig") as opened:
            rows = list(csv.DictReader(opened))
        written = []
        for number, row in enumerate(rows):
            content, chosen = self.rows[int(row["id"])], one_of(self.names, label + number)
            assert not self.said[content]
            row["label"] = self.names[chosen]
            written.append((content, chosen))
        with file.open("w", newline="", encoding="utf-8") as opened:
            writer = csv.DictWriter(opened, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        self.out.append((file, who.lower(), written))

    @precondition(lambda self: self.out)
    @rule(which=ANY)
    def import_a_sheet(self, which):
        file, who, written = self.out.pop(which % len(self.out))
        self.project.import_labels(file)
        self.imported.append(file)
        for content, chosen in written:
            if self.latest(content).get(who) != self.now(chosen):
                self.said[content].append((who, chosen, False))
            else:  # It repeated their label, so it was not logged, and could count next time.
                self.imported = [each for each in self.imported if each != file]

    @precondition(lambda self: self.imported)
    @rule(which=ANY, as_copy=st.booleans())
    def import_a_sheet_again(self, which, as_copy):
        file = one_of(self.imported, which)
        copy = shutil.copy(file, self.folder / "copy.csv") if as_copy else file
        assert self.project.import_labels(copy).recorded == 0

    @rule(which=ANY, who=PEOPLE, label=ANY, is_review=st.booleans())
    def answer(self, which, who, label, is_review):
        content, chosen = one_of(self.key_of, which), one_of(self.names, label)
        action = "review" if is_review else "label"
        self.project.record([Answer(self.key_of[content], self.names[chosen], who, action=action)])
        self.said[content].append((who.lower(), chosen, is_review))

    @precondition(lambda self: any(self.said.values()))
    @rule(which=ANY, whose=ANY)
    def undo(self, which, whose):
        content = one_of((content for content, said in self.said.items() if said), which)
        said = self.said[content]
        who = one_of(said, whose)[0]
        self.project.record([Answer(self.key_of[content], annotator=who.title(), action="undo")])
        del said[max(at for at, one in enumerate(said) if one[0] == who)]

    @rule(which=ANY)
    def rename(self, which):
        chosen, name = one_of(self.names, which), f"name {next(self.fresh)}"
        self.project.rename_class(self.names[chosen], name)
        self.names[chosen] = name

    @precondition(lambda self: len(self.names) > 2)
    @rule(which=ANY)
    def merge(self, which):
        old, into = one_of(self.names, which), one_of(self.names, which + 1)
        self.project.merge_classes(self.names.pop(old), self.names[into])
        self.merged[old] = into

    @rule()
    def reopen(self):
        self.project.close()
        self.project = Project(self.project.path)

    def now(self, chosen):
        return self.merged.get(chosen, chosen)

    def latest(self, content):
        return {who: self.now(chosen) for who, chosen, _ in self.said[content]}

    def agreed(self, content):
        if reviews := [chosen for _, chosen, is_review in self.said[content] if is_review]:
            return self.now(reviews[-1])
        votes = [*Counter(self.latest(content).values()).most_common(), (None, 0), (None, 0)]
        return votes[0][0] if votes[0][1] > votes[1][1] else None

    @invariant()
    def every_account_agrees(self):
        agreed = {key: self.agreed(content) for content, key in self.key_of.items()}
        expected = {key: self.names[chosen] for key, chosen in agreed.items() if chosen is not None}
        assert {row["key"]: row["label"] for row in self.project.export()} == expected
        status = self.project.status()
        assert status["labelled"] == len(expected)
        assert {name: one["labelled"] for name, one in status["classes"].items()} == {
            name: Counter(expected.values())[name] for name in self.names.values()
        }
        work = Counter(who for content in self.key_of for who in self.latest(content))
        assert (
            +Counter({w.lower(): one["labelled"] for w, one in status["annotators"].items()})
            == work
        )

    @precondition(lambda self: self.project.labels())
    @rule()
    def predictions_keep_peoples_labels(self):
        for row in self.project.predict():
            chosen = self.agreed(self.rows[int(row["id"])])
            assert row["labelled_by"] == ("model" if chosen is None else "person")
            assert chosen is None or row["label"] == self.names[chosen]


TestLabelling = Labelling.TestCase
TestLabelling.settings = settings(
    max_examples=20,
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
