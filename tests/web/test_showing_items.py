import numpy as np
import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect

from farsighted import Project, media

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>"


def test_videos_of_every_format_play_and_seek(visit, make_project, write_ramp):
    codecs = {"old.avi": "mpeg4", "box.mkv": "libx264", "phone.mov": "libx265", "a.mp4": "libx264"}
    rows = [write_ramp(name, codec) for name, codec in codecs.items()]
    ana = visit(make_project(rows)).start()
    grey_at = """async (video, time) => {
        video.pause();
        video.currentTime = time;
        await new Promise(resolve => video.onseeked = resolve);
        const canvas = new OffscreenCanvas(1, 1).getContext("2d");
        canvas.drawImage(video, 0, 0);
        return canvas.getImageData(0, 0, 1, 1).data[0];
    }"""
    seen = set()
    for _ in rows:
        seen.add(ana.shown())
        video = ana.page.locator(".frame video")
        expect(video).to_have_js_property("paused", False)
        assert video.evaluate(grey_at, 4.55) == pytest.approx(180, abs=5)
        assert video.evaluate(grey_at, 1.05) == pytest.approx(40, abs=5)
        ana.press("1")
    assert seen == set(codecs)


def test_tiff_and_heic_show_upright(visit, make_project, tmp_path):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    paths = [tmp_path / "turned.tiff", tmp_path / "turned.heic"]
    for path in paths:
        Image.new("RGB", (120, 64), "red").save(path, exif=exif.tobytes())
    ana = visit(make_project([{"id": path.name, "path": str(path)} for path in paths])).start()
    for _ in paths:
        ana.shown()
        size = ana.page.locator(".frame img").evaluate("i => [i.naturalWidth, i.naturalHeight]")
        assert size == [64, 120]
        ana.press("1")


def test_looking_closer_brings_more_pixels(visit, make_project, tmp_path):
    Image.new("RGB", (2000, 1500), "red").save(tmp_path / "large.jpg")
    ana = visit(make_project([{"id": "large", "path": str(tmp_path / "large.jpg")}])).start()
    picture = ana.page.locator(".frame img")
    expect(picture).to_have_js_property("naturalWidth", 1024)
    fitted = picture.bounding_box()["width"]
    ana.press("+")
    expect(picture).to_have_js_property("naturalWidth", 2000)
    assert picture.bounding_box()["width"] == pytest.approx(3 * fitted)


def test_a_missing_file_says_so_and_labelling_goes_on(visit, make_project, swatches, tmp_path):
    project = make_project(swatches[:3])
    (tmp_path / "1.png").unlink()
    ana = visit(project).start()
    for _ in range(3):
        if ana.shown() == "green-1":
            expect(ana.page.locator(".frame")).to_contain_text("The file is missing")
            ana.press("Enter", "1", "-")
        else:
            ana.label()
    ana.saved()
    assert (len(project.labels()), project.set_aside()) == (2, {"green-1": "skip"})


def test_users_text_is_shown_as_text(visit, make_project):
    rows = [
        {"id": f"{MARKUP} ../{n}%2F#?&+", "text": f"{MARKUP}\n\n{n}", MARKUP: MARKUP}
        for n in range(4)
    ]
    project = make_project(rows, classes=[MARKUP])
    project.describe_class(MARKUP, MARKUP)
    ana = visit(project).start(MARKUP)
    id = ana.shown()
    expect(ana.page.locator(".prose")).to_contain_text(MARKUP)
    ana.press("1")
    ana.saved()
    assert project.labels() == {id: (MARKUP,)}
    for view, part in {"Grid": ".tile .prose", "Progress": "tbody", "Review": "#session"}.items():
        ana.go(view)
        expect(ana.page.locator(part).first).to_contain_text(MARKUP)
        assert ana.page.locator("b, img[src=x]").count() == 0


def test_a_bare_vector_shows_its_id(visit, make_project):
    project = make_project([{"id": f"sample {number}"} for number in range(5)])
    ana = visit(project).start()
    id = ana.shown()
    expect(ana.page.locator(".frame strong")).to_have_text(id)
    ana.press("2")
    ana.saved()
    assert project.labels() == {id: ("green",)}


def test_a_file_name_with_undecodable_bytes(visit, tmp_path, monkeypatch):
    def embed(items, models, cluster=None, encoding=None):
        hashes = [media.content_hash(items[0].path)]
        vectors, prints = (np.eye(1, 4, dtype="f4"),) * len(models), [media.fingerprint(items[0])]
        yield media.Embedded(np.array([0]), vectors, np.array([3.0]), hashes, [], prints)

    monkeypatch.setattr(media, "embed", embed)
    monkeypatch.setattr(media, "can_embed_phrases", lambda *_: False)
    spec = media.ModelSpec("none", "1", media.PREPROCESSING)
    monkeypatch.setattr(media, "resolve_model", lambda *_, **__: spec)
    name = "caf\udce9 100%.png"
    (tmp_path / "photos").mkdir()
    try:
        Image.new("RGB", (48, 36)).save(tmp_path / "photos" / name)
    except OSError:
        pytest.skip("this file system refuses such names")
    project = Project(tmp_path / "project")
    project.add(tmp_path / "photos", model="none")
    project.add_class("dark")
    ana = visit(project).start()
    ana.shown()
    expect(ana.page.locator(".frame img")).to_be_visible()
    ana.press("1")
    ana.saved()
    assert project.labels() == {name: ("dark",)}


def test_a_title_stands_out_and_a_long_text_scrolls_by_key(visit, make_project):
    row = {"id": "paper", "title": "On otters", "abstract": "A line.\n" * 300, "year": 2020}
    ana = visit(make_project([row], text_column=["title", "abstract"])).start()
    ana.shown()
    expect(ana.main.get_by_role("heading")).to_have_text("On otters")
    expect(ana.page.locator(".metadata")).to_have_text("year2020")
    box, places = ana.page.locator(".frame .media"), []
    for key in ["PageDown", "End", "Home"]:
        ana.press(key)
        places.append(box.evaluate("b => b.scrollTop / (b.scrollHeight - b.clientHeight)"))
    assert (0 < places[0] < 0.5, places[1:]) == (True, [pytest.approx(1, abs=0.001), 0])
