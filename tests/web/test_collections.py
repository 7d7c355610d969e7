"""Metadata, sequences and search by words."""

import pytest
from playwright.sync_api import expect

from farsighted import Project
from farsighted.errors import InputError


@pytest.fixture
def survey(make_project, swatches):
    """Bursts of four swatches of one colour, at two sites."""
    rows = [
        row | {"burst": f"burst {n // 12} {n % 3}", "site": "river" if n < 24 else "wood"}
        for n, row in enumerate(swatches[:48])
    ]
    return make_project(rows, sequence_column="burst")


def test_a_filter_keeps_to_its_items(visit, serve, survey):
    ana = visit(serve(survey, where=("site=river",))).start()
    ana.shown()
    expect(ana.page.locator(".metadata")).to_contain_text("siteriver")
    ana.press("=")
    assert sorted(int(id.split("-")[1]) for id in ana.tile_ids())[-1] < 24
    ana.go("Grid")
    assert sorted(int(id.split("-")[1]) for id in ana.tile_ids())[-1] < 24


def test_a_bad_filter_is_refused_before_serving(serve, survey):
    with pytest.raises(InputError, match="site"):
        serve(survey, where=("sight=river",))


def test_a_sequence_is_flipped_through_and_labelled_at_once(visit, survey):
    ana = visit(survey).start()
    id = ana.shown()
    frames = survey.sequence(id)
    expect(ana.page.locator(".frames li img")).to_have_count(4)
    ana.press(".")
    companion = ana.shown()
    assert companion == frames[(frames.index(id) + 1) % 4]
    ana.press("3")
    assert ana.shown() == id
    ana.press("*")
    expect(ana.page.get_by_label("Label all 3")).to_be_checked()
    ana.press("2")
    assert ana.shown() not in frames
    ana.saved()
    assert survey.labels() == dict.fromkeys(frames, ("green",)) | {companion: ("blue",)}
    ana.press("Backspace")
    assert ana.shown() == id
    ana.saved()
    assert survey.labels() == {companion: ("blue",)}


def test_what_words_find_is_labelled_at_once(visit, tmp_path):
    texts = [f"the {animal} number {n}" for n in range(4) for animal in ["otter", "mink", "stoat"]]
    (tmp_path / "texts.csv").write_text("\n".join(["text", *texts]))
    with Project(tmp_path / "texts") as project:
        project.add(tmp_path / "texts.csv", model="words")
        project.add_classes(["first", "second"])
        ana = visit(project).start()
        ana.go("Search")
        ana.page.keyboard.type("otter\n")
        ana.tile_ids()
        ana.tiles.nth(3).click(modifiers=["Shift"])
        ana.press("2")
        ana.saved()
        found = {item.media.text: item.labels for item in project.items(project.labels())}
        assert found == dict.fromkeys(texts[::3], ("second",))
