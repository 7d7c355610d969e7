import re

import pytest
from playwright.sync_api import expect

from farsighted.project import Answer


def test_a_newcomer_labels_with_the_keyboard_alone(visit, make_project, swatches):
    project = make_project(swatches, classes=[])
    ana = visit(project)
    page, keys = ana.page, ana.page.keyboard
    expect(page.get_by_label("Your name")).to_be_focused()
    keys.type("Ana")
    ana.press(*["Tab"] * 9)
    keys.type("red, grene, blue\n")
    expect(page.get_by_label("Rename blue")).to_be_visible()
    ana.press(*["Shift+Tab"] * 6)
    keys.type("green\n")
    expect(page.get_by_label("Rename green")).to_be_focused()
    ana.press(*["Shift+Tab"] * 4, "Enter")
    given = ana.label(10)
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
    ana.press("1", "2", "3", "2", "=")
    ana.tile_ids()
    ana.page.go_back()
    assert ana.shown() == first
    ana.press("Enter")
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


def test_a_double_click_labels_one_item(visit, project):
    ana = visit(project, before=lambda context: context.clock.install()).start()
    ana.label()
    ana.shown()
    ana.pause()
    ana.page.get_by_role("button", name="red").dblclick()
    ana.press("1", "-")
    ana.saved()
    assert (len(project.labels()), project.set_aside()) == (2, {})


def test_a_new_class_takes_no_key_from_another(visit, project):
    ana = visit(project).start()
    id = ana.shown()
    project.add_class("1")
    expect(ana.page.locator(".class")).to_have_text(["red1", "green2", "blue3", "14"])
    ana.press("1")
    ana.saved()
    assert project.labels() == {id: ("red",)}


def test_a_second_opinion_is_blind_and_a_review_ends_it(visit, serve, make_project, swatches):
    project = make_project(swatches[:3])
    project.record(Answer(row["id"], ("blue",), "Ben") for row in swatches[:3])
    ana = visit(serve(project, overlap=1)).start()
    ana.go("Grid")
    ana.tile_ids()
    ana.press("+")
    expect(ana.page.locator(".close-up img")).to_be_visible()
    ana.press("Escape", "=")
    expect(ana.page.locator(".tile.example")).to_be_visible()
    assert (ana.main.locator(".chip").count(), "Ben" in ana.main.inner_text()) == (0, False)
    ana.go("Single")
    ana.label(3)
    ana.saved()
    assert sorted(project.disagreements()) == ["green-1", "red-0"]
    project.record(Answer(id, ("blue",), "Cy", action="review") for id in project.disagreements())
    expect(ana.main).to_contain_text("Nothing is left to label")


def test_a_latecomer_gets_part_of_a_pool_that_is_all_out(
    in_grid, visit, serve, make_project, swatches
):
    project = make_project(swatches[:40])
    page = in_grid(site := serve(project)).tile_ids()
    ben = visit(site).start("Ben")
    assert ben.shown() not in page


def test_items_still_to_be_embedded_are_not_called_done(visit, make_project, swatches, monkeypatch):
    project = make_project(swatches[:2])
    status = project.status
    monkeypatch.setattr(project, "status", lambda: status() | {"items": 60, "pending": 58})
    ana = visit(project).start()
    ana.label(2)
    expect(ana.main).to_contain_text("Still to be embedded: 58 items")
    ana.go("Progress")
    expect(ana.main).to_contain_text("Predictions for 2 of 60 items")


@pytest.mark.parametrize(
    ("scheme", "width", "height"), [("light", 1280, 720), ("dark", 844, 390), ("light", 360, 700)]
)
def test_every_view_fits_and_follows_the_colour_scheme(visit, taught, scheme, width, height):
    size = {"width": width, "height": height}
    ana = visit(taught, color_scheme=scheme, viewport=size, has_touch=width < 900).start()
    ana.shown()
    assert ana.page.locator(".frame .media").bounding_box()["height"] > 200
    cut_off = """() => [...document.querySelectorAll("html,main,nav,.segments,.actions,.prompt")]
        .filter(box => box.scrollWidth > box.clientWidth
            || (box.matches(".prompt") && box.scrollHeight > box.clientHeight))
        .map(box => box.className || box.tagName)"""
    views = {"Single": ".frame", "Grid": ".tile", "Review": ".segments", "Progress": "table"}
    for view, part in views.items():
        ana.go(view)
        ana.page.wait_for_selector(part)
        assert ana.page.evaluate(cut_off) == []
    background = ana.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", background)[0]) < 128) == (scheme == "dark")


def test_long_names_that_differ_at_the_end_look_different(in_grid, taught):
    for name in ["red", "green", "blue"]:
        taught.rename_class(name, f"Lutra lutra, a juvenile that is swimming in the river, {name}")
    ana = in_grid(taught)
    ana.fix(ana.tile_ids()[0], "3")
    is_whole = """end => {
        const [own, outer] = [end, end.parentElement].map(box => box.getBoundingClientRect());
        return end.scrollWidth <= end.clientWidth && own.right <= outer.right;
    }"""
    ends = ana.page.locator(".class > span, .chip > :last-child").all()
    assert [end.evaluate(is_whole) for end in ends] == [True] * 7
