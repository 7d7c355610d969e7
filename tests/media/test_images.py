import io
import os
import struct
import subprocess
import sys
import zlib
from datetime import datetime

import numpy as np
import pytest
import tifffile
from PIL import Image

from farsighted.errors import UnreadableError
from farsighted.media import Media, capture_time, images, kind_of, open_image, thumbnail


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
@pytest.mark.parametrize(
    ("name", "dtype"), [("a.png", "<u2"), ("a.jp2", "<u2"), ("a.tif", ">u2"), ("a.tif", "<i4")]
)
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


def with_band(values, count=1):
    return np.dstack([values, *[values[::-1, :, 0]] * count])


def with_corner(values, value):
    values = values.copy()
    values[:3, :3] = value
    return values


RGB, BANDS = {"photometric": "rgb"}, {"photometric": "minisblack", "planarconfig": "contig"}
# From colours between 0 and 1: the values, and how they are stored.
TIFFS = {
    "tiled": lambda x: ((x * 4095).astype("u2"), RGB | {"tile": (32, 32), "compression": "lzw"}),
    "planar": lambda x: ((x * 65535).astype("u2").transpose(2, 0, 1), RGB | {"planarconfig": 2}),
    "big": lambda x: ((x * 65535).astype("u2"), RGB | {"bigtiff": True, "compression": "zstd"}),
    "infrared": lambda x: (with_band(x * 4095).astype("u2"), RGB | {"extrasamples": [0]}),
    "8-bit infrared": lambda x: (with_band(x * 255).astype("u1"), RGB | {"extrasamples": [0]}),
    "18 bands": lambda x: (with_band(x * 255, 15).astype("u1"), BANDS),
    "5 float bands": lambda x: (with_band(x, 2).astype("f4"), BANDS),
    "half floats": lambda x: (x.astype("f2"), RGB),
    "floats to 255": lambda x: ((x * 255).round().astype("f4"), RGB),
    "turned": lambda x: (np.rot90(x), RGB | {"extratags": [(274, "H", 1, 6, True)]}),
    "white is zero": lambda x: ((65535 * (1 - x[..., 1])).astype("u2"), {"photometric": 0}),
    "past one": lambda x: (with_corner(x[..., 1], 1.02).astype("f4"), {}),
    "not a number": lambda x: (with_corner(x[..., 1], np.nan), {}),
    "no data": lambda x: (with_corner(x[..., 1], -9999).astype("f4"), {}),
    "lowest float": lambda x: (with_corner(x[..., 1], -3.4e38).astype("f4"), {}),
    "integer no data": lambda x: (with_corner(x[..., 1] * 4095, -32768).astype("i2"), {}),
    "tagged no data": lambda x: (
        with_corner(x[..., 1], -1).astype("f4"),
        {"extratags": [(42113, "s", 0, "-1", True)]},
    ),
    "negative": lambda x: ((1.6 * x[..., 1] - 0.7).astype("f4"), {}),
    "kelvin": lambda x: ((290 + 8 * x[..., 1]).astype("f4"), {}),
    "narrow": lambda x: ((29_000 + 500 * x[..., 1]).astype("u2"), {}),
}


@pytest.mark.parametrize("name", TIFFS)
def test_scientific_tiffs_show_their_picture(tmp_path, scene, difference, name):
    picture = scene()
    picture.paste("black", (300, 0, 320, 20))
    values, settings = TIFFS[name](np.asarray(picture) / 255)
    tifffile.imwrite(tmp_path / "a.tif", values, **settings)
    expected = picture if values.ndim == 3 else picture.getchannel("G").convert("RGB")
    assert difference(open_image(tmp_path / "a.tif"), expected) < 1


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic"])
def test_capture_time_comes_from_the_header(tmp_path, disguises, scene, suffix):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    scene().save(path)
    assert capture_time(path) is None
    exif[0x0132] = "2025:01:01 00:00:00"  # When it was edited.
    exif.get_ifd(0x8769).update({0x9003: "2024:05:06 07:08:09", 0x9291: "25"})
    scene().save(path, exif=exif.tobytes())
    if suffix in ("jpg", "png"):
        os.truncate(path, path.stat().st_size // 2)
    assert capture_time(path) == datetime(2024, 5, 6, 7, 8, 9, 250_000)


def test_an_unset_clock_or_an_unreadable_file_has_no_capture_time(tmp_path, scene):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "0000:00:00 00:00:00"
    scene().save(tmp_path / "unset.jpg", exif=exif)
    (tmp_path / "junk.jpg").write_text("junk")
    assert [capture_time(tmp_path / n) for n in ("unset.jpg", "junk.jpg", "gone.mp4")] == [None] * 3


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
