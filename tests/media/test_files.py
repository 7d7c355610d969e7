import subprocess
import sys

import numpy as np
import pytest

from farsighted.errors import InputError, UnreadableError
from farsighted.media import Media, content_hash, read_text, reading_cost, scan_folder, texts


def fill(folder, *names, content=b"x"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def found(folder):
    return [file.path for file in scan_folder(str(folder)).files]


def test_files_come_sorted_with_their_kind_size_and_time(tmp_path):
    fill(tmp_path, "z.TXT", "b/c/clip.MP4", "a.jpeg", content=b"12345")
    fill(tmp_path, "IMG_1", content=b"\xff\xd8\xff\xe0")
    files = scan_folder(str(tmp_path)).files
    assert [file[:3] for file in files] == [
        ("IMG_1", "image", 4),
        ("a.jpeg", "image", 5),
        ("b/c/clip.MP4", "video", 5),
        ("z.TXT", "text", 5),
    ]
    assert files[1].modified_ns == (tmp_path / "a.jpeg").stat().st_mtime_ns


def test_litter_and_projects_are_passed_over_in_silence(tmp_path):
    fill(tmp_path, "a.jpg", "._a.jpg", ".DS_Store", "Thumbs.db", "desktop.ini", "a.xmp", "a.THM")
    fill(tmp_path, "__MACOSX/a.jpg", "@eaDir/a.jpg", "$RECYCLE.BIN/a.jpg", ".Trashes/a.jpg")
    fill(tmp_path, "project/farsighted.db", "project/cache/a.jpg")
    assert found(tmp_path) == ["a.jpg"]
    assert scan_folder(str(tmp_path)).skipped == []


def test_unusable_files_are_listed_with_the_reason(tmp_path):
    fill(tmp_path, "empty.jpg", content=b"")
    fill(tmp_path, "raw.NEF")
    (tmp_path / "link.jpg").symlink_to("nowhere")
    assert scan_folder(str(tmp_path)).skipped == [
        ("empty.jpg", "empty file"),
        ("link.jpg", "broken link"),
        ("raw.NEF", "not a supported image, video or text file"),
    ]


def test_links_are_followed_but_loops_end(tmp_path):
    fill(tmp_path, "root/z/a.jpg", "elsewhere/b.jpg", "neighbour.jpg")
    root = tmp_path / "root"
    for name, target in {"z/loop": "..", "alias": "z", "up": "..", "out": "../elsewhere"}.items():
        (root / name).symlink_to(target)
    assert found(root) == ["out/b.jpg", "z/a.jpg"]


def test_any_legal_name_is_kept_as_spelt(tmp_path):
    names = ["=1+1.jpg", " a b .jpg", "a\nb.jpg", "a\\b.jpg", "cafe\u0301.jpg", "\udce9.jpg"]
    fill(tmp_path, *names)
    assert found(tmp_path) == sorted(names)


def test_a_missing_folder_is_an_error_not_an_empty_scan(tmp_path):
    with pytest.raises(InputError, match="cannot list"):
        scan_folder(str(tmp_path / "unplugged"))


def test_the_hash_follows_content_not_name(tmp_path):
    content = np.random.default_rng(0).bytes(6 << 20)
    fill(tmp_path, "a.tif", "b.tif", "a.mp4", "b.mov", content=content)
    fill(tmp_path, "edited.tif", content=content[:300_000] + b"edit" + content[300_004:])
    fill(tmp_path, "edited.mp4", content=content[:-100] + bytes(100))
    hashes = {path.name: content_hash(path) for path in tmp_path.iterdir()}
    assert hashes["a.tif"] == hashes["b.tif"] != hashes["edited.tif"]
    assert hashes["a.mp4"] == hashes["b.mov"] != hashes["edited.mp4"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_texts_read_alike_however_they_are_saved(tmp_path, encoding):
    fill(tmp_path, "a.txt", content="Café\r\n“£5”".encode(encoding))
    assert read_text(Media("text", str(tmp_path / "a.txt"))) == "Café\n“£5”"


def test_other_encodings_are_never_guessed(tmp_path):
    fill(tmp_path, "a.txt", content=("otter\n" + "выдра").encode("cp1251"))
    fill(tmp_path, "b.txt", content="выдра".encode("utf-8-sig"))
    legacy, marked = (Media("text", str(tmp_path / name)) for name in ("a.txt", "b.txt"))
    with pytest.raises(UnreadableError, match=r"line 2 is not UTF-8: save .* --encoding"):
        read_text(legacy)
    assert [read_text(item, "cp1251") for item in (legacy, marked)] == [
        "otter\n" + "выдра",
        "выдра",
    ]
    with pytest.raises(InputError, match="no encoding"):
        read_text(legacy, "cp9999")


@pytest.mark.parametrize(("content", "reason"), [(b"\0\1\2", "not text"), (b"a" * 99, "limit")])
def test_binary_and_overlong_texts_are_refused(tmp_path, monkeypatch, content, reason):
    monkeypatch.setattr(texts, "MAX_TEXT_BYTES", 98)
    fill(tmp_path, "a.txt", content=content)
    with pytest.raises(UnreadableError, match=reason):
        read_text(Media("text", str(tmp_path / "a.txt")))


def test_reading_cost_grows_with_length_up_to_a_ceiling():
    assert [reading_cost("word " * count) for count in (0, 40, 2000, 10**6)] == [3, 13, 503, 503]
    assert reading_cost("猫" * 800) > 20


def test_importing_loads_nothing_heavy():
    heavy = {"numpy", "PIL", "av", "pyarrow", "torch", "scipy", "openpyxl", "huggingface_hub"}
    script = f"import sys, farsighted.media, farsighted.exchange; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
