import re

import pytest
from playwright.sync_api import expect


def test_a_newcomer_labels_with_the_keyboard_alone(visit, make_project, swatches):
    project = make_project(swatches, classes=[])
    ana = visit(project)
    page, keys = ana.page, ana.page.keyboard
    expect(page.get_by_label("Your name")).to_be_focused()
    keys.type("Ana")
    ana.press(*["Tab"] * 8)
    for name in ["red", "grene", "blue"]:
        keys.type(f"{name}\n")
        expect(page.get_by_label(f"Rename {name}")).to_be_visible()
    ana.press("Shift+Tab", "Shift+Tab")
    keys.type("green\n")
    expect(page.get_by_label("Rename green")).to_be_focused()
    ana.press("Shift+Tab", "Shift+Tab", "Enter")
    given = ana.label(20)
    ana.saved()
    assert project.labels() == given
    assert {row["annotator"] for row in project.export()} == {"Ana"}
    ana.press("]", "F1")
    expect(page.get_by_role("dialog")).to_contain_text("More like this")
    ana.press("Escape")
    expect(page.locator("nav [aria-current]")).to_have_text("Grid")


def test_skip_unsure_and_undo(visit, project):
    ana = visit(project).start()
    order = []
    for key in ["-", "?", "1", "2"]:
        order.append(ana.shown())
        ana.press(key)
    ana.press("Backspace", "Control+z")
    assert ana.shown() == order[2]
    ana.press("3")
    assert ana.shown() == order[3]
    ana.saved()
    assert project.labels() == {order[2]: ("blue",)}
    assert project.set_aside() == {order[0]: "skip", order[1]: "unsure"}
    assert [answer.action for answer in project.history(order[2])] == ["label", "undo", "label"]


def test_enter_accepts_the_suggestion_even_after_a_click(visit, taught):
    ana = visit(taught).start()
    ana.shown()
    ana.page.get_by_role("button", name="Skip").click()
    while ana.shown() and "Suggestion" not in ana.page.locator(".prompt h2").text_content():
        ana.press("-")
    id = ana.shown()
    ana.press("Enter")
    ana.saved()
    assert taught.labels()[id] == (id.split("-")[0],)


def test_a_key_held_down_labels_one_item(visit, project):
    ana = visit(project).start()
    for _ in range(4):
        ana.shown()
        ana.page.keyboard.down("1")
    ana.saved()
    assert len(project.labels()) == 1


def test_several_labels_or_none(visit, make_project, swatches):
    project = make_project(swatches, multilabel=True)
    ana = visit(project).start()
    first = ana.shown()
    ana.press("1", "2", "3", "2", "Enter")
    second = ana.shown()
    ana.press("Backspace")
    expect(ana.page.locator(".confirm")).to_contain_text("Confirm red, blue")
    ana.shown()
    ana.press("Enter")
    assert ana.shown() == second
    expect(ana.page.locator(".confirm")).to_contain_text("None of these")
    ana.press("Enter")
    ana.saved()
    assert project.labels() == {first: ("red", "blue"), second: ()}


def test_typing_finds_one_of_many_classes_and_a_slip_adds_none(visit, make_project, swatches):
    names = [f"moth {number}" for number in range(98)] + ["sea otter", "Ötter"]
    project = make_project(swatches, classes=names)
    ana = visit(project).start()
    first = ana.shown()
    ana.page.keyboard.type("ott\n")
    second = ana.shown()
    ana.page.keyboard.type("stoat\n")
    assert (ana.shown(), project.classes) == (second, names)
    ana.press("Shift+Enter")
    expect(ana.item).not_to_have_text(second)
    ana.saved()
    assert project.labels() == {first: ("Ötter",), second: ("stoat",)}


def test_every_class_has_a_key_and_digits_keep_their_own(visit, make_project, swatches):
    project = make_project(swatches, classes=["zero", *"012345678", "moth", "mole"])
    ana = visit(project).start()
    for key in "09mo":
        ana.shown()
        ana.press(key)
    ana.saved()
    assert sorted(project.export()["label"]) == ["0", "mole", "moth", "zero"]


def test_the_budget_runs_down_and_can_be_extended(visit, project):
    ana = visit(project).start(amount=4, unit="items")
    ana.label(3)
    expect(ana.page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "25")
    ana.saved()
    ana.page.reload()
    ana.label()
    expect(ana.page.locator("main")).to_contain_text("You labelled 4 items")
    ana.page.get_by_role("button", name="Add 25 items").click()
    ana.label()
    ana.saved()
    assert len(project.labels()) == 5


def test_only_working_time_is_counted(visit, project):
    ana = visit(project, before=lambda context: context.clock.install()).start(amount=1)
    page = ana.page
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
    }"""
    ana.shown()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 100)
    ana.label()

    def seconds(*steps):
        ana.shown()
        for step in steps:
            page.evaluate(hide, step) if isinstance(step, bool) else page.clock.fast_forward(step)
        (id,) = ana.label()
        ana.saved()
        return project.history(id)[0].seconds

    assert seconds(7000) == pytest.approx(7, abs=0.01)
    assert seconds(2000, True, 20_000, False, 1000) == pytest.approx(3, abs=0.01)
    assert seconds(200_000) == pytest.approx(project.items(["red-0"])[0].cost, abs=0.01)
    expect(page.locator("#sitting")).to_contain_text(re.compile(r"0:[34]\d left"))
    assert seconds(25_000) + seconds(25_000) == pytest.approx(50, abs=0.01)
    expect(page.locator("main")).to_contain_text("Your budget is spent")


def test_a_hunt_brings_one_class(visit, taught):
    ana = visit(taught).start()
    ana.shown()
    ana.page.get_by_label("Look for").select_option("blue")
    assert set(ana.label(6).values()) == {("blue",)}


def test_the_end_of_the_pool_is_announced(visit, make_project, swatches):
    ana = visit(make_project(swatches[:3])).start()
    ana.label(3)
    expect(ana.page.locator("main")).to_contain_text("Nothing is left to label")


def test_two_people_never_see_the_same_item(visit, serve, project):
    link = serve(project).access.link
    ana, ben = visit(link).start("Ana"), visit(link).start("Ben")
    given = [*ana.label(10), *ben.label(10), *ana.label(10)]
    ana.saved()
    ben.saved()
    assert sorted(given) == sorted(project.labels())


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 768)])
def test_every_view_fits_and_follows_the_colour_scheme(visit, taught, scheme, width):
    ana = visit(taught, color_scheme=scheme, viewport={"width": width, "height": 900}).start()
    ana.shown()
    overflow = """() => [document.documentElement, document.querySelector("main")]
        .map(box => box.scrollWidth - box.clientWidth)"""
    for view, part in {"Grid": ".tile", "Review": ".segments", "Progress": "table"}.items():
        ana.go(view)
        ana.page.wait_for_selector(part)
        assert ana.page.evaluate(overflow) == [0, 0]
    background = ana.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", background)[0]) < 128) == (scheme == "dark")
