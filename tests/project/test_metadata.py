"""Metadata, the conditions on it, and sequences."""

from datetime import date, datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from farsighted.errors import InputError
from farsighted.project.ingest.outside import read_source
from farsighted.project.ingest.sequences import sequence_names
from farsighted.project.schema import Schema
from farsighted.project.snapshot import Snapshot

pytestmark = pytest.mark.usefixtures("model")

ROWS = [
    ["id", "text", "site", "depth", "seen", "code", "wet"],
    ["a", "one", "river", 2, "2024-05-01 06:00", "007", "true"],
    ["b", "two", "hill", 10, "2024-05-31 23:59", "7", "false"],
    ["c", "three", "river bank", 2.5, "2024-06-01 00:00", "08", "true"],
    ["d", "four", "", "", "", "", ""],
]


def matching(project, where):
    snapshot = Snapshot(project._store)
    keys = snapshot.keys[snapshot.mask(where) & snapshot.usable].tolist()
    return sorted(project._store.items.ids_of(keys).values())


@pytest.fixture
def sites(blank, sheet):
    blank.add(sheet(ROWS))
    return blank


def test_conditions(sites):
    for where, ids in [
        (None, "abcd"),
        ("site=river", "a"),
        ("Site = river bank", "c"),
        ("site!=river", "bcd"),
        ("site=", "d"),
        (["site=river", "site=hill"], "ab"),
        (["site!=hill", "depth>2"], "c"),
        ("depth=2.0", "a"),
        ("depth<=2.5", "ac"),
        ("depth<10", "ac"),
        ("depth=2.5..10", "bc"),
        ("code=7", "b"),
        ("wet=true", "ac"),
        ("seen=2024-05", "ab"),
        ("seen=2024-05-31", "b"),
        ("seen=2024", "abc"),
        ("seen<=2024-05-31", "ab"),
        ("seen>2024-05-31", "c"),
        ("seen>=2024", "abc"),
        ("seen<2024-05-01 06:01", "a"),
        ("seen=2024-05-02..2024-06", "bc"),
        ({"site": ["hill", "river"], "depth": slice(3, None)}, "b"),
        ({"seen": slice(date(2024, 5, 2), datetime(2024, 5, 31, 23, 59))}, "b"),
        ({"site": None}, "d"),
    ]:
        assert matching(sites, where) == list(ids), where


def test_faulty_conditions_say_why(sites):
    for where, cause in [
        ("place=river", "no column 'place': choose from site, depth"),
        ("river", "not a condition"),
        ("depth>deep", "not a range"),
        ("site>2", "cannot compare 'site'"),
        ("site>2024-05-01", "cannot compare 'site'"),
        ("depth>2024-05-01", "cannot compare 'depth'"),
        ([3], "must be a mapping"),
    ]:
        with pytest.raises(InputError, match=cause):
            matching(sites, where)


def test_metadata_follows_its_rows_across_many_chunks(blank):
    pandas = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    frame = pandas.DataFrame(
        {"vector": list(rng.normal(size=(3000, 2))), "n": rng.permutation(3000)}
    )
    blank.add(frame)
    assert matching(blank, "n<100") == sorted(map(str, frame.index[frame.n < 100]))
    assert blank._store.metadata.table([3000, 1]) == {"n": [frame.n[2999], frame.n[0]]}


def test_a_second_table_adds_columns_by_id(project, sheet):
    report = project.add(sheet([["id", "lat", "lon"], ["5", 51.5, 0], ["nobody", 1, 2]]))
    assert (report.described, report.skipped) == (1, [("nobody", "no item has this id")])
    assert project._store.metadata.of([6, 7]) == {6: {"lat": 51.5, "lon": 0}, 7: {}}
    assert project.status()["items"] == 300


def test_a_second_table_may_name_files_as_their_ids_do(blank, photos, sheet):
    blank.add(photos)
    blank.add(sheet([["file", "site"], ["ant/0.png", "river"]]))
    assert matching(blank, "site=river") == ["ant/0.png"]


@pytest.fixture
def survey(tmp_path):
    """Two cameras, with each picture's seconds after noon in its name."""
    for seed, name in enumerate(
        ["river/a/0", "river/a/50", "river/a/110", "river/a/171", "river/b/1", "riverside/2", "top"]
    ):
        file, exif = tmp_path / f"survey/{name}.jpg", Image.Exif()
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.stem.isdecimal():
            taken = datetime(2024, 5, 1, 12) + timedelta(seconds=int(file.stem))
            exif.get_ifd(0x8769)[0x9003] = f"{taken:%Y:%m:%d %H:%M:%S}"
        Image.new("RGB", (16, 16), (30 * seed, 0, 0)).save(file, exif=exif)
    return tmp_path / "survey"


def test_files_have_their_folder_and_capture_time(blank, survey):
    blank.add(survey)
    assert len(matching(blank, "folder=river")) == 5
    assert matching(blank, "folder=survey") == ["top.jpg"]
    assert matching(blank, "captured_at>2024-05-01T12:01") == ["river/a/171.jpg"]
    (survey / "top.jpg").rename(survey / "river/top.jpg")
    blank.add(survey)
    assert len(matching(blank, "folder=river")) == 6


def test_a_gap_joins_the_pictures_of_one_folder(blank, survey):
    blank.add(survey)
    assert Snapshot(blank._store).sequences is None
    blank.add(sequence_gap="60s")
    burst = ["river/a/0.jpg", "river/a/50.jpg", "river/a/110.jpg"]
    assert [blank.sequence(id) for id in burst] == [burst] * 3
    assert blank.sequence("top.jpg") == ["top.jpg"]
    assert len(set(Snapshot(blank._store).sequences)) == 5
    [rows] = read_source(Schema.of(blank._store), survey)
    assert [id for id, n in zip(rows.ids, rows.sequences, strict=True) if n == 0] == sorted(burst)
    (survey / "river/a/50.jpg").unlink()
    blank.add(survey)
    assert blank.sequence(burst[0]) == burst[:1]


def test_a_column_names_sequences(blank, sheet):
    rows = [["text", "thread"], ["one", "x"], ["two", "y"], ["three", "x"], ["four", ""]]
    blank.add(sheet(rows), sequence_column="thread")
    blank.add(sheet([["text", "thread"], ["five", "y"]], "more.csv"))
    assert [blank.sequence(id) for id in "013"] == [["0", "2"], ["1", "more/0"], ["3"]]
    names = sequence_names(blank._store, Snapshot(blank._store).sequences.tolist())
    assert sorted(names.values()) == ["3", "x", "y"]


def test_a_second_table_never_brings_labels_unasked(project, sheet):
    table = sheet([["id", "label"], ["5", "guess"]])
    project.add(table)
    assert (project.labels(), matching(project, "label=guess")) == ({}, ["5"])
    project.add(table, label_column="label")
    assert project.labels() == {"5": ("guess",)}


def test_a_corrected_clock_keeps_the_item(blank, survey):
    blank.add(survey)
    [before], file = blank.items(["river/b/1.jpg"]), survey / "river/b/1.jpg"
    file.write_bytes(file.read_bytes().replace(b"2024:05:01", b"2025:05:01"))
    blank.add(survey)
    assert matching(blank, "captured_at=2025") == [blank.items([before.key])[0].id] == [before.id]
