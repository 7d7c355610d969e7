import pytest
from playwright.sync_api import expect

from farsighted.project import Answer


def colour(id):
    return id.split("-")[0]


def other_key(id):
    """The hotkey of a class that the swatch is not."""
    return "2" if colour(id) == "red" else "1"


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


def test_a_page_is_fixed_then_confirmed_at_once(in_grid, taught, audited):
    ana = in_grid(taught)
    ids = ana.tile_ids()
    for name in ["red", "green", "blue"]:
        grouped = ana.tile_ids(f".group:has(h2 [title={name}])")
        assert set(grouped) == {id for id in ids if colour(id) == name and id not in audited}
    suggested = [id for id in ids if id not in audited]
    for id in suggested[:2]:
        ana.page.get_by_title(id, exact=True).click()
    ana.press("3")
    ana.page.get_by_title(suggested[2], exact=True).click()
    ana.press("-")
    ana.confirm_page()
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
    expect(ana.confirm_button).to_contain_text("Show the rest")
    ana.confirm_page()
    assert ana.tile_ids() == ids
    assert ana.page.locator(".scroller").evaluate("box => box.scrollTop") > 0


def test_a_first_page_is_labelled_from_the_keyboard(in_grid, project):
    ana = in_grid(project)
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
    assert (ids[0], {colour(id) for id in ids[:20]}) == (example, {colour(example)})
    ana.tiles.nth(4).click(modifiers=["Shift"])
    ana.press("2")
    expect(ana.page.locator(".tile[data-state=saved]")).to_have_count(5)
    assert project.labels() == dict.fromkeys(ids[:5], ("green",))
    ana.press("Escape")
    assert ana.shown() not in ids[:5]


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
    expect(history).to_contain_text(
        ["reviewed it as", "took an answer back", "reviewed", "labelled"]
    )
    ana.page.get_by_role("button", name="By label").click()
    ana.page.get_by_label("Class", exact=True).select_option("red")
    expect(ana.tiles).to_have_count(7)
    ana.page.get_by_role("button", name="By prediction").click()
    expect(ana.tiles.first).to_contain_text("red?")


def test_a_double_click_or_enter_twice_confirms_one_page(in_grid, taught):
    ana = in_grid(taught, before=lambda context: context.clock.install())
    for twice in [ana.confirm_button.dblclick, lambda: ana.press("Enter", "Enter")]:
        before, ids = len(taught.labels()), ana.suggested_ids()
        expect(ana.confirm_button).to_be_enabled()
        ana.pause()
        twice()
        ana.page.clock.run_for(300)
        ana.press("Enter")
        ana.saved()
        assert len(taught.labels()) == before + len(ids)
        ana.page.clock.resume()


def test_a_page_that_went_to_a_teammate_is_not_labelled_twice(in_grid, serve, taught):
    ana = in_grid(site := serve(taught))
    fixed, *ids = ana.suggested_ids()
    ana.fix(fixed, other_key(fixed))
    expect(ana.confirm_button).to_be_enabled()
    ana.page.route("**/api/queue*", lambda route: route.abort())
    site.restart()
    taught.record(Answer(id, (colour(id),), "Ben") for id in [fixed, *ids[:-1]])
    ana.press("Enter")
    ana.saved()
    assert [len(taught.history(id)) for id in [fixed, *ids]] == [1] * (len(ids) + 1)
    assert (list(taught.votes(ids[-1])), taught.disagreements()) == (["Ana"], [])

    ana.page.get_by_role("link", name="Someone else got to 1 item").click()
    assert ana.tile_ids() == [fixed]
    ana.press("Enter")
    ana.saved()
    assert taught.labels()[fixed] != (colour(fixed),)
    expect(ana.page.locator("#overtaken")).to_be_hidden()


def test_an_open_page_follows_a_rename(in_grid, taught):
    ana = in_grid(taught)
    ids = ana.tile_ids(".group:has(h2 [title=red])")
    taught.rename_class("red", "crimson")
    taught.add_class("red")
    assert ana.tile_ids(".group:has(h2 [title=crimson])") in ([], ids)
    expect(ana.page.locator("h2 [title=crimson]")).to_be_visible()
    ana.confirm_page()
    ana.saved()
    assert {taught.labels()[id] for id in ids} == {("crimson",)}


def test_a_new_class_goes_to_the_selected_thumbnails(in_grid, taught):
    ana = in_grid(taught)
    ids = ana.suggested_ids()[1:3]
    for id in ids:
        ana.tile(id).click()
    ana.page.keyboard.type("/mauve")
    ana.press("Shift+Enter")
    expect(ana.page.locator("#unconfirmed")).to_have_text("2 unconfirmed")
    assert [ana.tile(id).inner_text() for id in ids] == ["mauve"] * 2


def test_unconfirmed_fixes_outlast_everything(in_grid, serve, taught):
    ana = in_grid(site := serve(taught))
    fixed, skipped, *_ = ana.suggested_ids()
    ana.fix(fixed, other_key(fixed))
    ana.fix(skipped, "-")
    label = ana.tile(fixed).inner_text()

    def check():
        expect(ana.tile(fixed)).to_have_text(label)
        expect(ana.tile(skipped)).to_have_text("skip")
        expect(ana.page.locator("#unconfirmed")).to_have_text("2 unconfirmed")
        expect(ana.page.locator("#saving")).to_be_hidden()
        while not {fixed, skipped} <= {pick.id for pick in taught.reserved("Ana")}:
            ana.page.wait_for_timeout(100)

    for interrupt in [
        ana.page.reload,
        taught.release,
        site.restart,
        lambda: ana.page.get_by_label("Look for").select_option("blue"),
        lambda: (ana.page.locator("#session").click(), ana.start(amount=5)),
    ]:
        interrupt()
        check()
    old, ana = ana, ana.new_tab()
    old.page.close()
    ana.start().go("Grid")
    check()
    ana.confirm_page()
    ana.saved()
    assert (taught.labels()[fixed], taught.set_aside()) == ((label,), {skipped: "skip"})


def test_select_all_leaves_out_files_that_cannot_be_shown(
    in_grid, make_project, swatches, tmp_path
):
    project = make_project(swatches[:6])
    (tmp_path / "1.png").unlink()
    ana = in_grid(project)
    ana.press("Control+a", "1")
    ana.confirm_page()
    ana.saved()
    assert (len(project.labels()), project.set_aside()) == (5, {"green-1": "skip"})


def test_a_thumbnail_can_be_given_no_class_at_all(in_grid, make_project, swatches):
    project = make_project(swatches[:6], multilabel=True)
    ana = in_grid(project)
    first = ana.tile_ids()[0]
    ana.click("None of these")
    expect(ana.tile(first).locator(".chip")).to_have_text("none")
    ana.confirm_page()
    ana.saved()
    assert project.labels() == {first: ()}


def test_typing_in_a_class_menu_labels_nothing(visit, taught):
    taught.add_classes([*(f"class {n}" for n in range(7)), "kangaroo", "ape"])
    ana = visit(taught).start()
    ana.go("Review")
    ana.click("By label")
    ana.tile_ids()
    menu = ana.page.get_by_label("Class", exact=True)
    menu.focus()
    ana.page.keyboard.type("gre")
    expect(ana.tiles).to_have_count(6)
    ana.tile_ids()
    ana.press("a")
    expect(menu).to_be_focused()
    expect(ana.page.locator("#saving")).to_be_hidden()
    assert not taught.reviewed()


def test_review_shows_a_correction_made_in_more_like_this(visit, taught):
    taught.record([Answer("red-30", ("blue",), "Ben")])
    ana = visit(taught).start()
    ana.go("Review")
    assert ana.tile_ids() == ["red-30"]
    ana.press("=")
    expect(ana.page.locator(".tile.example")).to_be_visible()
    ana.tile_ids()
    ana.press("1", "Escape")
    expect(ana.confirm_button).to_contain_text("Keep red")
    ana.press("Enter")
    ana.saved()
    assert taught.labels()["red-30"] == ("red",)


def test_a_tile_that_a_teammate_has_changed_overwrites_nothing(visit, taught):
    taught.record([Answer("red-30", ("blue",), "Ben")])
    ana = visit(taught).start()
    ana.go("Review")
    ana.tile_ids()
    taught.record([Answer("red-30", ("red",), "Cy", action="review")])
    ana.press("Enter")
    expect(ana.tiles.locator(".caption > .chip")).to_have_text("red")
    assert taught.votes("red-30") == {"Cy": ("red",)}


def test_labelling_in_bulk_asks_before_overruling(in_grid, taught):
    ana = in_grid(taught)
    ana.press("=")
    expect(ana.page.locator(".tile.example")).to_be_visible()
    ids, before = ana.tile_ids(), taught.labels()
    ana.press("Control+a", other_key(ids[0]))
    ana.click("Label only the other")
    expect(ana.page.locator(".tile[data-state=saved]").first).to_be_visible()
    ana.saved()
    after = taught.labels()
    assert (before.items() <= after.items(), taught.reviewed()) == (True, set())
    assert after.keys() == {*before, *ids}


def test_undo_keeps_to_its_own_view_and_says_what_it_took_back(in_grid, taught):
    ana = in_grid(taught)
    ana.go("Single")
    (first, _), (second, _) = ana.label(2).items()
    ana.go("Grid")
    page = ana.suggested_ids()
    ana.confirm_page()
    ana.go("Review")
    ana.click("By label")
    ana.tile_ids()
    ana.fix(second, other_key(second))
    ana.go("Single")
    ana.press("Backspace")
    expect(ana.toast).to_contain_text("Took nothing back")
    ana.page.reload()
    ana.shown()
    ana.press("Backspace")
    expect(ana.toast).to_have_text(f"Took back “{colour(first)}” on {first}.")
    assert ana.shown() == first
    ana.saved()
    labels = taught.labels()
    assert (first in labels, labels[second] == (colour(second),)) == (False, False)
    assert set(page) <= labels.keys()


def test_undo_in_review_leaves_a_skipped_item_in_its_list(visit, taught):
    taught.record([Answer("red-30", annotator="Ben", action="skip")])
    ana = visit(taught).start()
    ana.go("Review")
    ana.click("Skipped")
    assert ana.tile_ids() == ["red-30"]
    ana.press("1", "Backspace")
    ana.click("Skipped")
    assert (ana.tile_ids(), taught.set_aside()) == (["red-30"], {"red-30": "skip"})
