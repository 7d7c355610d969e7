"""A label stays with what the person saw, whatever becomes of the source."""

import os
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from farsighted import Project
from farsighted.project import Answer
from farsighted.project.snapshot import Snapshot

pytestmark = pytest.mark.usefixtures("model")


def scene(seed, animal=False):
    pixels = np.random.default_rng(seed).integers(60, 200, (6, 8, 3), dtype=np.uint8)
    picture = Image.fromarray(pixels).resize((320, 240), Image.Resampling.BICUBIC)
    if animal:
        ImageDraw.Draw(picture).ellipse((200, 150, 214, 160), fill=(30, 20, 10))
    return picture


@pytest.fixture
def card(tmp_path, blank):
    (tmp_path / "card").mkdir()
    for number in range(3):
        scene(number).save(tmp_path / f"card/{number}.png")
    blank.add(tmp_path / "card")
    blank.record([Answer("0.png", ("empty",))])
    return tmp_path / "card"


def test_a_small_animal_in_the_same_scene_makes_a_new_item(blank, card):
    before = blank.items(["0.png", "1.png"])
    for number in range(2):
        scene(number, animal=True).save(card / f"{number}.png")
    assert [item.media for item in blank.items(["0.png", "1.png"])] == [None, None]
    report = blank.add(card)
    assert (report.added, report.changed, report.missing) == (0, 2, 0)
    new, old = blank.items(["0.png", "1.png"]), blank.items([item.key for item in before])
    assert [item.labels for item in new] == [None, None]
    assert not {item.key for item in new} & {item.key for item in old}
    assert [item.media for item in old] == [None, None]
    assert blank.labels() == {"0.png (replaced 1)": ("empty",)}
    assert blank.labelled_data().ids == ["0.png (replaced 1)"]
    assert {pick.id for pick in blank.select("1h")} == {"0.png", "1.png", "2.png"}


@pytest.mark.parametrize("name", ["0.png", "0.jpg", "sorted/other.jpg"])
@pytest.mark.parametrize("turns", [0, 1])
def test_a_file_turned_or_saved_anew_keeps_its_item(blank, card, name, turns):
    [before] = blank.items(["0.png"])
    (card / "0.png").unlink()
    (card / name).parent.mkdir(exist_ok=True)
    scene(0).rotate(90 * turns, expand=True).save(card / name, quality=90, dpi=(300, 300))
    assert blank.add(card).added == 0
    [after] = blank.items([name])
    assert (after.key, after.labels, after.media.path) == (before.key, ("empty",), str(card / name))


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of change")
def test_another_file_of_the_same_size_and_time_is_another_item(blank, tmp_path):
    file = tmp_path / "card/0.bmp"
    file.parent.mkdir()
    for seed in range(2):
        scene(seed).save(file)
        os.utime(file, (5, 5))
        assert not seed or blank.items(["0.bmp"])[0].media is None
        blank.add(file.parent)
        blank.record([Answer("0.bmp", (str(seed),))])
    assert blank.labels() == {"0.bmp (replaced 1)": ("0",), "0.bmp": ("1",)}


def test_a_tagged_file_is_not_embedded_again(blank, card):
    scene(0).save(card / "0.png", dpi=(300, 300))
    assert blank.items(["0.png"])[0].media
    assert blank.add(card).embedded == 0
    assert blank.labels() == {"0.png": ("empty",)}


def test_content_that_comes_back_gets_its_item_back(blank, card, model):
    scene(9).save(card / "0.png")
    blank.add(card)
    blank.record([Answer("0.png", ("fox",))])
    scene(0).save(card / "0.png")
    scene(9).save(card / "later.png")
    assert blank.add(card).embedded == 0
    assert blank.labels() == {"0.png": ("empty",), "later.png": ("fox",)}


def test_a_file_keeps_its_item_when_it_moves_to_another_source(blank, card, tmp_path):
    (tmp_path / "archive").mkdir()
    shutil.move(card / "0.png", tmp_path / "archive/kept.png")
    blank.add(card)
    blank.add(tmp_path / "archive")
    assert blank.labels() == {"kept.png": ("empty",)}
    assert blank.status()["missing"] == 0


def test_a_table_does_not_lend_an_overwritten_file_its_old_label(blank, card, sheet):
    scene(9).save(card / "0.png")
    blank.add(sheet([["path"], ["card/0.png"]]))
    blank.add(card)
    assert blank.labels() == {"0.png (replaced 1)": ("empty",)}
    assert blank.status()["items"] == 3


def test_without_a_fingerprint_other_bytes_are_another_item(blank, card):
    blank._store.items.forget_fingerprints([1, 2])
    scene(0).save(card / "0.png", dpi=(300, 300))
    assert blank.add(card).changed == 1
    assert blank.items(["0.png"])[0].labels is None
    blank.record([Answer("1.png", ("empty",))])
    scene(1).save(card / "1.png", dpi=(300, 300))
    blank.add(card)
    assert blank.labels()["1.png"] == ("empty",)


def test_keep_labels_says_that_they_are_the_same_items(blank, card, model):
    scene(9).save(card / "0.png")
    blank.add(card, keep_labels=True)
    assert blank.labels() == {"0.png": ("empty",)}
    np.testing.assert_array_equal(
        blank.labelled_data().X, model.vector(blank.items(["0.png"])[0].media)
    )
    scene(0).save(card / "0.png")
    blank.add(card)
    assert blank.items(["0.png"])[0].labels is None


def test_a_rewritten_text_is_a_new_item_even_under_its_id(blank, sheet):
    blank.add(sheet([["id", "text"], ["a", "I love it"], ["b", "two\nlines"], ["c", "ok"]]))
    blank.record(Answer(id, ("positive",)) for id in "abc")
    blank.add(sheet([["id", "text"], ["a", "I hate it"], ["b", "two\r\nlines "], ["d", "ok"]]))
    assert sorted(blank.labels()) == ["a (replaced 1)", "b", "c"]
    assert blank.items(["a (replaced 1)"])[0].media.text == "I love it"


def test_a_text_keeps_its_item_when_only_its_vector_changes(blank, sheet):
    blank.add(sheet([["text", "vector"], ["one", "[1, 2]"], ["two", "[3, 4]"]]))
    blank.record([Answer("0", ("x",)), Answer("1", ("y",))])
    blank.add(sheet([["text", "vector"], ["one", "[5, 6]"], ["other", "[3, 4]"]]))
    data = blank.labelled_data()
    assert (data.ids, data.X.tolist()) == (["0", "1 (replaced 2)"], [[5, 6], [3, 4]])


def test_an_array_keeps_its_items_at_another_precision_but_not_with_other_values(project, vectors):
    X = np.load(vectors)
    project.record([Answer("0", ("ant",))])
    for saved in (X.astype(np.float64), X.astype(np.float16), X):
        np.save(vectors, saved)
        project.add(vectors)
        assert project.labels() == {"0": ("ant",)}
    np.save(vectors, -X)
    assert project.add(vectors).changed == 300
    assert project.labels() == {"0 (replaced 1)": ("ant",)}
    np.save(vectors, X)
    project.add(vectors)
    np.save(vectors, -X)
    project.add(vectors, keep_labels=True)
    assert project.labels() == {"0": ("ant",)}
    np.testing.assert_array_equal(project.labelled_data().X, -X[:1])


def test_a_batch_that_is_out_follows_its_rows(project, vectors, truth):
    picks = project.select("10items")
    np.save(vectors, np.load(vectors)[1:])
    assert project.add(vectors).renamed == 299
    project.record(Answer(pick.key, (truth(pick.id),)) for pick in picks if pick.id != "0")
    assert all(label == truth(int(id) + 1) for id, (label,) in project.labels().items())


@pytest.mark.parametrize("form", ["array", "texts", "numbered texts", "files"])
@settings(max_examples=12, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=5), min_size=2, max_size=4))
def test_every_key_keeps_its_content(tmp_path_factory, form, versions):
    folder, content_of = tmp_path_factory.mktemp("versions"), {}
    with Project(folder / "project") as project:
        for moment, contents in enumerate(versions):
            source, ids = write_version(folder, form, contents, moment)
            project.add(source)
            snapshot = Snapshot(project._store)
            items = project._store.find(ids)
            assert [item.id for item in items] == ids
            assert sorted(snapshot.keys[snapshot.usable]) == sorted(item.key for item in items)
            if "numbered" not in form:
                for content in set(contents) & set(content_of.values()):
                    keys = {
                        item.key for item, c in zip(items, contents, strict=True) if c == content
                    }
                    assert keys & set(content_of)
            for item, content in zip(items, contents, strict=True):
                assert content_of.setdefault(item.key, content) == content


def write_version(folder, form, contents, moment):
    ids = [str(row) for row in range(len(contents))]
    if form == "array":
        np.save(folder / "x.npy", np.eye(6)[contents])
        return folder / "x.npy", ids
    if form == "files":
        shutil.rmtree(folder / "x", ignore_errors=True)
        (folder / "x").mkdir()
        for row, content in enumerate(contents):
            (folder / f"x/{row}.txt").write_text(f"text {content}")
            os.utime(folder / f"x/{row}.txt", (moment, moment))
        return folder / "x", [f"{id}.txt" for id in ids]
    header = "id,text" if "numbered" in form else "row,text"
    rows = [f"{row},text {content}" for row, content in enumerate(contents)]
    (folder / "x.csv").write_text("\n".join([header, *rows]))
    return folder / "x.csv", ids
