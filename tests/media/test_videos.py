import io
import os

import numpy as np
import pytest
from PIL import Image

from farsighted.errors import InputError, UnreadableError
from farsighted.media import Media, clip_spans, copy_media, thumbnail
from farsighted.media.files import open_file
from farsighted.media.videos import open_video

CONTAINERS = {
    "a.mp4": {},
    "short_groups.mp4": {"gop": 7},
    "fast_start.mp4": {"container_options": {"movflags": "faststart"}},
    "fragments.mp4": {"gop": 7, "container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mov": {"gop": 12},
    "a.mkv": {"gop": 12},
    "long_sound.mkv": {"sound_seconds": 9},
    "a.webm": {"codec": "libvpx", "gop": 12},
    "no_duration.webm": {"codec": "libvpx", "container_options": {"live": "1"}},
    "a.avi": {"codec": "mpeg4", "gop": 12},
    "h264.avi": {"gop": 12},
    "a.ts": {"gop": 12},
    "a.flv": {"gop": 12},
    "a.wmv": {"codec": "wmv2", "gop": 12},
    "really_mkv.mp4": {"format": "matroska"},
    "\udcff.mp4": {"format": "mp4"},
}


def counting_frames(count):
    """Frame n has grey level 4n, so a picture tells its own number."""
    return [Image.new("RGB", (64, 48), (4 * number,) * 3) for number in range(count)]


def length_and_numbers(path, times):
    with open_file(path) as file, open_video(file) as video:
        return video.length, [round(np.mean(each) / 4) for each in video.frames(times, 48)]


@pytest.mark.parametrize("name", CONTAINERS, ids=ascii)
def test_length_and_frames_in_every_container(tmp_path, make_video, name):
    path = make_video(tmp_path / name, counting_frames(60), **CONTAINERS[name])
    length, numbers = length_and_numbers(path, [0, 0.05, 1.15, 1.25, 3.05, 4.75, 5.95])
    assert length == pytest.approx(6, abs=0.11)
    assert numbers == [0, 0, 11, 12, 30, 47, 59]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_frame_rate_is_sampled_by_time(tmp_path, make_video, name):
    times = [number / 10 for number in range(20)] + [4, 8, 8.1, 8.2, 8.3, 8.4]
    path = make_video(tmp_path / name, counting_frames(26), times)
    length, numbers = length_and_numbers(path, [1.05, 3, 5, 7.9, 8.05])
    assert length == pytest.approx(8.5, abs=0.11)
    assert numbers == [10, 19, 20, 20, 21]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_single_frame(tmp_path, make_video, name):
    path = make_video(tmp_path / name, counting_frames(31)[-1:])
    assert length_and_numbers(path, [0, 0.09]) == (pytest.approx(0.1), [30, 30])
    assert clip_spans(path, 10) == [(0, 0.1)]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_metadata_is_applied(tmp_path, make_video, scene, difference, degrees):
    stored = scene().rotate(-degrees, expand=True)
    path = make_video(tmp_path / "a.mp4", [stored] * 2, rotation=degrees)
    small = Image.open(io.BytesIO(thumbnail(Media("video", str(path)), 160)))
    assert difference(small, scene(size=(160, 120))) < 5


def test_a_segment_shows_its_own_middle(tmp_path, make_video):
    path = make_video(tmp_path / "a.mp4", counting_frames(60))
    small = Image.open(io.BytesIO(thumbnail(Media("video", str(path), start=4, end=5.1), 48)))
    assert round(np.mean(small) / 4) == 45
    with pytest.raises(UnreadableError, match=r"ends at 6\.0s"):
        thumbnail(Media("video", str(path), start=7, end=8), 48)


@pytest.mark.parametrize("name", ["a.mp4", "h264.avi", "a.ts"])
def test_a_segment_is_cut_at_its_frames(tmp_path, make_video, name):
    path = make_video(tmp_path / name, counting_frames(60), **CONTAINERS[name])
    copy_media(str(path), tmp_path / "cut.mp4", 2.5, 4)
    length, numbers = length_and_numbers(tmp_path / "cut.mp4", [0, 0.75, 1.45])
    assert (length, numbers) == (pytest.approx(1.5, abs=0.01), [25, 32, 39])
    copy_media(str(path), tmp_path / "whole", None, None)
    assert (tmp_path / "whole").read_bytes() == path.read_bytes()


def test_segments_cover_the_video_without_slivers(tmp_path, make_video):
    path = make_video(tmp_path / "a.mp4", counting_frames(61))
    assert clip_spans(path, 2) == [(0, 2), (2, 4), (4, 6.1)]
    assert clip_spans(path, 2.5) == [(0, 2.5), (2.5, 5), (5, 6.1)]
    assert clip_spans(path, 60) == [(0, 6.1)]
    with pytest.raises(InputError, match="too short"):
        clip_spans(path, 1e-9)


@pytest.mark.parametrize("name", ["a.mp4", "fast_start.mp4", "a.mkv", "a.webm", "a.avi"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.8])
def test_truncated_videos_are_refused(tmp_path, make_video, name, share):
    noise = np.random.default_rng(0).integers(0, 256, (20, 48, 64, 3), dtype=np.uint8)
    path = make_video(
        tmp_path / name, [Image.fromarray(each) for each in noise], **CONTAINERS[name]
    )
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(UnreadableError, match="truncated"):
        clip_spans(path, 10)


def test_a_playlist_is_not_followed(tmp_path, make_video, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_video(tmp_path / "real.mp4", counting_frames(3))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(UnreadableError, match="not a video"):
        clip_spans(tmp_path / "list.mp4", 10)


def test_tags_that_are_not_utf8_do_no_harm(tmp_path, make_video, scene):
    path = make_video(tmp_path / "a.mp4", [scene()] * 10)
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    with open_file(path) as file, open_video(file) as video:
        assert video.length == pytest.approx(1)
