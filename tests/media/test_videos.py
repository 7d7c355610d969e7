import io
import os
from datetime import datetime

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from farsighted.errors import InputError, UnreadableError
from farsighted.media import Media, capture_time, clip_spans, copy_media, thumbnail
from farsighted.media.files import open_file
from farsighted.media.playback import Playback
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


def shown_and_played(path, size):
    """A video's thumbnail, and the first frame of what the page plays, with no tag applied."""
    item = Media("video", str(path))
    with av.open(Playback(path.parent / "cache").file(item)) as played:
        frame = next(played.decode(video=0))
    first = frame.to_image().rotate(frame.rotation, expand=True)
    return Image.open(io.BytesIO(thumbnail(item, max(size)))), first.resize(size)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_display_matrix_is_applied(tmp_path, make_video, scene, difference, degrees, mirror):
    stored = (ImageOps.mirror(scene()) if mirror else scene()).rotate(-degrees, expand=True)
    path = make_video(tmp_path / "a.mp4", [stored] * 2, rotation=degrees, mirror=mirror)
    for picture in shown_and_played(path, (160, 120)):
        assert difference(picture, scene(size=(160, 120))) < 5


def perceptual_quantiser(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hybrid_log_gamma(nits):
    luminance = (nits @ [0.2627, 0.678, 0.0593])[..., None] / 1000
    light = nits / 1000 * luminance ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
    return np.where(light <= 1 / 12, np.sqrt(3 * light), bright)


@pytest.mark.parametrize(
    ("transfer", "curve"), [(16, perceptual_quantiser), (18, hybrid_log_gamma)]
)
def test_hdr_looks_like_the_picture_it_was_made_from(tmp_path, scene, difference, transfer, curve):
    picture = scene().point(lambda level: level * 7 // 8)  # Highlights alone are compressed.
    light = ((np.asarray(picture) / 255 + 0.055) / 1.055) ** 2.4
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    signal = (65535 * curve(203 * light @ np.transpose(to_bt2020))).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(signal, "rgb48le")
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 5, width=320, height=240, pix_fmt="yuv420p10le")
        codec = stream.codec_context
        codec.color_trc, codec.color_primaries, codec.colorspace = transfer, 9, 9
        frame = frame.reformat(format="yuv420p10le", dst_colorspace=9)
        container.mux([*stream.encode(frame), *stream.encode()])
    for shown in shown_and_played(tmp_path / "a.mp4", (320, 240)):
        assert difference(shown, picture) < 5


@pytest.mark.parametrize(
    "settings", [{}, {"sound_seconds": 2}, {"codec": "mpeg2video", "rate": 25}]
)
def test_joined_streams_play_one_after_the_other(tmp_path, make_video, settings):
    rate = settings.get("rate", 10)
    frames = [frame for frame in counting_frames(30) for _ in range(rate // 5)]
    parts = (frames[at : at + 2 * rate] for at in range(0, 6 * rate, 2 * rate))
    data = [make_video(tmp_path / "part.ts", part, **settings).read_bytes() for part in parts]
    (tmp_path / "a.ts").write_bytes(b"".join(data))
    found = length_and_numbers(tmp_path / "a.ts", [0.1, 1.9, 2.1, 3.1, 5.9])
    assert found == (pytest.approx(6, abs=0.05), [0, 9, 10, 15, 29])
    copy_media(str(tmp_path / "a.ts"), tmp_path / "cut.mp4", 1, 5)
    found = length_and_numbers(tmp_path / "cut.mp4", [0.3, 1.1, 3.9])
    assert found == (pytest.approx(4, abs=0.05), [6, 10, 24])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_capture_time(tmp_path, make_video, name):
    assert capture_time(make_video(tmp_path / name, counting_frames(2))) is None
    make_video(tmp_path / name, counting_frames(2), tags={"creation_time": "2024-05-06T07:08:09Z"})
    assert capture_time(tmp_path / name) == datetime(2024, 5, 6, 7, 8, 9)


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
