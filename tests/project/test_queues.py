import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest

from farsighted.errors import BudgetError, InputError, ProjectError
from farsighted.labelling import LabellingServer, PageAnswer, QueueRequest, Settings
from farsighted.project import Answer


@pytest.fixture
def open_server():
    with ExitStack() as stack:
        yield lambda project, **settings: stack.enter_context(
            closing(LabellingServer(project, Settings(**settings)))
        )


@pytest.fixture
def server(project, open_server):
    return open_server(project)


def settled(server, name, left=1000, unit="items", tab="", **more):
    """Call as a page does, until the server has stopped choosing."""
    deadline = time.monotonic() + 120
    while (
        queue := server.queue(QueueRequest(name + tab, name, left, unit, **more))
    ).state == "choosing":
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return queue


def ids(queue):
    return [card.item.id for card in queue.cards]


def keys(queue):
    return tuple(card.key for card in queue.cards)


def answer(project, id, name, label=None, token=None, **more):
    classes = tuple(one.key for one in project.class_details if one.name == label)
    (item,) = project.items([id])
    return PageAnswer(token or f"{name} {id}", item.key, name, classes=classes, seconds=1, **more)


@pytest.fixture
def label(project, truth):
    project.add_classes(["ant", "bee", "cat"])

    def give(server, name, ids):
        answers = [answer(project, id, name, truth(id)) for id in ids]
        return server.answer(answers).result()

    return give


def test_a_team_labels_every_item_once(server, project, label):
    def work(name):
        given = []
        while (queue := settled(server, name)).state != "exhausted":
            given += ids(queue)[:1]
            assert label(server, name, ids(queue)[:1]) == {}
        return given

    with ThreadPoolExecutor(6) as team:
        shares = list(team.map(work, "abcdef"))
    assert Counter(id for share in shares for id in share) == Counter(map(str, range(300)))
    assert len(project.labels()) == 300
    assert project.reserved() == []


def test_each_share_fits_its_own_budget(server, project):
    assert len(settled(server, "ana", 5).cards) == 5
    cost = project.items(["0"])[0].cost
    assert len(settled(server, "ben", 3.5 * cost, "seconds").cards) == 3
    assert settled(server, "cy", 0.5 * cost, "seconds").state == "spent"
    assert len(settled(server, "cy", 2.5 * cost, "seconds").cards) == 2


def test_items_far_dearer_than_usual_are_still_queued(blank, sheet, open_server):
    rows = [[n, 900, f"[{n}, 1, {n % 3}]"] for n in range(9)]
    blank.add(sheet([["id", "cost", "vector"], *rows]))
    assert len(settled(open_server(blank), "ana", 2000, "seconds").cards) == 2


def test_costs_in_money_need_a_rate_for_a_budget_in_time(blank, sheet, open_server):
    rows = [[n, 0.1, f"[{n}, 1, {n % 3}]"] for n in range(20)]
    blank.add(sheet([["id", "cost", "vector"], *rows]), cost_unit="money")
    with pytest.raises(BudgetError, match="--rate"):
        settled(open_server(blank), "ana", 60, "seconds")
    assert len(settled(open_server(blank, rate=36), "ana", 45, "seconds").cards) == 4


def test_a_fresh_queue_is_sized_at_the_learned_pace(server, project, truth):
    project.record(Answer(str(n), (truth(n),), "ana", 0.02) for n in range(60))
    assert 8 <= len(settled(server, "ana", 900, "seconds").cards) <= 32


def test_small_top_ups_keep_spot_checks_to_a_tenth(server, label):
    audits = []
    while len(audits) < 150:
        cards = settled(server, "ana", 900, "seconds").cards[:5]
        audits += [card.audit for card in cards]
        label(server, "ana", [card.item.id for card in cards])
    assert np.mean(audits) == pytest.approx(0.1, abs=0.05)


def test_a_new_tab_takes_over_begun_work_and_the_old_one_lets_go(server):
    first = keys(settled(server, "ana"))
    second = keys(settled(server, "ana", tab="2", holding=first[:2]))
    assert {*first} & {*second} == {*first[:2]}
    assert not {*second} & {*keys(settled(server, "ana", holding=first))}


def test_an_empty_pool_is_shared_out_but_for_what_is_on_screen(server, label):
    label(server, "cy", map(str, range(288)))
    held = keys(settled(server, "ana"))
    held = keys(settled(server, "ana", holding=held, in_use=held[:4]))
    assert keys(settled(server, "ben")) == held[8:]
    assert keys(settled(server, "ana", holding=held, in_use=held[:4])) == held[:8]


def test_overlap_buys_about_that_share_of_second_opinions(project, open_server, label):
    server = open_server(project, overlap=0.25)
    while any(queues := [ids(settled(server, name)) for name in ["ana", "ben"]]):
        for name, queue in zip(["ana", "ben"], queues, strict=True):
            label(server, name, queue[:5])
    votes = np.array(project.export()["votes"])
    assert len(votes) == 300
    assert (votes == 2).sum() / votes.sum() == pytest.approx(0.25, abs=0.05)


def test_leaving_and_closing_give_items_back(project):
    server = LabellingServer(project)
    settled(server, "ana")
    kept = ids(settled(server, "ben"))
    server.leave("ana")
    assert [pick.id for pick in project.reserved()] == kept
    server.close()
    assert project.reserved() == []


def test_abandoned_items_go_to_someone_else(project, open_server, label, monkeypatch):
    server = open_server(project, hold=100)
    label(server, "ben", map(str, range(290)))
    abandoned = keys(settled(server, "ana"))
    skipped = [0]
    for name, clock in [("time", time.time), ("monotonic", time.monotonic)]:
        monkeypatch.setattr(time, name, lambda clock=clock: clock() + skipped[0])
    for _ in range(3):  # While Ana's page calls, the items stay hers.
        skipped[0] += 60
        assert keys(settled(server, "ana", holding=abandoned, in_use=abandoned)) == abandoned
        assert settled(server, "ben").state == "exhausted"
    skipped[0] += 101
    assert sorted(keys(settled(server, "ben"))) == sorted(abandoned)
    settled(server, "ben", holding=abandoned, in_use=abandoned)
    assert settled(server, "ana", holding=abandoned).cards == []


def test_a_page_keeps_its_items_with_a_new_server(project, open_server):
    with closing(LabellingServer(project)) as server:
        held = settled(server, "ana", 100, want=40)
    again = settled(open_server(project), "ana", 100, want=40, holding=keys(held))
    assert keys(again) == keys(held)
    assert [card.audit for card in again.cards] == [card.audit for card in held.cards]


def test_a_batch_from_the_command_line_is_left_alone(server, project):
    batch = project.select("20items", annotator="ana")
    assert not {pick.id for pick in batch} & {*ids(settled(server, "ana"))}
    server.leave("ana")
    assert project.reserved() == batch


def test_an_item_labelled_by_someone_else_leaves_the_queue(server, label):
    first = ids(settled(server, "ana"))[0]
    label(server, "ben", [first])
    assert first not in ids(settled(server, "ana"))


def test_an_undone_item_returns_to_the_front(server, project, label):
    queue = settled(server, "ana")
    first = ids(queue)[0]
    label(server, "ana", [first])
    undo = answer(project, first, "ana", token="undo", action="undo", undoes=f"ana {first}")
    server.answer([undo]).result()
    assert ids(settled(server, "ana", holding=keys(queue)))[0] == first
    assert project.labels() == {}


def test_a_request_that_crosses_a_skip_does_not_bring_the_item_back(server, project):
    queue = settled(server, "ana")
    server.answer([answer(project, ids(queue)[0], "ana", action="skip")]).result()
    assert ids(queue)[0] not in ids(settled(server, "ana", holding=keys(queue)))


def test_an_answer_about_what_is_no_longer_there_is_refused(server, project, label):
    assert label(server, "ben", ["0"]) == label(server, "ben", ["0"]) == {}
    assert label(server, "ana", ["0"])["ana 0"].stale
    ant, bee, _ = ((one.key,) for one in project.class_details)
    reviews = [
        answer(project, "0", "ana", name, token, action="review", seen=seen)
        for token, name, seen in [("1", "bee", ant), ("2", "cat", ant), ("3", "ant", bee)]
    ]
    assert list(server.answer(reviews).result()) == ["2"]
    assert [one.token for one in project.history("0")] == ["ben 0", "1", "3"]


def test_queued_items_gain_suggestions_as_labels_arrive(server, label, truth):
    queue = settled(server, "ana", 16)
    names = {(one.key,): one.name for one in server.project.class_details}
    assert all(card.suggestion is None for card in queue.cards)
    label(server, "ben", [str(n) for n in range(60) if str(n) not in ids(queue)])
    deadline = time.monotonic() + 60
    while not any(card.suggestion for card in queue.cards) and time.monotonic() < deadline:
        time.sleep(0.01)
        queue = settled(server, "ana", 16)
    for card in queue.cards:
        assert names.get(card.suggestion) == (None if card.audit else truth(card.item.id))


def test_a_hunt_replaces_the_queue_with_one_class(server, label, truth):
    label(server, "ben", map(str, range(9)))
    settled(server, "ana")
    assert {truth(id) for id in ids(settled(server, "ana", find=2, round=1))} == {"bee"}


def test_a_failed_selection_says_why_and_stops_nobody_else(server):
    queue = settled(server, "ana", find=99)
    assert (queue.state, "deleted" in queue.shortage.problem) == ("failed", True)
    assert settled(server, "ben").cards


def test_answers_do_not_wait_for_a_selection(server, project, label, monkeypatch):
    began, finish, select = threading.Event(), threading.Event(), project.select

    def slow(**order):
        began.set()
        finish.wait(60)
        return select(**order)

    monkeypatch.setattr(project, "select", slow)
    server.queue(QueueRequest("tab", "ana", 600))
    began.wait(60)
    label(server, "ben", ["0"])
    assert server.queue(QueueRequest("tab", "ana", 600)).state == "choosing"
    finish.set()


def test_a_bad_answer_is_refused_alone(server, project, label):
    answers = [answer(project, id, "ana", "ant") for id in ["0", "3"]]
    answers.insert(1, PageAnswer("for nothing", "nothing", "ana", classes=(1,)))
    assert list(server.answer(answers).result()) == ["for nothing"]
    assert list(project.labels()) == ["0", "3"]


def test_a_failed_write_is_not_a_refusal(server, project, label, monkeypatch):
    def full(answers):
        raise ProjectError("the disk is full")

    monkeypatch.setattr(project, "record", full)
    with pytest.raises(ProjectError):
        label(server, "ana", ["0"])


def test_a_late_answer_follows_renames_and_merges(server, project, label):
    late = [answer(project, "0", "ana", "ant"), answer(project, "1", "ana", "bee")]
    project.rename_class("ant", "emmet")
    project.add_class("ant")
    project.merge_classes("bee", "cat")
    assert server.answer(late).result() == {}
    assert project.labels() == {"0": ("emmet",), "1": ("cat",)}


@pytest.mark.parametrize("setting", [{"overlap": 10}, {"rate": -5}, {"rate": float("nan")}])
def test_settings_are_checked_at_once(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Settings(**setting)
