import json
import os
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from farsighted import Project
from farsighted.cli import app
from farsighted.errors import InputError, ProjectError
from farsighted.project import Answer
from farsighted.project.ingest.outside import read_source
from farsighted.project.schema import Schema
from farsighted.project.snapshot import Snapshot

pytestmark = pytest.mark.usefixtures("model")


def test_adding_again_embeds_only_what_is_new_or_changed(blank, photos, model, draw):
    assert blank.add(photos).embedded == 12
    assert model.seen != sorted(model.seen)
    model.seen.clear()
    draw(photos / "ant/new.png", 100)
    draw(photos / "bee/1.png", 101)
    os.utime(photos / "cat/2.png", (1, 1))
    report = blank.add(photos)
    assert (report.added, report.changed) == (1, 1)
    assert sorted(model.seen) == ["1.png", "new.png"]
    assert blank.status()["items"] == 13


def test_an_interrupted_run_can_be_selected_from_and_resumes(blank, photos, model):
    model.stop_after = 5
    with pytest.raises(KeyboardInterrupt):
        blank.add(photos)
    assert blank.status()["pending"] == 7
    assert sorted(pick.id.split("/")[1] for pick in blank.select("1h")) == sorted(model.seen)
    model.stop_after = None
    assert blank.add(photos).embedded == 7
    assert len(set(model.seen)) == len(model.seen) == 12
    assert len(blank.select("1h")) == 7


def test_an_unreadable_file_is_listed_until_it_is_mended(blank, photos, draw):
    (photos / "broken.png").write_bytes(b"not a picture at all")
    assert blank.add(photos).skipped == [("broken.png", "not a picture")]
    assert (blank.status()["items"], blank.status()["skipped"]) == (12, 1)
    draw(photos / "broken.png", 50)
    assert blank.add(photos).skipped == []
    assert blank.status()["items"] == 13


def test_a_renamed_file_keeps_its_label_and_answers_to_its_old_id(blank, photos, model):
    blank.add(photos)
    blank.record([Answer("ant/0.png", ("ant",))])
    (photos / "ant/0.png").rename(photos / "moved.png")
    assert blank.add(photos).renamed == 1
    assert blank.labels() == {"moved.png": ("ant",)}
    assert blank.items(["ant/0.png"])[0].id == "moved.png"
    assert len(model.seen) == 12


def test_labels_follow_files_that_swap_names(blank, photos):
    blank.add(photos)
    blank.record([Answer("ant/0.png", ("first",)), Answer("ant/3.png", ("second",))])
    a, b = photos / "ant/0.png", photos / "ant/3.png"
    contents = a.read_bytes(), b.read_bytes()
    b.write_bytes(contents[0])
    a.write_bytes(contents[1])
    blank.add(photos)
    assert blank.labels() == {"ant/3.png": ("first",), "ant/0.png": ("second",)}


def test_a_missing_file_keeps_its_label_and_is_not_offered(blank, photos):
    blank.add(photos)
    blank.record([Answer("ant/0.png", ("ant",))])
    shutil.move(photos / "ant", photos.parent / "away")
    assert blank.add(photos).missing == 4
    assert blank.labels() == {"ant/0.png": ("ant",)}
    assert sorted({pick.id[:3] for pick in blank.select("1h")}) == ["bee", "cat"]
    shutil.move(photos.parent / "away", photos / "ant")
    blank.add(photos)
    assert (blank.status()["items"], blank.status()["missing"]) == (12, 0)


@pytest.mark.parametrize("how", ["add", "relocate"])
@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_copied_project_follows_its_source(blank, photos, model, tmp_path, how, transfer):
    blank.add(photos, labels_from_folders=True)
    shutil.copytree(blank.path, tmp_path / "copy")
    transfer(photos, tmp_path / "drive")
    for file in (tmp_path / "drive").rglob("*.png"):
        os.utime(file, (5, 5))
    with Project(tmp_path / "copy") as copy:
        getattr(copy, how)(tmp_path / "drive")
        assert copy.labels() == blank.labels()
        assert copy.status()["items"] == len(model.seen) == 12
        assert copy.items(["ant/0.png"])[0].media.path == str(tmp_path / "drive/ant/0.png")


def test_relocating_to_the_wrong_place_changes_nothing(blank, photos, tmp_path, draw):
    blank.add(photos)
    draw(tmp_path / "other/ant/0.png", 77)
    before = blank.status()
    with pytest.raises(InputError, match="none of that source"):
        blank.relocate(tmp_path / "other")
    assert blank.status() == before


def test_a_project_and_source_that_move_together_need_nothing(photos, tmp_path_factory):
    with Project(photos.parent / "project") as project:
        project.add(photos)
    home = tmp_path_factory.mktemp("laptop") / "work"
    shutil.move(photos.parent, home)
    with Project(home / "project") as project:
        assert project.items(["ant/0.png"])[0].media.path == str(home / "photos/ant/0.png")


def test_equal_paths_in_two_sources_do_not_collide(blank, photos, tmp_path, draw):
    blank.add(photos, labels_from_folders=True)
    before = blank.labels()
    draw(tmp_path / "card/ant/0.png", 40)
    draw(tmp_path / "card/only.png", 41)
    blank.add(tmp_path / "card")
    assert blank.labels() == before
    assert {pick.id for pick in blank.select("1h")} == {"card/ant/0.png", "card/only.png"}
    assert blank.add(tmp_path / "card").added == 0


def test_a_file_named_by_several_sources_is_one_item(blank, photos, sheet):
    blank.add(photos / "ant")
    blank.add(photos)
    blank.add(sheet([["path", "label", "cost"], ["photos/bee/1.png", "bee", 9]]))
    assert blank.status()["items"] == 12
    [item] = blank.items(["bee/1.png"])
    assert (item.labels, item.cost) == (("bee",), 9)


def test_folder_labels_follow_moves_but_never_undo_a_correction(blank, photos):
    blank.add(photos, labels_from_folders=True)
    blank.record([Answer("ant/0.png", ("bee",))])
    (photos / "cat/2.png").rename(photos / "ant/2.png")
    assert blank.add(photos, labels_from_folders=True).labelled == 1
    labels = blank.labels()
    assert (labels["ant/0.png"], labels["ant/2.png"], len(labels)) == (("bee",), ("ant",), 12)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_any_file_name_survives_the_trip_out_and_back(blank, tmp_path, draw):
    names = [
        "=1+1.png",
        "a,b\"c'.png",
        "two\nlines.png",
        os.fsdecode(b"\xff.png"),
        " é .png",
        "a\\b.png",
    ]
    for seed, name in enumerate(names):
        draw(tmp_path / "odd" / name, seed)
    blank.add(tmp_path / "odd")
    blank.record(Answer(pick.id, ("odd",)) for pick in blank.select("1h"))
    blank.export().write(tmp_path / "out.csv")
    with Project(tmp_path / "second") as second:
        second.add(tmp_path / "odd")
        second.import_labels(tmp_path / "out.csv")
        assert second.labels() == dict.fromkeys(names, ("odd",))


def test_shards_of_either_precision_are_stored_exactly(blank, tmp_path):
    (tmp_path / "shards").mkdir()
    half, single = np.eye(4, dtype=np.float16), np.full((2, 4), 1e6 + 0.5, dtype=np.float32)
    np.save(tmp_path / "shards/a.npy", half)
    blank.add(tmp_path / "shards")
    np.save(tmp_path / "shards/b.npy", single)
    blank.add(tmp_path / "shards")
    blank.record([Answer("a/3", ("x",)), Answer("b/1", ("y",))])
    np.testing.assert_array_equal(blank.labelled_data().X, [half[3], single[1]])


def test_embeddings_never_mix(blank, photos, vectors, sheet):
    blank.add(photos)
    for source in (vectors, sheet([["text"], ["a b"]]), ["a b", "c d"]):
        with pytest.raises(InputError, match=r"cannot mix|none of the files"):
            blank.add(source)
    assert blank.status()["items"] == 12


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([[1.0, 2], [np.nan, 1]]), "row 1"),
        (np.array([[1.0, 2], [1e300, 1]]), "row 1"),
        (np.arange(5.0), "shape"),
        (np.array([[{}]]), "numpy.save"),
        (np.empty((0, 3)), "holds no"),
    ],
)
def test_a_refused_source_leaves_no_project(blank, tmp_path, array, cause):
    np.save(tmp_path / "bad.npy", array)
    with pytest.raises(InputError, match=cause):
        blank.add(tmp_path / "bad.npy")
    assert not blank.path.exists()


def test_sources_are_never_written_to(blank, photos, vectors):
    before = sorted(photos.rglob("*"))
    with pytest.raises(ProjectError, match="not empty"):
        Project(photos).add(vectors)
    blank.add(photos, labels_from_folders=True)
    with pytest.raises(InputError, match="only read"):
        blank.export().write(photos / "sorted", "folders")
    assert sorted(photos.rglob("*")) == before


def test_a_table_brings_ids_vectors_costs_and_labels(blank, tmp_path):
    rows = [
        {"id": f"00{n}", "vector": [n, 1, 2], "cost": n + 1, "label": "x" * n} for n in range(3)
    ]
    (tmp_path / "items.jsonl").write_text("\n".join(map(json.dumps, rows)))
    blank.add(tmp_path / "items.jsonl")
    assert blank.labels() == {"001": ("x",), "002": ("xx",)}
    assert [(pick.id, pick.cost) for pick in blank.select("5s")] == [("000", 1)]
    assert blank.status()["spent"] == 0


def test_add_says_which_columns_it_read(blank, sheet, caplog):
    with caplog.at_level("INFO", "farsighted"):
        blank.add(sheet([["id", "text", "site"], ["a", "one", "river"]]))
    assert caplog.messages == ["Read 'id' as ids; 'text' as text; 'site' as metadata."]


def test_features_are_known_by_their_names(blank, sheet):
    blank.add(sheet([["height", "weight"], [170, 60], [180, 90]], "first.csv"))
    for header in (["age", "salary"], ["height", "mass"]):
        with pytest.raises(InputError, match="lacks this project's features"):
            blank.add(sheet([header, [30, 500]], "other.csv"))
    blank.add(sheet([["weight", "age", "height"], [70, 30, 175]], "second.csv"))
    blank.record([Answer("0", ("x",)), Answer("second/0", ("y",))])
    np.testing.assert_array_equal(blank.labelled_data().X, [[170, 60], [175, 70]])
    assert blank.metadata_columns == ["age"]


def test_the_column_of_vectors_and_the_encoding_are_remembered(blank, tmp_path):
    def write(name, site):
        rows = f'id,mine,vector,site\n{name},"[1, 2]","[3, 4]",{site}\n'
        (tmp_path / f"{name}.csv").write_bytes(rows.encode("cp1251"))
        return tmp_path / f"{name}.csv"

    blank.add(write("a", "река"), vector_column="mine", encoding="cp1251")
    [rows] = read_source(Schema.of(blank._store), write("b", "лес"))
    assert (rows.views["vectors"].tolist(), rows.metadata["site"]) == ([[1, 2]], ["лес"])


def test_two_segments_of_one_video_are_two_items(blank, tmp_path, sheet):
    with av.open(tmp_path / "day.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=5, width=32, height=32)
        for shade in range(0, 200, 10):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), shade, np.uint8))
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    table = sheet([["path", "start", "end"], ["day.mp4", 0, 1.5], ["day.mp4", 2, 4]])
    assert (blank.add(table).embedded, blank.add(table).embedded) == (2, 0)
    shown = [item.media for item in blank.items(["day.mp4#t=0,1.5", "day.mp4#t=2,4"])]
    assert [(clip.start, clip.end) for clip in shown] == [(0, 1.5), (2, 4)]


def test_labels_can_come_from_deeper_folders(blank, tmp_path, draw):
    for seed, name in enumerate(["north/otter/1.png", "south/mink/day/2.png", "north/3.png"]):
        draw(tmp_path / "survey" / name, seed)
    blank.add(tmp_path / "survey", labels_from_folders=2)
    assert blank.labels() == {"north/otter/1.png": ("otter",), "south/mink/day/2.png": ("mink",)}


@pytest.mark.parametrize(
    ("arguments", "label"),
    [("S --labels-from-folders", "a"), ("--labels-from-folders S", "a"),
     ("--labels-from-folders 2 S", "b"), ("S --labels-from-folders=2", "b")],
)  # fmt: skip
def test_the_command_takes_the_level_or_none(blank, tmp_path, draw, arguments, label):
    draw(tmp_path / "survey/a/b/1.png", 0)
    words = [str(tmp_path / "survey") if word == "S" else word for word in arguments.split()]
    assert CliRunner().invoke(app, ["add", str(blank.path), *words]).exit_code == 0
    assert blank.labels() == {"a/b/1.png": (label,)}


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow", "datasets"])
def test_frames_add_to_each_other(blank, library):
    module = pytest.importorskip(library)
    makers = {"pyarrow": "table", "datasets": "Dataset"}
    make = getattr(module, makers.get(library, "DataFrame"))
    make = getattr(make, "from_dict", make) if library == "datasets" else make
    blank.add(make({"text": ["one", "two"], "team": ["a", "b"]}))
    blank.record([Answer("1", ("even",))])
    report = blank.add(make({"text": ["three", "two"], "team": ["c", "b"]}))
    assert (report.added, report.missing, report.renamed) == (1, 0, 0)
    assert [item.media.text for item in blank.items(["0", "1", "2"])] == ["one", "two", "three"]
    assert blank.labels() == {"1": ("even",)}
    assert blank.add(make({"text": ["one", "four"]})["text"]).added == 1


def test_a_frames_texts_are_embedded_again_without_it(blank):
    blank.add(["one", "two", "three"])
    blank.record([Answer("0", ("odd",)), Answer("1", ("even",))])
    before = np.array(blank.labelled_data().X)
    blank.close()
    next(blank.path.glob("vectors-*.bin")).unlink()
    np.testing.assert_array_equal(blank.labelled_data().X, before)


def test_the_project_keeps_the_pictures_that_a_dataset_holds(blank, photos):
    pyarrow = pytest.importorskip("pyarrow")
    files = [(photos / name).read_bytes() for name in ("ant/0.png", "bee/1.png")]
    dataset = pyarrow.table({"image": [{"bytes": file, "path": None} for file in files]})
    assert (blank.add(dataset).embedded, blank.add(dataset).added) == (2, 0)
    assert [Path(item.media.path).read_bytes() for item in blank.items(["0", "1"])] == files
    blank.remove(["0"], erase=True)
    assert blank.add(dataset).left_out == 1
    assert [file.read_bytes() for file in (blank.path / "files").iterdir()] == files[1:]


def test_any_source_is_read_by_the_schemas_json_alone(blank, photos, model, sheet):
    blank.add(photos, model=["pixels", "other"])
    schema = Schema.from_json(json.loads(json.dumps(Schema.of(blank._store).to_json())))
    snapshot = Snapshot(blank._store)
    [row] = snapshot.rows_of(item.key for item in blank._store.find(["ant/0.png"]))
    (photos / "broken.png").write_bytes(b"no picture")
    file = photos / "ant/0.png"
    for source in (photos, file, [str(file)], sheet([["path"], ["photos/ant/0.png"]])):
        [rows] = read_source(schema, source)
        assert rows.media[0].path == str(file)
        assert rows.skipped == [("broken.png", "not a picture")] * (source == photos)
        for name, view in snapshot.views.items():
            np.testing.assert_array_equal(rows.views[name][0], view[row])
