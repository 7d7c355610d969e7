import os
import time

import av
import numpy as np
import pytest
from PIL import Image

from farsighted.errors import UnreadableError
from farsighted.media import Media
from farsighted.media.playback import Playback


@pytest.fixture
def playback(tmp_path):
    playback = Playback(tmp_path / "cache")
    yield playback
    playback.close()


@pytest.fixture
def ramp(tmp_path, make_video):
    """Four seconds at ten frames a second. A frame's grey level is five times its number."""

    def write(name, **settings):
        pictures = [Image.new("RGB", (64, 48), (5 * number,) * 3) for number in range(40)]
        return str(make_video(tmp_path / name, pictures, **settings))

    return write


def frame_numbers(path):
    """Each frame's time, with the number that its grey level gives."""
    with av.open(str(path)) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        return [
            (round(frame.time, 2), round(frame.to_ndarray(format="rgb24").mean() / 5))
            for frame in container.decode(video=0)
        ]


def test_an_mp4_that_browsers_play_is_not_copied(playback, ramp, tmp_path):
    path = ramp("plain.mp4", sound_seconds=4)
    assert str(playback.file(Media("video", path))) == path
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("old.avi", "mpeg4"),
        ("trap.avi", "libx264"),
        ("box.mkv", "libx264"),
        ("phone.mp4", "libx265"),
        ("tape.ts", "libx264"),
    ],
)
def test_other_formats_keep_every_frame_at_its_time(playback, ramp, name, codec):
    copy = playback.file(Media("video", ramp(name, codec=codec)))
    assert frame_numbers(copy) == [(number / 10, number) for number in range(40)]
    content = copy.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")  # Plays before it has all arrived.


def test_a_clip_has_just_its_own_frames_and_sound(playback, ramp):
    copy = playback.file(Media("video", ramp("long.mp4", sound_seconds=4), start=1.5, end=3.0))
    assert frame_numbers(copy) == [(number / 10, 15 + number) for number in range(15)]
    with av.open(str(copy)) as container:
        heard = sum(frame.samples / frame.sample_rate for frame in container.decode(audio=0))
    assert heard == pytest.approx(1.5, abs=0.2)


def test_a_frame_that_stays_on_show_fills_a_clip(playback, tmp_path, make_video, scene):
    path = make_video(tmp_path / "still.mkv", [scene(), scene(40), scene(80)], times=[0, 1, 9])
    copy = playback.file(Media("video", str(path), start=2.0, end=5.0))
    with av.open(str(copy)) as container:
        assert container.duration / 1e6 == pytest.approx(3, abs=0.11)


def test_a_turned_video_comes_upright(playback, tmp_path, make_video, scene, difference):
    stored = scene().rotate(-90, expand=True)
    path = make_video(tmp_path / "turned.mov", [stored] * 3, codec="mpeg4", rotation=90)
    with av.open(str(playback.file(Media("video", str(path))))) as container:
        frame = next(container.decode(video=0))
    assert frame.rotation == 0
    assert difference(frame.to_image(), scene()) < 4


def test_prepared_videos_are_ready_before_they_are_asked_for(playback, ramp, tmp_path):
    media = Media("video", ramp("old.avi", codec="mpeg4"))
    playback.prepare([None, Media("video", str(tmp_path / "gone.avi")), media])
    deadline = time.monotonic() + 60
    while not (ready := list(tmp_path.glob("cache/*.mp4"))) and time.monotonic() < deadline:
        time.sleep(0.01)
    made_at = ready[0].stat().st_mtime_ns
    assert playback.file(media) == ready[0]
    assert ready[0].stat().st_mtime_ns == made_at


def test_a_changed_file_is_converted_again(playback, ramp):
    media = Media("video", ramp("box.mkv"))
    before = playback.file(media)
    os.utime(media.path, (1, 1))
    assert playback.file(media) != before


def test_the_least_recently_played_leave_a_full_cache(playback, ramp, tmp_path):
    first, second, third = (Media("video", ramp(f"{name}.mkv")) for name in "abc")
    size = playback.file(first).stat().st_size
    small = Playback(tmp_path / "small", most_bytes=int(2.5 * size))
    small.file(first)
    small.file(second)
    time.sleep(0.02)
    kept = {small.file(first), small.file(third)}
    assert set((tmp_path / "small").iterdir()) == kept


def test_a_video_larger_than_the_cache_is_refused(tmp_path, make_video):
    noise = np.random.default_rng(0).integers(0, 256, (10, 48, 64, 3), dtype=np.uint8)
    path = make_video(tmp_path / "noise.mkv", list(map(Image.fromarray, noise)))
    with pytest.raises(UnreadableError, match="--clip"):
        Playback(tmp_path / "cache", most_bytes=2000).file(Media("video", str(path)))
    assert not list((tmp_path / "cache").iterdir())


def test_a_file_that_is_no_video_is_never_served(playback, tmp_path):
    (tmp_path / "notes.mp4").write_text("private notes")
    with pytest.raises(UnreadableError):
        playback.file(Media("video", str(tmp_path / "notes.mp4")))
