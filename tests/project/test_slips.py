"""The wrong file, the wrong command, or an old copy: nothing is misread, and the cause is named."""

import gzip
import logging
import os
import shutil
import time

import numpy as np
import pandas as pd
import pytest

from farsighted.errors import InputError
from farsighted.project import Answer


@pytest.fixture(autouse=True)
def notes(caplog):
    caplog.set_level(logging.INFO, "farsighted")


@pytest.mark.parametrize("format", ["folders", "imagefolder"])
def test_a_reused_card_does_not_stop_an_export(blank, model, photos, draw, format, caplog):
    blank.add(photos, labels_from_folders=True)
    draw(photos / "ant/0.png", 99)
    (photos / "ant/3.png").unlink()
    blank.export().write(out := photos.with_name("out"), format)
    assert {int(file.stem) for file in out.rglob("*.png")} == set(range(12)) - {0, 3}
    assert "Left out 2 item" in caplog.text
    shutil.rmtree(photos)
    with pytest.raises(InputError, match="moved or changed"):
        blank.export().write(out.with_name("none"), format)


def test_add_refuses_the_projects_own_sheets(blank, model, photos, tmp_path):
    blank.add(photos)
    blank.write_batch(blank.select("3items"), tmp_path / "batch.csv")
    blank.record(Answer("ant/0.png", "ant"))
    for sheet in (tmp_path / "batch.csv", blank.predict(), blank.export()):
        with pytest.raises(InputError, match="'import'"):
            blank.add(sheet)
    assert blank.metadata_columns == ["folder"]


def test_a_source_brings_no_labels_that_a_model_gave(blank, sheet):
    rows = [["x", "y", "label", "labelled_by"], [0, 1, "ant", "person"], [1, 0, "bee", "model"]]
    blank.add(sheet(rows))
    assert blank.labels() == {"0": ("ant",)}


def test_columns_find_their_items_as_labels_do(blank, model, photos, sheet):
    blank.add(photos)
    key = blank.items(["cat/2.png"])[0].key
    blank.add(sheet([["id", "depth"], ["ant\\0.png", 1], ["bee/1.png ", 2]]))
    blank.add(sheet([["id", "key", "depth"], ["ant/0.png", key, 3]]))
    items = blank.items(["ant/0.png", "bee/1.png", "cat/2.png"])
    assert [item.metadata["depth"] for item in items] == [1, 2, 3]
    with pytest.raises(InputError, match="Nor do its ids, such as 'x'"):
        blank.add(sheet([["id", "depth"], ["x", 1]]))


def test_a_source_whose_features_were_all_renamed_is_not_taken_for_metadata(blank, sheet):
    blank.add(sheet([["id", "height", "weight"], [1, 2, 3]]))
    with pytest.raises(InputError, match="lacks this project's features"):
        blank.add(sheet([["id", "h", "w"], [1, 5, 6]]))


def test_whole_numbers_with_no_header_do_not_lose_their_first_row(blank, sheet):
    with pytest.raises(InputError, match="add a header row"):
        blank.add(sheet([[5, 3, 8], [1, 2, 2]]))


def test_a_pandas_index_of_text_gives_the_ids(blank):
    frame = pd.DataFrame({"x": [0, 1, 3], "y": [1, 0, 2]}, index=["b", "a", "c"])
    blank.add(frame)
    blank.import_labels(pd.Series({"a": "ant"}, name="label"))
    assert blank.labels() == {"a": ("ant",)}


def test_a_pandas_index_of_numbers_is_said_not_to_give_the_ids(blank, caplog):
    blank.add(pd.DataFrame({"x": [0, 1, 3], "y": [1, 0, 2]}, index=[7, 2, 3]))
    assert blank.items(["0"])
    assert "rows' positions" in caplog.text


def test_files_that_are_not_tables_are_not_blamed_on_their_encoding(blank, draw, tmp_path):
    draw(tmp_path / "one.png", 0)
    np.savez(tmp_path / "X.npz", X=np.eye(2))
    (tmp_path / "X.csv.gz").write_bytes(gzip.compress(b"x,y\n1,2\n"))
    for name, cause in {
        "one.png": "its folder",
        "X.npz": "archive",
        "X.csv.gz": "not text",
    }.items():
        with pytest.raises(InputError, match=cause):
            blank.add(tmp_path / name)


def test_a_condition_that_nothing_meets_is_named(blank, sheet, caplog):
    blank.add(sheet([["x", "y", "site", "label"], [0, 1, "river", "a"], [1, 0, "hill", "b"]]))
    assert blank.export(where={"site": np.array(["river", "lake"])})["id"] == ["0"]
    assert len(blank.export(where="site=River")) == 0
    assert caplog.text.count("No item meets") == caplog.text.count("meets site=River") == 1


def test_an_old_table_does_not_label_the_files_that_took_its_paths(
    blank, model, photos, draw, sheet
):
    table = sheet([["path", "label"], ["photos/ant/0.png", "ant"], ["photos/bee/1.png", "bee"]])
    blank.add(table)
    draw(photos / "ant/0.png", 99)
    for _ in range(2):
        assert blank.add(table).labelled == 0
    os.utime(table, (later := time.time() + 1, later))
    assert blank.add(table).labelled == 1


def test_a_remembered_encoding_is_named_whenever_it_is_used(project, tmp_path, caplog):
    for row, (name, given) in enumerate({"выдра": "cp1251", "норка": None}.items()):
        (file := tmp_path / "labels.csv").write_bytes(f"id,label\n{row},{name}\n".encode("cp1251"))
        assert project.import_labels(file, encoding=given).new_classes == (name,)
    assert caplog.text.count("read as cp1251") == 2
