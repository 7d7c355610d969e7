"""Sheets as people really handle them: copied, edited, mangled and imported late."""

import csv
import shutil

import numpy as np
import pytest

from farsighted.errors import InputError
from farsighted.project import Answer, Project
from farsighted.project.results import destinations


def edit(file, change):
    with file.open(newline="", encoding="utf-8-sig") as opened:
        rows = [row | (change(row) or {}) for row in csv.DictReader(opened)]
    with file.open("w", newline="", encoding="utf-8") as opened:
        writer = csv.DictWriter(opened, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return file


def drop_first_row(project, vectors):
    np.save(vectors, np.load(vectors)[1:])
    project.add(vectors)


@pytest.fixture
def batch(project, truth, tmp_path):
    project.write_batch(project.select("9items", hold="1ms"), tmp_path / "batch.csv")
    return edit(tmp_path / "batch.csv", lambda row: {"label": truth(row["id"])})


def test_a_late_sheet_follows_its_items_when_rows_shift(project, vectors, truth, batch):
    drop_first_row(project, vectors)
    assert project.import_labels(batch).recorded == 9
    assert all(names == (truth(int(id) + 1),) for id, names in project.labels().items())


def test_a_file_without_keys_means_the_same_items_each_time(project, vectors, truth, sheet):
    file = sheet([["id", "label"], *([row, truth(row)] for row in range(3, 12))])
    project.import_labels(file)
    drop_first_row(project, vectors)
    assert project.import_labels(shutil.copy(file, file.with_name("copy.csv"))).recorded == 0
    assert project.labels() == {str(row - 1): (truth(row),) for row in range(3, 12)}


@pytest.mark.parametrize(("ids", "lands_on"), [("earlier", "4"), ("now", "5")])
def test_an_id_that_changed_hands_is_never_guessed(project, vectors, sheet, ids, lands_on):
    file = sheet([["id", "label"], [5, "ant"]])
    drop_first_row(project, vectors)
    with pytest.raises(InputError, match=r"row 2.*'5' has passed.*--ids"):
        project.import_labels(file)
    project.import_labels(file, ids=ids)
    assert project.labels() == {lands_on: ("ant",)}


def test_a_picks_id_that_changed_hands_is_refused_and_its_key_is_not(project, vectors):
    project.reserve(["5"])
    (pick,) = project.reserved()
    drop_first_row(project, vectors)
    with pytest.raises(InputError, match="key"):
        project.record([Answer(pick.id, "ant")])
    project.record([Answer(pick.key, "ant")])
    assert project.labels() == {"4": ("ant",)}


def test_ids_that_a_spreadsheet_took_for_numbers_do_not_matter(blank, sheet, tmp_path):
    ids = ["1.10", "1.1", "007", "7"]
    blank.add(sheet([["id", "vector"], *([id, f"[{n}, 1]"] for n, id in enumerate(ids))], "in.csv"))
    blank.write_batch(blank.select("4items"), file := tmp_path / "batch.csv")
    edit(file, lambda row: {"id": f"{float(row['id']):g}", "label": f"was {row['id']}"})
    blank.import_labels(file)
    assert blank.labels() == {id: (f"was {id}",) for id in ids}


@pytest.mark.parametrize("action", ["review", "label", "undo"])
def test_a_copy_of_an_old_sheet_undoes_nothing(project, batch, action):
    project.import_labels(batch)
    project.record([Answer(next(iter(project.labels())), "dog", action=action)])
    before = project.labels()
    copy = shutil.copy(batch, batch.with_name("copy.csv"))
    free = next(str(row) for row in range(300) if not project.history(str(row)))
    with copy.open("a") as file:
        file.write(f"{free},1,ant,,\n")
    report = project.import_labels(copy)
    assert (report.recorded, report.outdated) == (1, 1)
    assert project.labels() == before | {free: ("ant",)}


def test_an_item_that_is_asked_for_again_takes_the_same_label_again(project, tmp_path):
    for _ in range(2):
        project.reserve(["5"])
        project.write_batch(project.reserved(), file := tmp_path / "batch.csv")
        assert project.import_labels(edit(file, lambda row: {"label": "cat"})).recorded == 1
        project.record([Answer("5", action="undo")])


def test_a_correction_that_loses_the_vote_is_reported(project, tmp_path):
    project.record(Answer(id, "ant", who) for who in ("ana", "ben", "cy") for id in "03")
    project.export().write(file := tmp_path / "labels.csv")
    edit(file, lambda row: {"label": "bee"} if row["id"] == "0" else None)
    assert project.import_labels(file).overruled == 1
    assert project.labels()["0"] == ("ant",)
    assert project.import_labels(file, review=True).overruled == 0
    assert (project.labels()["0"], project.reviewed()) == (("bee",), {"0"})


def test_an_old_export_does_not_turn_back_a_correction(project, tmp_path):
    project.record([Answer("0", "ant")])
    project.export().write(file := tmp_path / "labels.csv")
    project.record([Answer("0", "bee")])
    assert project.import_labels(file).outdated == 1
    assert project.labels() == {"0": ("bee",)}


def test_only_the_predictions_that_someone_changed_are_labels(project, batch, tmp_path):
    project.import_labels(batch)
    free = next(str(row) for row in range(300) if str(row) not in project.labels())
    project.predict().write(file := tmp_path / "predictions.csv")
    edit(file, lambda row: {"label": "dog"} if row["id"] == free else None)
    report = project.import_labels(file)
    assert (report.recorded, report.predictions, report.new_classes) == (1, 290, ("dog",))
    assert len(project.labels()) == 10
    assert project.import_labels(file, accept_predictions=True).recorded == 290


def test_predictions_without_their_check_column_are_refused(project, sheet):
    file = sheet([["id", "label", "confidence"], [0, "ant", 1.0], [1, "bee", 0.8731]])
    with pytest.raises(InputError, match="--accept-predictions"):
        project.import_labels(file)


def test_a_large_table_is_read_before_overwriting_only_if_it_was_changed(
    project, batch, monkeypatch
):
    read, reads = destinations.first_unimported, []
    monkeypatch.setattr(destinations, "_SLOW_TO_READ", 0)
    monkeypatch.setattr(destinations, "first_unimported", lambda *a: reads.append(1) or read(*a))
    project.import_labels(batch)
    for _ in range(2):
        project.predict().write(file := batch.with_name("predictions.csv"))
    assert not reads
    file.write_bytes(file.read_bytes().replace(b",ant,", b",cow,", 1))
    with pytest.raises(InputError, match="never imported"):
        project.predict().write(file)


def test_a_filled_sheet_is_not_overwritten_until_it_is_imported(project, batch):
    filled = batch.read_bytes()
    for write in (project.export().write, lambda file: project.write_batch([], file)):
        with pytest.raises(InputError, match="never imported"):
            write(batch)
    batch.write_bytes(filled.replace(b"ant", "fourmi é".encode("cp1252")))
    with pytest.raises(InputError, match="never imported"):
        project.check_output(batch, None)
    batch.write_bytes(filled)
    project.import_labels(batch)
    for table in (project.predict(), project.export(), project.similar("0"), project.predict()):
        table.write(batch)
    for _ in range(2):
        project.write_batch(project.select("3items"), batch)


def test_one_persons_two_labels_for_an_item_are_refused(project, sheet):
    with pytest.raises(InputError, match="row 2 and row 4 give '0' different labels"):
        project.import_labels(sheet([["id", "label"], [0, "ant"], [1, "ant"], [0, "bee"]]))
    assert project.classes == []


def test_1_and_1_point_0_are_one_class(project, sheet):
    report = project.import_labels(sheet([["id", "label"], [0, "1.0"], [1, "1"], [2, "1.10"]]))
    project.import_labels(sheet([["id", "label"], [3, "1.00"], [4, "1.1"]]))
    assert report.new_classes == ("1", "1.10")
    assert project.export()["label"] == ["1", "1", "1.10", "1", "1.1"]


def test_an_old_sheet_does_not_revive_a_deleted_or_renamed_class(project, sheet):
    file = sheet([["id", "label"], [0, "ant"], [1, "bee"]])
    project.import_labels(file)
    project.rename_class("ant", "emmet")
    project.delete_class("bee")
    project.close()
    assert project.import_labels(file).recorded == 0
    project.record([Answer("3", "ant")])
    assert project.classes == ["emmet"]
    assert project.labels() == {"0": ("emmet",), "3": ("emmet",)}


def without(file, *columns):
    with file.open(newline="", encoding="utf-8-sig") as opened:
        rows = list(csv.DictReader(opened))
    with (trimmed := file.with_name("trimmed.csv")).open("w", newline="") as opened:
        writer = csv.DictWriter(opened, [c for c in rows[0] if c not in columns], None, "ignore")
        writer.writeheader()
        writer.writerows(rows)
    return trimmed


def test_a_sheet_that_lost_its_keys_does_not_label_the_ids_new_items(project, vectors, batch):
    drop_first_row(project, vectors)
    project.import_labels(batch)
    with pytest.raises(InputError, match="has passed from one item to another"):
        project.import_labels(without(batch, "key", "check"))
    assert len(project.labels()) == 9


def test_another_projects_batch_is_refused_but_its_export_is_not(project, vectors, batch, tmp_path):
    project.import_labels(batch)
    with Project(tmp_path / "other") as other:
        other.add(vectors)
        with pytest.raises(InputError, match=r"another project.*--ids now"):
            other.import_labels(batch)
        assert other.import_labels(project.export()).recorded == 9
        assert other.import_labels(batch, ids="now").unchanged == 9


def test_corrected_predictions_for_outside_items_do_not_label_the_projects(project, batch):
    project.import_labels(batch)
    project.predict(np.ones((3, 16))).write(file := batch.with_name("outside.csv"))
    with pytest.raises(InputError, match="outside the project"):
        project.import_labels(edit(file, lambda row: {"label": "dog"}))


@pytest.mark.parametrize("ids", [["4", "5"], ["day/a.jpg", "day/b.jpg"]])
def test_a_copied_row_whose_id_was_retyped_is_refused(blank, sheet, ids):
    blank.add(sheet([["id", "vector"], [ids[0], "[0, 1]"], [ids[1], "[1, 0]"]], "in.csv"))
    key = blank.items([ids[0]])[0].key
    with pytest.raises(InputError, match=f"row 2 has the id '{ids[1]}', but the key of '{ids[0]}'"):
        blank.import_labels(sheet([["id", "label", "key"], [ids[1], "ant", key]]))


def test_predictions_trimmed_to_their_check_are_still_the_models(project, batch):
    project.import_labels(batch)
    project.predict().write(file := batch.with_name("predictions.csv"))
    assert project.import_labels(without(file, "confidence", "labelled_by")).recorded == 0


def test_a_new_review_can_go_back_to_an_earlier_one(project, sheet):
    for number, label in enumerate(["ant", "bee", "ant"]):
        project.import_labels(sheet([["id", "label"], [0, label]], f"{number}.csv"), review=True)
    assert project.import_labels(project.path.with_name("1.csv"), review=True).outdated == 1
    assert project.labels() == {"0": ("ant",)}


def test_a_second_opinion_that_agrees_is_not_overwritten(project, sheet):
    project.record([Answer("0", "ant", "ana")])
    file = sheet([["id", "label", "annotator"], [0, "ant", "Ben"]])
    with pytest.raises(InputError, match="never imported"):
        project.check_output(file, None)
    project.import_labels(file)
    project.check_output(file, None)


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([["id", "label", "made_at"], [0, "ant", "2024-01-02"], [0, "bee", ""]], "different"),
        ([["id", "label", "annotator"], [0, "ant", "1"], [0, "bee", "1.0"]], "different"),
        ([["id", "label"], [0, "ant"], [1, "#N/A"]], "row 3.*formula"),
        ([["id", "frames", "label", "other_labels"], [0, 3, "ant", ""]], "sequences"),
    ],
)
def test_rows_that_would_give_a_label_by_accident_are_refused(project, sheet, rows, problem):
    with pytest.raises(InputError, match=problem):
        project.import_labels(sheet(rows))


@pytest.mark.parametrize(
    "answer",
    [("0", "ant"), Answer("0", 1), Answer("0", None), Answer("0", "ant", seconds="2")],
)
def test_an_answer_of_the_wrong_type_is_explained(project, answer):
    with pytest.raises(InputError):
        project.record([answer])


def test_numpy_values_are_recorded_as_plain_ones(project):
    project.record(
        Answer(np.int64(0), np.array(["ant"]), seconds=np.float32(2), made_at=np.int64(9))
    )
    (answer,) = project.history("0")
    assert (answer.labels, answer.seconds, answer.made_at) == (("ant",), 2.0, 9.0)
    assert project.status()["spent"] == 2
    with pytest.raises(InputError, match="must be text"):
        project.add_classes([0, 1])


def test_yes_and_no_answer_a_goal_to_find_a_class(project, sheet):
    project.set_goal(find="ant")
    project.rename_class("ant", "emmet")
    file = sheet([["id", "label"], *enumerate(["Yes", "no ", "1.0", "FALSE", "y", "0"])])
    assert project.import_labels(file).new_classes == ()
    assert project.export()["label"] == ["emmet", "not ant"] * 3
    assert project.goal()["found"] == 3
    project.check_output(file, None)


def test_no_is_the_empty_set_among_several_labels(blank, vectors, sheet):
    blank.add(vectors, multilabel=True)
    blank.set_goal(find="ant")
    blank.import_labels(sheet([["id", "label"], [0, "yes"], [1, "no"]]))
    assert blank.labels() == {"0": ("ant",), "1": ()}


def test_no_names_none_of_several_classes_and_1_is_a_class_among_numbers(project, sheet):
    project.add_classes(["2", "3"])
    project.set_goal(find="3")
    with pytest.raises(InputError, match=r"row 2 says 'no'.*'not 3'"):
        project.import_labels(sheet([["id", "label"], [0, "no"]]))
    assert project.import_labels(sheet([["id", "label"], [0, "1"]])).new_classes == ("1",)


def test_labels_that_a_spreadsheet_rewrote_are_not_corrections(project, tmp_path):
    rewritten = {"007": "7", "1": "1.0", "true": "TRUE", "1.50": "1,5", "1-2": "02-Jan"}
    project.record(Answer(str(row), name) for row, name in enumerate(rewritten))
    project.predict().write(file := tmp_path / "predictions.csv")
    edit(file, lambda row: {"label": "3-4" if row["id"] == "4" else rewritten[row["label"]]})
    report = project.import_labels(file)
    assert (report.recorded, report.predictions, report.new_classes) == (1, 295, ("3-4",))
    project.check_output(file, None)
    project.add_class("7")
    with pytest.raises(InputError, match="'7' in place of '007'"):
        project.import_labels(file)


def test_a_forgotten_annotator_does_not_vote_twice(project, batch):
    project.import_labels(batch)
    assert project.import_labels(batch, annotator="ana").recorded == 9
    assert project.import_labels(batch, annotator="Ana").recorded == 0
    assert project.import_labels(batch).recorded == 0
    assert all(list(project.votes(id)) == ["ana"] for id in project.labels())
    assert project.reserved() == []


def test_label_studios_first_user_gives_way_to_the_names_given_later(project, sheet):
    header = ["annotation_id", "annotator", "choice", "farsighted_id", "lead_time", "updated_at"]
    said = {"ana": "ant", "ben": "ant", "cy": "bee"}
    files = {
        who: sheet([header, [1, 1, label, 0, 1, f"2024-01-01T00:00:0{second}Z"]], f"{who}.csv")
        for second, (who, label) in enumerate(said.items(), 1)
    }
    for is_named in (False, True):
        for who, file in files.items():
            project.import_labels(file, annotator=who if is_named else "")
    assert project.import_labels(files["cy"], annotator="CY").recorded == 0
    assert project.votes("0") == {who: (label,) for who, label in said.items()}


def test_a_deleted_class_does_not_take_a_rows_new_label_with_it(blank, vectors, sheet):
    blank.add(vectors, multilabel=True)
    blank.import_labels(sheet([["id", "label"], [0, "ant|bee"]]))
    blank.delete_class("bee")
    blank.import_labels(sheet([["id", "label"], [0, "ant|bee|cat"]]))
    assert (blank.labels(), blank.classes) == ({"0": ("ant", "cat")}, ["ant", "cat"])
