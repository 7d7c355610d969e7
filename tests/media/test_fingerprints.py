import itertools

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from farsighted.media import Media, fingerprint, kind_of, match_appearances, same_appearance


def frame(seed=0, animal=None, light=1.0, size=(803, 601), place=0):
    """A fixed camera's frame, with noise of its own, and an animal 2% as wide at ``animal``."""
    ground = np.random.default_rng(place).integers(40, 220, (24, 32, 3), np.uint8)
    values = (
        np.asarray(Image.fromarray(ground).resize(size, Image.Resampling.BICUBIC), float) * light
    )
    if animal:
        shape, (x, y) = Image.new("L", size), np.multiply(animal, size)
        ImageDraw.Draw(shape).ellipse((x, y, x + size[0] / 50, y + size[0] / 70), 1)
        values += 15 * np.asarray(shape)[..., None]
    values += np.random.default_rng(seed).normal(0, 2, (*size[::-1], 1))
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def of_file(path):
    return fingerprint(Media(kind_of(path), str(path)))


def tags(orientation=1, taken="2024:05:06 07:08:09"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    exif.get_ifd(0x8769)[0x9003] = taken
    return exif


@pytest.fixture
def saved(tmp_path):
    def save(picture, suffix="jpg", **settings):
        picture.save(tmp_path / f"a.{suffix}", **{"quality": 90} | settings)
        return of_file(tmp_path / f"a.{suffix}")

    return save


@pytest.mark.parametrize("light", [1, 0.15])
def test_a_re_encoded_photo_is_the_same(tmp_path, saved, light):
    original = saved(frame(light=light), exif=tags())
    photo = Image.open(tmp_path / "a.jpg").convert("RGB")
    copies = {
        "again": saved(photo),
        "poor": saved(photo, quality=35),
        "png": saved(photo, "png", compress_level=0),
        "webp": saved(photo, "webp", quality=75, method=0),
        "half": saved(photo.resize((401, 300))),
        "small": saved(photo.resize((200, 150)), quality=75),
        "larger": saved(photo.resize((1606, 1202))),
        **{angle: saved(photo.rotate(angle, expand=True)) for angle in (90, 180, 270)},
    }
    assert len(original) <= 1024
    assert [name for name, copy in copies.items() if not same_appearance(original, copy)] == []
    assert all(same_appearance(copy, original) for copy in copies.values())


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_tags_alone_change_nothing(saved, suffix):
    photo = frame()
    original = saved(photo, suffix, exif=tags())
    for orientation in range(2, 9):
        corrected = tags(orientation, "2024:05:06 08:08:09")
        assert same_appearance(original, saved(photo, suffix, exif=corrected)), orientation


@pytest.mark.parametrize("light", [1, 0.15])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_small_faint_animal_makes_another_photo(saved, light, noise):
    empty = saved(frame(light=light))
    for spot in [(0, 0), (0.98, 0.5), *np.random.default_rng(0).uniform(0, 0.97, (4, 2)).tolist()]:
        visited = frame(noise, spot, light)
        assert not same_appearance(empty, saved(visited)), spot
        assert not same_appearance(empty, saved(visited, quality=85)), spot


def test_edits_make_another_photo(saved):
    photo = frame()
    edits = [
        ImageOps.mirror(photo),
        photo.convert("L"),
        photo.crop((4, 3, 803, 601)),
        photo.resize((601, 601)),
        photo.point(lambda level: level + 3),
        Image.merge("RGB", photo.split()[::-1]),
    ]
    original = saved(photo)
    assert not any(same_appearance(original, saved(edit)) for edit in edits)
    for colours in itertools.combinations([(40,) * 3, (104,) * 3, (255, 0, 0), (0, 130, 0)], 2):
        assert not same_appearance(*(saved(Image.new("RGB", (64, 64), each)) for each in colours))


def test_another_exposure_is_another_photo_however_alike(saved):
    later = tags(taken="2024:05:06 07:08:10")
    assert not same_appearance(
        saved(frame(0), exif=tags()), saved(frame(1), exif=later, quality=85)
    )


def test_lossless_pages_differ_by_two_swapped_digits(saved):
    def page(text):
        picture = Image.new("RGB", (1200, 1600), "white")
        ImageDraw.Draw(picture).text((500, 500), text, "black")
        return picture

    original = saved(page("Total: 69"), "png")
    assert not same_appearance(original, saved(page("Total: 96"), "png"))
    assert same_appearance(original, saved(page("Total: 69").rotate(90, expand=True), "bmp"))


def test_texts_are_the_same_only_if_they_read_the_same(tmp_path):
    def of_text(text):
        return fingerprint(Media("text", text=text))

    (tmp_path / "a.txt").write_text("Cafe\u0301 is  good.\r\n", "utf-16")
    assert same_appearance(of_file(tmp_path / "a.txt"), of_text("Café is good."))
    assert not same_appearance(of_text("Café is good."), of_text("Café is good?"))
    assert not same_appearance(b"", b"")


def remux(source, target, **tags):
    with av.open(source) as old, av.open(target, "w") as new:
        new.metadata.update(tags)
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return target


@pytest.mark.parametrize("light", [1, 0.15])
def test_videos(tmp_path, make_video, scene, light):
    def of_frames(frames, name="b.mp4", **settings):
        return of_file(make_video(tmp_path / name, frames, **settings))

    empty, visited = (frame(0, spot, light, (320, 240)) for spot in (None, (0.4, 0.4)))
    frames = [Image.blend(empty, scene(4 * n), 0.3 * light) for n in range(20)]
    original = of_frames(frames, "a.mp4", tags={"creation_time": "2024-05-06T07:08:09Z"})
    copies = [
        of_file(remux(tmp_path / "a.mp4", tmp_path / "b.mkv", creation_time="2025-01-01")),
        of_frames(frames, bit_rate=150_000, gop=5),
        of_frames(frames, "b.webm", codec="libvpx"),
        of_frames([each.resize((160, 120)) for each in frames]),
        of_frames(frames, rotation=90),
    ]
    assert len(original) <= 1024
    assert [same_appearance(original, copy) for copy in copies] == [True] * 5
    others = [of_frames(frames[::-1], gop=5, bit_rate=10**6), of_frames(frames[:16])]
    others.append(fingerprint(Media("video", str(tmp_path / "a.mp4"), start=0, end=1)))
    assert not any(same_appearance(original, other) for other in others)
    assert not same_appearance(of_frames([empty] * 20), of_frames([visited] * 20))
    # It comes and goes between the frames that are looked at.
    briefly = [empty] * 4 + [visited] * 2 + [empty] * 14
    assert not same_appearance(of_frames([empty] * 20), of_frames(briefly))


def test_matching_finds_what_comparing_every_pair_finds(saved):
    photos = [frame(place=place, size=(240, 180)) for place in range(12)]
    text = fingerprint(Media("text", text="otter"))
    old = [*map(saved, photos[:10]), text, b"", saved(photos[0], "png")]
    new = [b"", text, *(saved(each.rotate(90, expand=True), quality=70) for each in photos)]
    expected = [[], [10], [0, 12], *([place] for place in range(1, 10)), [], []]
    assert match_appearances(new, old) == expected
    assert [[i for i, b in enumerate(old) if same_appearance(a, b)] for a in new] == expected
