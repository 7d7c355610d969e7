import json

import pytest
from PIL import Image

from farsighted.errors import InputError
from farsighted.exchange import ExportItem, write_class_folders, write_imagefolder


@pytest.fixture
def photo(tmp_path):
    def entry(name, *labels):
        path = tmp_path / "source" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(ascii(name))
        return ExportItem(name, labels, str(path))

    return entry


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.mark.parametrize("link", [False, True])
def test_class_folders(tmp_path, photo, link):
    entries = [photo("a/1.jpg", "cat"), photo("b/1.jpg", "cat", "dog"), photo("2.jpg")]
    write_class_folders(
        [*entries, ExportItem("x/y", ("dog",), text="woof")], tmp_path / "out", link
    )
    assert contents(tmp_path / "out") == {
        "cat/1.jpg": "'a/1.jpg'",
        "cat/1~2.jpg": "'b/1.jpg'",
        "dog/1.jpg": "'b/1.jpg'",
        "dog/x_y.txt": "woof",
        "_none/2.jpg": "'2.jpg'",
    }
    assert (tmp_path / "out/cat/1.jpg").is_symlink() == link


def test_labels_neither_escape_the_folder_nor_collide(tmp_path, photo):
    labels = ["..", ".", "../up", "/root", "a/b", "a_b", "A_B", "CON", "\xe9", "e\u0301", "\udce9"]
    labels += ["x" * 300, "x" * 301]
    write_class_folders([photo("1.jpg", *labels)], tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "source"]
    folders = {name.removesuffix("/1.jpg").casefold() for name in contents(tmp_path / "out")}
    assert len(folders) == len(labels)
    assert not any("/" in name or name.startswith(".") for name in folders)


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(tmp_path, photo):
    entries = [photo("1.jpg", "cat"), ExportItem("gone", ("cat",), str(tmp_path / "gone.jpg"))]
    with pytest.raises(InputError, match="not empty"):
        write_class_folders(entries, tmp_path / "source")
    with pytest.raises(InputError, match=r"gone\.jpg"):
        write_imagefolder(entries, tmp_path / "out")
    assert contents(tmp_path) == {"source/1.jpg": "'1.jpg'"}


def test_imagefolder_metadata_points_at_each_file(tmp_path, photo):
    entries = [photo("a/1.jpg", "cat"), photo("b/1.jpg", "dog"), photo("\udce9.jpg", "cat")]
    write_imagefolder(entries, tmp_path / "out")
    files = contents(tmp_path / "out/train")
    rows = [json.loads(line) for line in files["metadata.jsonl"].splitlines()]
    assert [(files[row["file_name"]], row["label"]) for row in rows] == [
        (ascii(entry.id), entry.labels[0]) for entry in entries
    ]


def test_segments_are_cut_and_keep_their_times(tmp_path, photo):
    def cut(path, target, start, end):
        target.write_text(f"{start}-{end}")

    segment = photo("a.mkv", "run")._replace(start=10.0, end=12.5)
    write_imagefolder([segment], tmp_path / "out", link=True, copy=cut, multilabel=True)
    files = contents(tmp_path / "out/train")
    row = json.loads(files["metadata.jsonl"])
    assert (row["label"], row["start"], row["end"]) == (["run"], 10, 12.5)
    assert files[row["file_name"]] == files["a_10s-12.5s.mp4"] == "10.0-12.5"


def test_datasets_loads_an_export_of_images_and_videos(tmp_path):
    datasets = pytest.importorskip("datasets")
    Image.new("RGB", (4, 3)).save(tmp_path / "test.png")
    (tmp_path / "val.mp4").write_bytes(b"a video")
    items = [
        ExportItem(name, ("cat",), str(tmp_path / name), key=f"k_{at}")
        for at, name in enumerate(["val.mp4", "test.png", "val.mp4"])
    ]
    write_imagefolder(items, tmp_path / "out", is_video=lambda item: item.id == "val.mp4")
    loaded = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert list(loaded) == ["train"]
    assert [(row["image"].size, row["label"], row["key"]) for row in loaded["train"]] == [
        ((4, 3), "cat", "k_1")
    ]
    assert set(contents(tmp_path / "out/videos")) == {"val.mp4", "val~2.mp4", "metadata.jsonl"}
