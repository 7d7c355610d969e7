import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest

from farsighted.errors import BudgetError, InputError, ProjectError
from farsighted.labelling import Desk, Terms, Wish
from farsighted.project import Answer


@pytest.fixture
def open_desk():
    with ExitStack() as stack:
        yield lambda project, **terms: stack.enter_context(closing(Desk(project, Terms(**terms))))


@pytest.fixture
def desk(project, open_desk):
    return open_desk(project)


def settled(desk, name, left=1000, unit="items", tab="", **more):
    """Call as a page does, until the desk has stopped choosing."""
    deadline = time.monotonic() + 120
    while (queue := desk.queue(Wish(name + tab, name, left, unit, **more))).state == "choosing":
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return queue


def ids(queue):
    return [card.id for card in queue.cards]


@pytest.fixture
def label(truth):
    def give(desk, name, ids):
        answers = [Answer(id, (truth(id),), name, 1.0, f"{name} {id}") for id in ids]
        assert desk.answer(answers).result() == {}

    return give


def test_a_team_labels_every_item_once(desk, project, label):
    def work(name):
        given = []
        while (queue := settled(desk, name)).state != "exhausted":
            given += ids(queue)[:3]
            label(desk, name, ids(queue)[:3])
        return given

    with ThreadPoolExecutor(6) as team:
        shares = list(team.map(work, "abcdef"))
    assert Counter(id for share in shares for id in share) == Counter(map(str, range(300)))
    assert len(project.labels()) == 300
    assert project.reserved() == []


def test_each_share_fits_its_own_budget(desk, project):
    assert len(settled(desk, "ana", 5).cards) == 5
    cost = project.items(["0"])[0].cost
    assert len(settled(desk, "ben", 3.5 * cost, "seconds").cards) == 3
    assert settled(desk, "cy", 0.5 * cost, "seconds").state == "spent"
    assert len(settled(desk, "cy", 2.5 * cost, "seconds").cards) == 2


def test_items_far_dearer_than_a_usual_hand_are_still_dealt(blank, sheet, open_desk):
    rows = [[n, 900, f"[{n}, 1, {n % 3}]"] for n in range(9)]
    blank.add(sheet([["id", "cost", "vector"], *rows]))
    assert len(settled(open_desk(blank), "ana", 2000, "seconds").cards) == 2


def test_costs_in_money_need_a_rate_for_a_budget_in_time(blank, sheet, open_desk):
    rows = [[n, 0.1, f"[{n}, 1, {n % 3}]"] for n in range(20)]
    blank.add(sheet([["id", "cost", "vector"], *rows]), cost_unit="money")
    with pytest.raises(BudgetError, match="--rate"):
        settled(open_desk(blank), "ana", 60, "seconds")
    assert len(settled(open_desk(blank, rate=36), "ana", 45, "seconds").cards) == 4


def test_two_tabs_of_one_person_share_no_item(desk):
    first = ids(settled(desk, "ana"))
    second = ids(settled(desk, "ana", tab="2", holding=tuple(first)))
    assert second
    assert not {*first} & {*second}


def test_overlap_buys_about_that_share_of_second_opinions(project, open_desk, label):
    desk = open_desk(project, overlap=0.25)
    while any(queues := [ids(settled(desk, name)) for name in ["ana", "ben"]]):
        for name, queue in zip(["ana", "ben"], queues, strict=True):
            label(desk, name, queue[:5])
    votes = np.array(project.export()["votes"])
    assert len(votes) == 300
    assert (votes == 2).sum() / votes.sum() == pytest.approx(0.25, abs=0.05)


def test_leaving_and_closing_give_items_back(project):
    desk = Desk(project)
    settled(desk, "ana")
    kept = ids(settled(desk, "ben"))
    desk.leave("ana")
    assert [pick.id for pick in project.reserved()] == kept
    desk.close()
    assert project.reserved() == []


def test_abandoned_items_go_to_someone_else(project, open_desk, label, monkeypatch):
    desk = open_desk(project, hold=100)
    label(desk, "ben", map(str, range(290)))
    abandoned = ids(settled(desk, "ana"))
    skipped = [0]
    for name, clock in [("time", time.time), ("monotonic", time.monotonic)]:
        monkeypatch.setattr(time, name, lambda clock=clock: clock() + skipped[0])
    for _ in range(3):  # While Ana's page calls, the items stay hers.
        skipped[0] += 60
        assert ids(settled(desk, "ana")) == abandoned
        assert settled(desk, "ben").state == "exhausted"
    skipped[0] += 101
    assert sorted(ids(settled(desk, "ben"))) == sorted(abandoned)
    assert settled(desk, "ana", holding=tuple(abandoned)).cards == []


def test_a_page_keeps_its_items_with_a_new_desk(project, open_desk):
    held = ids(settled(open_desk(project), "ana"))
    assert ids(settled(open_desk(project), "ana", holding=tuple(held))) == held


def test_a_batch_from_the_command_line_is_left_alone(desk, project):
    batch = project.select("20items", annotator="ana")
    assert not {pick.id for pick in batch} & {*ids(settled(desk, "ana"))}
    desk.leave("ana")
    assert project.reserved() == batch


def test_an_item_labelled_by_someone_else_leaves_the_queue(desk, label):
    first = ids(settled(desk, "ana"))[0]
    label(desk, "ben", [first])
    assert first not in ids(settled(desk, "ana"))


def test_an_undone_item_returns_to_the_front(desk, project, label):
    first, *rest = ids(settled(desk, "ana"))
    label(desk, "ana", [first])
    desk.answer([Answer(first, annotator="ana", action="undo")]).result()
    assert ids(settled(desk, "ana", holding=(first, *rest)))[0] == first
    assert project.labels() == {}


def test_queued_items_gain_suggestions_as_labels_arrive(desk, label, truth):
    queue = settled(desk, "ana", 16)
    assert all(card.suggestion is None for card in queue.cards)
    label(desk, "ben", [str(n) for n in range(60) if str(n) not in ids(queue)])
    deadline = time.monotonic() + 60
    while not any(card.suggestion for card in queue.cards) and time.monotonic() < deadline:
        time.sleep(0.01)
        queue = settled(desk, "ana", 16)
    for card in queue.cards:
        assert card.suggestion == (None if card.audit else (truth(card.id),))


def test_a_hunt_replaces_the_queue_with_one_class(desk, label, truth):
    label(desk, "ben", map(str, range(9)))
    settled(desk, "ana")
    assert {truth(id) for id in ids(settled(desk, "ana", find="bee"))} == {"bee"}


def test_a_failed_selection_says_why_and_stops_nobody_else(desk):
    queue = settled(desk, "ana", find="otter")
    assert (queue.state, "otter" in queue.problem) == ("failed", True)
    assert settled(desk, "ben").cards


def test_answers_do_not_wait_for_a_selection(desk, project, label, monkeypatch):
    began, finish, select = threading.Event(), threading.Event(), project.select

    def slow(**order):
        began.set()
        finish.wait(60)
        return select(**order)

    monkeypatch.setattr(project, "select", slow)
    desk.queue(Wish("tab", "ana", 600))
    began.wait(60)
    label(desk, "ben", ["0"])
    assert desk.queue(Wish("tab", "ana", 600)).state == "choosing"
    finish.set()


def test_a_bad_answer_is_refused_alone(desk, project):
    answers = [Answer(id, ("ant",), token=f"for {id}") for id in ["0", "nothing", "3"]]
    assert list(desk.answer(answers).result()) == ["for nothing"]
    assert list(project.labels()) == ["0", "3"]


def test_a_failed_write_is_not_a_refusal(desk, project, monkeypatch):
    def full(answers):
        raise ProjectError("the disk is full")

    monkeypatch.setattr(project, "record", full)
    with pytest.raises(ProjectError):
        desk.answer([Answer("0", ("ant",), token="t")]).result()


def test_an_answer_under_an_old_name_follows_the_rename(desk, project):
    desk.add_class(" ant ")
    desk.classes()
    desk.rename_class("ant", "emmet")
    desk.classes()
    project.rename_class("emmet", "pismire")
    desk.answer([Answer("0", ("ant",)), Answer("3", ("emmet",))]).result()
    assert project.classes == ["pismire"]
    desk.add_class("ant")
    desk.answer([Answer("6", ("ant",))]).result()
    assert project.labels() == {"0": ("pismire",), "3": ("pismire",), "6": ("ant",)}


def test_similar_items_are_lent_to_one_person(desk, project, truth):
    ana, ben = ({card.id for card in desk.similar("0", name, name)} for name in ["ana", "ben"])
    assert {truth(id) for id in ana | ben} == {"ant"}
    assert not ana & ben
    desk.leave("ana")
    assert {pick.id for pick in project.reserved()} == ben


def test_overlap_is_checked_at_once(project):
    with pytest.raises(InputError, match="from 0 to 1"):
        Desk(project, Terms(overlap=10))
