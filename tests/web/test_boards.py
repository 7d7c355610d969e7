import csv

import pytest
from playwright.sync_api import expect

from farsighted.project import Answer


def colour(id):
    return id.split("-")[0]


@pytest.fixture
def audited(taught, monkeypatch):
    """Makes every fourth pick an audit, and collects their ids."""
    select, audits = taught.select, set()

    def with_audits(**order):
        picks = select(**order, audit=False)
        audits.update(pick.id for pick in picks[::4])
        blind = {"audit": True, "suggestion": None, "confidence": None}
        return [pick._replace(**blind) if pick.id in audits else pick for pick in picks]

    monkeypatch.setattr(taught, "select", with_audits)
    return audits


def in_grid(visit, project):
    ana = visit(project, viewport={"width": 1280, "height": 1200}).start()
    ana.go("Grid")
    return ana


def test_a_page_is_fixed_then_confirmed_at_once(visit, taught, audited):
    ana = in_grid(visit, taught)
    ids = ana.tile_ids()
    for name in ["red", "green", "blue"]:
        grouped = ana.tile_ids(f".group:has(h2 [title={name}])")
        assert set(grouped) == {id for id in ids if colour(id) == name and id not in audited}
    suggested = [id for id in ids if id not in audited]
    for id in suggested[:2]:
        ana.page.get_by_title(id, exact=True).click()
    ana.press("3")
    ana.page.get_by_title(suggested[2], exact=True).click()
    ana.press("-", "Enter")
    ana.saved()
    given = {row["id"]: row for row in taught.export() if row["annotator"] == "Ana"}
    expected = {id: colour(id) for id in suggested[3:]} | dict.fromkeys(suggested[:2], "blue")
    assert {id: row["label"] for id, row in given.items()} == expected
    assert all(row["seconds"] > 0 for row in given.values())
    assert taught.set_aside() == {suggested[2]: "skip"}
    assert set(ana.tile_ids()) & set(ids) == audited & set(ids)

    ana.press("Backspace")
    ana.saved()
    assert len(taught.labels()) == 18
    assert set(ana.tile_ids()) == set(ids)
    expect(ana.page.get_by_title(suggested[2], exact=True)).to_have_text("skip")


def test_audits_show_no_suggestion_in_either_view(visit, taught, audited):
    ana = visit(taught).start()
    for _ in range(12):
        id = ana.shown()
        assert ana.page.locator("aside :is(.chip, .suggested)").count() == 2 * (id not in audited)
        ana.press("Enter")
        assert (ana.shown() == id) == (id in audited)
        ana.label(id in audited)
    ana.go("Grid")
    blind = ana.tile_ids(".group:has(h2 .aside)")
    assert set(blind) == audited & set(ana.tile_ids()) != set()


def test_enter_shows_the_rest_of_a_page_before_confirming_it(visit, taught):
    ana = visit(taught, viewport={"width": 1280, "height": 500}).start()
    ana.go("Grid")
    ids = ana.tile_ids()
    ana.press("Enter")
    assert ana.tile_ids() == ids
    assert ana.page.locator(".scroller").evaluate("box => box.scrollTop") > 0


def test_a_first_page_is_labelled_from_the_keyboard(visit, project):
    ana = in_grid(visit, project)
    ids = ana.tile_ids()
    ana.press("1", "2", "Backspace", "3", "Shift+ArrowRight", "2", "ArrowDown", "1", "Enter")
    ana.saved()
    labels = {ids.index(id): name for id, (name,) in project.labels().items()}
    assert labels == {0: "red", 1: "blue", 2: "green", 3: "green", 9: "red"}


def test_more_like_this_labels_neighbours_in_bulk(visit, project):
    ana = visit(project).start()
    example = ana.shown()
    ana.press("=")
    ids = ana.tile_ids()
    assert {colour(id) for id in ids[:20]} == {colour(example)}
    ana.tiles.nth(4).click(modifiers=["Shift"])
    ana.press("2")
    expect(ana.page.locator(".tile[data-state=saved]")).to_have_count(5)
    assert project.labels() == dict.fromkeys(ids[:5], ("green",))
    ana.press("Escape")
    assert ana.shown() == example


def test_review_corrects_mistakes_and_keeps_the_history(visit, taught):
    taught.record([Answer("red-30", ("blue",), "Ben"), Answer("green-1", ("red",), "Cy")])
    ana = visit(taught).start()
    ana.go("Review")
    assert ana.tile_ids() == ["green-1", "red-30"]
    expect(ana.tiles.first).to_have_text("green or red")
    ana.press("2", "3", "Backspace", "1")
    ana.saved()
    assert [taught.labels()[id] for id in ["green-1", "red-30"]] == [("green",), ("red",)]
    ana.press("+")
    history = ana.page.get_by_label("History").get_by_role("listitem")
    expect(history).to_contain_text(["reviewed it as", "took that back", "reviewed", "labelled"])
    ana.page.get_by_role("button", name="By label").click()
    ana.page.get_by_label("Class", exact=True).select_option("red")
    expect(ana.tiles).to_have_count(7)
    ana.page.get_by_role("button", name="By prediction").click()
    expect(ana.tiles.first).to_contain_text("red?")


def test_progress_shows_counts_and_offers_downloads(visit, taught):
    ana = visit(taught)
    ana.go("Progress")
    expect(ana.page.get_by_role("row", name="green")).to_contain_text("6")
    for link, rows in [("Labels (CSV)", 18), ("Predictions", 120)]:
        with ana.page.expect_download() as download:
            ana.page.get_by_role("link", name=link).click()
        table = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert [row["label"] == colour(row["id"]) for row in table] == [True] * rows


def test_progress_plots_audited_accuracy_with_its_interval(visit, taught):
    for _ in range(5):
        picks = taught.select("20items")
        taught.record(Answer(pick.id, (colour(pick.id),), "Ben", 2.0) for pick in picks)
    ana = visit(taught)
    ana.go("Progress")
    expect(ana.page.get_by_role("img", name="Accuracy is 100% after")).to_be_visible()
    low = taught.status()["accuracy"]["low"]
    expect(ana.page.locator(".figures")).to_contain_text(f"95% interval: {low:.0%} to 100%")
