import os
import sqlite3
import unicodedata

import pytest

from farsighted import Project
from farsighted.errors import InputError
from farsighted.project import Answer


def test_importing_twice_changes_nothing_even_after_a_correction(project, sheet):
    first = sheet([["id", "label", "seconds"], [0, "ant", 2], [1, "ant", 4]])
    assert project.import_labels(first).recorded == 2
    project.import_labels(sheet([["id", "label"], [1, "bee"]], "fix.csv"))
    before = project.status()
    assert project.import_labels(first).recorded == 0
    assert project.status() == before
    assert project.labels() == {"0": ("ant",), "1": ("bee",)}


def test_a_sheet_edited_back_and_forth_always_counts(project, sheet):
    for saved_at, label in enumerate(["ant", "bee", "ant"]):
        file = sheet([["id", "label"], [0, label], [1, "bee"]])
        os.utime(file, (saved_at, saved_at))
        project.import_labels(file)
        assert project.labels()["0"] == (label,)
    assert len(project.history("1")) == 1


def test_our_own_export_comes_back_without_new_votes(project, tmp_path):
    project.record(
        [Answer("0", ("ant",), "ana", 2), Answer("0", ("ant",), "ben"), Answer("1", "bee")]
    )
    project.export().write(tmp_path / "out.csv")
    assert project.import_labels(tmp_path / "out.csv").recorded == 0


def test_every_fault_is_reported_with_its_row_and_nothing_is_written(project, sheet):
    project.add_class("ant")
    file = sheet([["id", "label"], [0, "bee"], ["nope", "bee"], [2, "Ant"], [3, "b ee"]])
    with pytest.raises(InputError, match=r"'nope' \(row 3\).*'Ant'.*row 4.*'b ee'.*row 5"):
        project.import_labels(file)
    assert (project.labels(), project.classes) == ({}, ["ant"])


def test_unknown_ids_can_be_left_out(project, sheet):
    file = sheet([["id", "label"], [0, "ant"], ["nope", "bee"]])
    assert project.import_labels(file, skip_unknown=True)[:4] == (1, 0, 1, 0)
    assert project.classes == ["ant"]


def test_ids_and_labels_match_under_unicode_normalisation(blank, sheet):
    blank.add(sheet([["id", "vector"], ["café", "[1, 2]"], ["b", "[2, 1]"]], "items.csv"))
    apart = unicodedata.normalize("NFD", "café")
    blank.import_labels(sheet([["id", "label"], [apart, apart], ["b", "café"]]))
    assert blank.labels() == {"café": ("café",), "b": ("café",)}


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ("ana:ant ana:bee", ("bee",)),
        ("ana:ant ana:ant ben:bee", None),
        ("ana:ant ben:bee cy:bee", ("bee",)),
        ("ana:ant ben:bee ben:ant", ("ant",)),
        ("ana:ant ben:ant cy:bee:review", ("bee",)),
        ("ana:ant ben:ant cy:bee:review cy::undo", ("ant",)),
        ("ana:ant ana:bee ana::undo", ("ant",)),
        ("ana:ant ben::undo ana::skip", ("ant",)),
        ("ana:ant ana::undo", None),
        ("ben:ant Ben:ant ana:bee", None),
        ("cy:bee:review ana:ant ben:ant cy:ant", ("bee",)),
        ("cy:bee:review ana:ant:review", ("ant",)),
    ],
)
def test_latest_labels_count_and_the_majority_wins(project, answers, expected):
    for written in answers.split():
        who, label, *action = written.split(":")
        project.record([Answer("0", (label,), who, action=action[0] if action else "label")])
    assert project.labels().get("0") == expected
    assert len(project.history("0")) == len(answers.split())


def test_a_tie_waits_for_review_and_is_not_offered_again(project, sheet):
    rows = [["id", "label", "annotator"], [0, "ant", "ana"], [0, "bee", "ben"]]
    assert project.import_labels(sheet(rows)).disputed == 1
    assert project.disagreements() == ["0"]
    assert "0" not in {pick.id for pick in project.select("1h")}
    project.import_labels(sheet([["id", "label"], [0, "ant"]], "fix.csv"), review=True)
    assert (project.labels(), project.disagreements()) == ({"0": ("ant",)}, [])


def test_an_older_answer_that_arrives_late_does_not_win(project):
    project.record([Answer("0", ("new",), made_at=200), Answer("0", ("old",), made_at=100)])
    assert project.labels() == {"0": ("new",)}


def test_a_token_makes_a_retry_harmless(project):
    answer = Answer("0", ("ant",), token="t")
    assert [project.record([answer, answer]), project.record([answer])] == [1, 0]


@pytest.mark.parametrize(
    "bad",
    [Answer("nope", "a"), Answer("1", ("a", "b")), Answer("1", " "), Answer("1", "a", seconds=-1)],
)
def test_a_bad_answer_stops_its_whole_group(project, bad):
    with pytest.raises(InputError):
        project.record([Answer("0", ("ant",)), bad])
    assert (project.labels(), project.classes) == ({}, [])


def test_the_log_cannot_be_rewritten(project):
    project.record([Answer("0", ("ant",))])
    connection = sqlite3.connect(project.path / "farsighted.db")
    for statement in ("DELETE FROM answers", "UPDATE answers SET seconds = 1"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            connection.execute(statement)
    connection.close()


def test_a_renamed_class_keeps_its_labels_and_place(project):
    project.record([Answer("0", ("ant",)), Answer("1", ("bee",))])
    project.rename_class("ant", "Ant")
    assert project.classes == ["Ant", "bee"]
    assert project.predict(ids=["3"])["label"] == ["Ant"]
    with pytest.raises(InputError, match="already"):
        project.rename_class("Ant", "bee")


def test_several_labels_go_through_votes_prediction_and_files(blank, vectors, tmp_path):
    sets = [("a", "b"), ("b",), ()]
    blank.add(vectors, multilabel=True)
    blank.record(Answer(pick.id, sets[int(pick.id) % 3]) for pick in blank.select("30items"))
    assert sum(set(row["label"]) == set(sets[int(row["id"]) % 3]) for row in blank.predict()) > 290
    votes = {"ana": ("a", "b"), "ben": ("a", "c"), "cy": ("b",)}
    free = next(str(n) for n in range(300) if str(n) not in blank.labels())
    blank.record(Answer(free, labels, who) for who, labels in votes.items())
    assert set(blank.labels()[free]) == {"a", "b"}
    blank.export().write(tmp_path / "out.csv")
    with Project(tmp_path / "second") as second:
        second.add(vectors, multilabel=True)
        second.import_labels(tmp_path / "out.csv")
        assert {id: set(labels) for id, labels in second.labels().items()} == {
            id: set(labels) for id, labels in blank.labels().items()
        }


def test_an_undo_can_name_its_answer_and_is_harmless_twice(project):
    project.record([Answer("0", "ant", token="a"), Answer("0", "bee", token="b", action="review")])
    project.record([Answer("0", action="undo", undoes="a")] * 2)
    assert project.labels() == {"0": ("bee",)}
    project.record([Answer("0", action="undo", undoes="b")])
    assert project.labels() == {}


def test_an_undone_label_counts_for_nobody(project):
    project.record([Answer("0", "ant", "ana"), Answer("1", "ant", "ana", seconds=2)])
    project.record(Answer(id, annotator="Ana ", action="undo") for id in "01")
    status = project.status()
    assert status["annotators"] == {"ana": {"labelled": 0, "spent": 2}}
    assert status["classes"]["ant"]["labelled"] == 0


def test_a_reviewed_item_gets_no_second_opinion(project):
    project.record([Answer("0", "ant", "ana"), Answer("1", "bee", "cy", action="review")])
    picked = {pick.id for pick in project.select("20items", annotator="ben", overlap=0.5)}
    assert picked & {"0", "1"} == {"0"}


def test_merging_settles_ties_and_keeps_the_history(project, truth):
    project.record([Answer("0", "ant", "ana"), Answer("0", "emmet", "ben"), Answer("1", "bee")])
    project.record([Answer("3", "emmet")])
    (emmet,) = (one.key for one in project.class_details if one.name == "emmet")
    assert project.predict(ids=["6"])["label"] == ["emmet"]
    project.merge_classes("emmet", "ant")
    project.record([Answer("9", "emmet"), Answer("12", class_keys=(emmet,))])
    assert project.predict(ids=["6"])["label"] == ["ant"]
    assert project.disagreements() == []
    assert {name: c["labelled"] for name, c in project.status()["classes"].items()} == {
        "ant": 4,
        "bee": 1,
    }
    assert [answer.labels for answer in project.history("0")] == [("ant",), ("emmet",)]
    with pytest.raises(InputError, match="has become 'ant'"):
        project.delete_class("emmet")


def test_deleting_a_class_returns_its_items_to_the_pool(project):
    project.record([Answer("0", "ant"), Answer("0", "junk"), Answer("1", "bee")])
    project.record([Answer("2", "ant", "ana"), Answer("2", "junk", "ben", action="review")])
    junk = project.class_details[1].key
    project.predict()
    project.delete_class("junk")
    assert project.labels() == {"1": ("bee",)}
    assert "junk" not in {*project.predict()["label"], *project.status()["classes"]}
    assert {"0", "2"} <= {pick.id for pick in project.select("300items")}
    with pytest.raises(InputError, match="deleted"):
        project.record([Answer("3", class_keys=(junk,))])


def test_a_new_class_can_take_a_name_that_another_gave_up(project):
    project.record([Answer("0", "ant")])
    project.rename_class("ant", "emmet")
    project.add_class("ant", "  small,\nand  busy ")
    project.record([Answer("1", "ant")])
    assert project.labels() == {"0": ("emmet",), "1": ("ant",)}
    assert [one.description for one in project.class_details] == [None, "small, and busy"]


def test_likely_mistakes_are_listed_until_they_are_reviewed(project, truth, tmp_path):
    project.record(Answer(str(row), "bee" if row == 9 else truth(row)) for row in range(45))
    mistakes = project.label_mistakes()
    assert (mistakes["id"], mistakes["label"], mistakes["suggestion"]) == (["9"], ["bee"], ["ant"])
    mistakes.write(tmp_path / "check.csv")
    assert project.import_labels(tmp_path / "check.csv", review=True).recorded == 0
    text = (tmp_path / "check.csv").read_text("utf-8-sig")
    (tmp_path / "check.csv").write_text(text.replace(mistakes["check"][0], ""))
    assert project.import_labels(tmp_path / "check.csv", review=True).recorded == 1
    assert len(project.label_mistakes()) == 0
