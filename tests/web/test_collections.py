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
    assert str(survey.path.parent) not in ana.main.inner_text()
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


@pytest.fixture
def stories(tmp_path, stack):
    """Texts about three animals, with no label yet. Each id starts with its animal."""
    animals = ["otter", "mink", "stoat"]
    rows = [f"{animal}-{n},the {animal} number {n}" for n in range(20) for animal in animals]
    (tmp_path / "texts.csv").write_text("\n".join(["id,text", *rows]))
    project = stack.enter_context(Project(tmp_path / "stories"))
    project.add(tmp_path / "texts.csv", model="words")
    return project


def test_what_words_find_is_labelled_at_once(visit, stories):
    stories.add_classes(["first", "second"])
    ana = visit(stories).start()
    ana.go("Search")
    ana.page.keyboard.type("otter\n")
    ids = ana.tile_ids()[:4]
    ana.tiles.nth(3).click(modifiers=["Shift"])
    ana.press("2")
    ana.saved()
    assert stories.labels() == dict.fromkeys(ids, ("second",))
    assert [id.startswith("otter") for id in ids] == [True] * 4


def test_names_alone_bring_suggestions_and_a_hunt(in_grid, stories):
    stories.add_classes({"otter": None, "mink": None, "ermine": "stoat"})
    ana = in_grid(stories)
    suggested = ana.tile_ids(".group:has(h2 [title=ermine])")
    assert {id.split("-")[0] for id in suggested} == {"stoat"}
    ana.go("Single")
    ana.page.get_by_label("Look for").select_option("mink")
    assert (ana.shown().split("-")[0], stories.labels()) == ("mink", {})
