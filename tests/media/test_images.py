import io
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from farsighted.errors import UnreadableError
from farsighted.media import Media, images, kind_of, open_image, thumbnail


def test_awkward_files_give_the_clean_thumbnail(disguises, scene, difference):
    clean = scene()
    clean.thumbnail((160, 160))
    for path in disguises:
        small = Image.open(io.BytesIO(thumbnail(Media(kind_of(path), str(path)), 160)))
        assert small.format == "JPEG"
        assert not small.getexif()
        assert difference(small, clean) < 4, path.name


def test_awkward_files_give_the_clean_picture(disguises, scene, difference):
    for path in disguises:
        assert difference(open_image(path), scene()) < 1.5, path.name


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(("name", "dtype"), [("a.png", "<u2"), ("a.tif", ">u2"), ("a.tif", "<i4")])
def test_deep_grey_is_scaled_by_the_bits_in_use(tmp_path, scene, difference, bits, name, dtype):
    grey = scene().convert("L").point(lambda level: level * 3 // 4)  # Nothing reaches white.
    deep = (np.asarray(grey) * ((2**bits - 1) / 255)).round().astype(dtype)
    Image.fromarray(deep).save(tmp_path / name)
    assert difference(open_image(tmp_path / name), grey.convert("RGB")) == 0


def test_large_pictures_are_thinned_to_the_same_result(disguises, scene, difference, monkeypatch):
    monkeypatch.setattr(images, "_LARGE_PIXELS", 20_000)
    for path in disguises:
        small = open_image(path, 60)
        assert small.height < 240
        assert difference(small, scene(size=small.size)) < 6, path.name


def test_float_pixels_run_from_zero_to_one(tmp_path, scene, difference):
    grey = scene().convert("L")
    Image.fromarray(np.asarray(grey, np.float32) / 255).save(tmp_path / "a.tif")
    assert difference(open_image(tmp_path / "a.tif"), grey.convert("RGB")) == 0


def test_broken_exif_and_colour_profile_do_not_spoil_the_picture(tmp_path, scene, difference):
    scene().save(tmp_path / "a.jpg", exif=b"Exif\0\0rubbish", icc_profile=b"rubbish", quality=98)
    assert difference(open_image(tmp_path / "a.jpg"), scene()) < 2


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_reduced_decoding_keeps_enough_pixels(tmp_path, scene, difference, name):
    scene(size=(1600, 1200)).save(tmp_path / name)
    small = open_image(tmp_path / name, 100)
    assert 100 <= small.height <= 300
    assert difference(small, scene(size=small.size)) < 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "gif", "webp", "tif", "bmp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_truncated_files_are_refused_without_naming_the_path(tmp_path, scene, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    scene().save(path)
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(UnreadableError, match=r"\w" if share else "empty") as caught:
        open_image(path, 100)
    assert str(tmp_path) not in str(caught.value)


def test_missing_files_and_pipes_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(UnreadableError, match="not a regular file"):
        open_image(tmp_path / "pipe.jpg")
    with pytest.raises(UnreadableError, match="No such file"):
        open_image(tmp_path / "gone.jpg")


def test_heic_without_the_extra_names_it(disguises, monkeypatch):
    monkeypatch.setattr(images, "_readable_formats", lambda: ("JPEG",))
    with pytest.raises(UnreadableError, match="'heic' extra"):
        open_image(next(path for path in disguises if path.suffix == ".heic"))


def write_black_png(path, width, height):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes((width // 8 + 1) * height), 1))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_the_pixel_limit_under_a_memory_cap(tmp_path):
    write_black_png(tmp_path / "at.png", 20_000, 12_500)
    write_black_png(tmp_path / "over.png", 20_000, 12_501)
    write_black_png(tmp_path / "far_over.png", 24_000, 24_000)
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2)
from farsighted.media import open_image
for path in sys.argv[1:]:
    try:
        print(open_image(path, 224).height < 1000)
    except ValueError as error:
        print(error)
"""
    command = [sys.executable, "-c", script, "at.png", "over.png", "far_over.png"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    refusal = "over the limit of 250 megapixels: scale it down"
    assert run.stdout.splitlines() == ["True", refusal, refusal]
