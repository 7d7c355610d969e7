import csv
import re

import pytest
from playwright.sync_api import expect

from farsighted.project import Answer


def colour(id):
    return id.split("-")[0]


def test_carrying_on_takes_an_edited_name_and_budget(visit, project):
    ana = visit(project).start()
    ana.label()
    ana.page.locator("#session").click()
    (id,) = ana.start("Bea", 7, "items").label()
    ana.saved()
    expect(ana.page.locator("#session")).to_have_text("Bea6 items left")
    assert list(project.votes(id)) == ["Bea"]


def test_back_visits_every_view(visit, taught):
    ana = visit(taught).start()
    ana.go("Grid")
    ana.tile_ids()
    ana.press("=")
    ana.go("Review")
    for part in [".example", ".floating", ".single", ".start"]:
        ana.page.go_back()
        expect(ana.page.locator(part)).to_be_visible()


def test_classes_are_described_merged_and_deleted(visit, taught):
    ana = visit(taught)
    page = ana.page
    page.get_by_label("Describe red").fill("like a tomato")
    for choice in ["Cancel", "Merge"]:
        page.get_by_label("Rename green").fill("Blue")
        ana.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("The 6 labels of “green”")
        ana.click(choice)
        if choice == "Cancel":
            expect(page.get_by_label("Rename green")).to_have_value("green")
    expect(page.get_by_label("Rename green")).to_have_count(0)
    assert taught.status()["classes"]["blue"]["labelled"] == 12
    ana.click("Delete blue")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_label("Rename blue")).to_have_count(0)
    ana.start()
    expect(page.locator(".class")).to_have_text(["redlike a tomato1"])
    assert set(taught.labels().values()) == {("red",)}


def test_progress_shows_counts_and_offers_downloads(visit, taught):
    ana = visit(taught)
    ana.go("Progress")
    expect(ana.page.get_by_role("row", name="green")).to_contain_text("6")
    for link, rows in [("Labels (CSV)", 18), ("Predictions", 120)]:
        with ana.page.expect_download() as download:
            ana.page.get_by_role("link", name=link).click()
        table = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert [row["label"] == colour(row["id"]) for row in table] == [True] * rows


def test_accuracy_and_recall_come_with_counts_and_intervals(visit, taught):
    for _ in range(4):
        picks = taught.select("20items")
        taught.record(Answer(pick.id, (colour(pick.id),), "Ben", 2.0) for pick in picks)
    ana = visit(taught)
    ana.go("Progress")
    expect(ana.page.get_by_role("img", name="Accuracy is 100% after")).to_be_visible()
    status = taught.status()
    low, audits = int(100 * status["accuracy"]["low"]), status["accuracy"]["audits"]
    expect(ana.main).to_contain_text(f"95% interval: {low}% to 100%, from {audits} spot check")
    name, figures = max(status["classes"].items(), key=lambda pair: pair[1]["audits"])
    count, low = figures["audits"], int(100 * figures["recall_interval"][0])
    expect(ana.page.get_by_role("row", name=name)).to_contain_text(f"100% of {count}{low}% to")


def test_a_goal_is_set_followed_and_met(visit, taught):
    ana = visit(taught)
    ana.page.get_by_label("Goal").select_option("accuracy")
    ana.page.get_by_label("of all labels right").fill("80")
    ana.start().label()
    ana.go("Progress")
    expect(ana.main).to_contain_text("Goal: 80% of all labels right")
    taught.release()
    while picks := taught.select("20items"):
        taught.record(Answer(pick.id, (colour(pick.id),), "Ben", 2.0) for pick in picks)
    bound = int(1000 * taught.goal()["bound"] + 1e-6) / 10
    expect(ana.main).to_contain_text(f"at least {bound:g}% of all labels right. You can stop.")
    ana.go("Single")
    expect(ana.main).to_contain_text("The goal of 80% is met")


@pytest.mark.parametrize(("multilabel", "no"), [(False, ("not warm",)), (True, ())])
def test_a_hunt_is_answered_by_yes_and_no(visit, make_project, swatches, multilabel, no):
    project = make_project(swatches, classes=[], multilabel=multilabel)
    ana = visit(project)
    ana.page.get_by_label("Goal").select_option("recall")
    ana.page.get_by_label("Class to find").fill("warm")
    ana.page.get_by_label("What counts").fill("Reds.")
    ana.start()
    expect(ana.page.locator(".class")).to_have_text(["Yes: warmReds.y", "Non"])
    given = {}
    for _ in range(6):
        is_warm = colour(id := ana.shown()) == "red"
        expect(ana.confirm_button).to_be_disabled()
        given[id] = ("warm",) if is_warm else no
        ana.press("y" if is_warm else "n")
    ana.go("Progress")
    found = sum(colour(id) == "red" for id in given)
    expect(ana.page.get_by_role("img", name=re.compile(f"^{found} found after"))).to_be_visible()
    expect(ana.page.locator(".figures")).to_contain_text(f"Found{found}in 6 read")
    assert project.labels() == given


def test_a_hunt_set_by_someone_else_withdraws_suggestions(visit, taught):
    ana = visit(taught).start()
    while ana.shown() and not ana.confirm_button.is_enabled():
        ana.label()  # A spot check.
    taught.set_goal(find="red")
    expect(ana.page.locator("body")).to_contain_text("Looking for")
    ana.shown()
    expect(ana.confirm_button).to_be_disabled()


def test_the_sample_of_a_hunt_says_that_it_checks_for_misses(visit, taught):
    taught.set_goal(find="red", recall=0.8)
    while not (picks := taught.select("5items"))[0].audit:
        taught.record(Answer(pick.id, (colour(pick.id),), "Ben") for pick in picks)
    taught.release()
    ana = visit(taught).start()
    ana.shown()
    expect(ana.page.locator(".prompt h2")).to_have_text("Checking for misses")


def test_yes_and_no_outlast_a_rename(visit, make_project, swatches):
    project = make_project(swatches, classes=[])
    project.set_goal(find="warm")
    project.rename_class("not warm", "cold")
    ana = visit(project).start()
    expect(ana.page.locator(".class")).to_have_text(["Yes: warmy", "No: coldn"])
    id = ana.shown()
    ana.press("n")
    ana.go("Progress")
    ana.saved()
    assert project.labels() == {id: ("cold",)}


@pytest.mark.parametrize(
    ("action", "kind"), [("label", "tied"), ("skip", "skipped"), ("unsure", "skipped")]
)
def test_a_blocked_goal_leads_to_the_items_in_review(visit, project, swatches, action, kind):
    project.record(Answer(row["id"], (colour(row["id"]),), "Ben") for row in swatches[10:])
    for name, given in [("Cy", "red"), ("Di", "blue")]:
        labels = (given,) if action == "label" else ()
        project.record(Answer(row["id"], labels, name, action=action) for row in swatches[:10])
    project.set_goal(accuracy=0.95)
    ana = visit(project).start()
    expect(ana.main).to_contain_text(f"The goal waits for 10 {kind} items")
    ana.page.get_by_role("link", name="Review them").click()
    assert len(ana.tile_ids()) == 10
    ana.go("Progress")
    expect(ana.main).to_contain_text(f"It waits for 10 {kind} items.")
    expect(ana.main).not_to_contain_text("frozen")


def test_the_goal_on_the_start_screen_follows_its_class(visit, taught):
    taught.set_goal(find="red")
    ana = visit(taught)
    ana.page.get_by_label("of them found").fill("80")
    ana.page.get_by_label("Rename red").fill("warm")
    ana.start()
    assert (taught.goal()["find"], taught.goal()["target"]) == ("warm", 0.8)
    assert [one.name for one in taught.class_details] == ["warm", "green", "blue"]
    ana.page.get_by_role("link", name="left").click()
    ana.page.get_by_label("Delete warm").click()
    expect(ana.page.get_by_role("dialog")).to_contain_text("The goal to find it ends too.")
    ana.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(ana.page.get_by_label("Goal")).to_have_value("")


def test_a_filtered_page_says_that_it_cannot_prove_the_goal(visit, serve, make_project):
    project = make_project([{"id": n, "site": "ab"[n % 2]} for n in range(20)])
    project.record(Answer(str(n), ("red",)) for n in range(0, 20, 2))
    project.set_goal(accuracy=0.9)
    ana = visit(serve(project, where=["site=a"])).start()
    expect(ana.main).to_contain_text("cannot be proven on a page served with --where")
    ana.go("Progress")
    expect(ana.page.locator(".goal-card")).to_contain_text("--where")
