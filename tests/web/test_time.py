"""The budget and the log keep the same time."""

import re

import pytest
from playwright.sync_api import expect


@pytest.fixture
def ana(visit, taught):
    """Ana in Single, with a clock that moves only when it is told to."""

    size = {"width": 1280, "height": 1200}
    ana = visit(taught, lambda context: context.clock.install(), viewport=size).start()
    ana.go("Grid")
    ana.tile_ids()
    ana.pause()
    ana.press("Control+a", "1", "Enter")  # This takes all the time so far to the log.
    ana.go("Single")
    return ana


def look(ana, seconds):
    """Wait for what is on its way to the screen, then let time pass."""
    expect(ana.main.locator(".busy, .media:empty")).to_have_count(0)
    ana.page.clock.fast_forward(round(1000 * seconds))


def charged(ana):
    ana.page.clock.run_for(500)
    minutes, seconds = re.search(r"(\d+):(\d+)", ana.page.inner_text("#session")).groups()
    return 15 * 60 - 60 * int(minutes) - int(seconds)


def spent(ana, project):
    ana.saved()
    return project.status()["annotators"]["Ana"]["spent"]


def test_only_working_time_is_counted(ana, taught):

    def seconds(*steps):
        for step in steps:
            ana.hide(step) if isinstance(step, bool) else look(ana, step)
        id = ana.item.inner_text()
        ana.press("1")
        ana.saved()
        return taught.history(id)[0].seconds

    assert seconds(7) == pytest.approx(7, abs=0.01)
    assert seconds(2, True, 20, False, 1) == pytest.approx(3, abs=0.01)
    assert seconds(200) == pytest.approx(taught.items(["red-0"])[0].cost, abs=0.01)


def test_the_log_holds_what_the_budget_was_charged(ana, taught):
    before = spent(ana, taught)
    look(ana, 21)
    ana.go("Grid")
    ana.tile_ids()
    look(ana, 44)
    ana.press("Control+a", "1", "Enter")
    assert spent(ana, taught) - before == pytest.approx(65, abs=0.01)

    ana.go("Review")
    ana.click("By label")
    ana.tile_ids()
    look(ana, 4)
    ana.press("Control+a", "Enter")
    assert spent(ana, taught) - before == pytest.approx(69, abs=0.01)
    ana.go("Progress")
    assert charged(ana) == pytest.approx(spent(ana, taught), abs=1)


def test_five_more_minutes_are_five_minutes(visit, project):
    ana = visit(project, lambda context: context.clock.install()).start(amount=1)
    ana.shown()
    ana.pause()
    for _ in range(4):
        look(ana, 25)
        ana.press("Shift")
    ana.press("1")
    ana.click("Add 5 minutes")
    expect(ana.page.locator("#session")).to_contain_text("5:00 left")


def test_more_items_are_more_items_after_labelling_in_bulk(visit, project):
    ana = visit(project, viewport={"width": 1280, "height": 1400}).start(amount=2, unit="items")
    ana.shown()
    ana.press("=")
    ana.tile_ids()
    ana.press("Control+a", "1", "Escape")
    ana.click("Add 25 items")
    expect(ana.page.locator("#session")).to_contain_text("25 items left")
    assert ana.shown() not in project.labels()
