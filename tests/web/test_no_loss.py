import json
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from farsighted.errors import ProjectError
from farsighted.web.server import WebServer


def logged(project, ids):
    return {id: [answer.labels for answer in project.history(id)] for id in ids}


def once_each(given):
    return {id: [labels] for id, labels in given.items()}


@pytest.fixture
def command(stack):
    def start(project):
        line = [sys.executable, "-m", "farsighted", "label", project.path, "--no-browser"]
        server = stack.enter_context(
            subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        stack.callback(server.kill)
        return server, server.stdout.readline().strip()

    return start


def test_a_killed_server_loses_nothing(visit, command, project):
    server, link = command(project)
    ana = visit(link).start()
    given = ana.label(2)
    ana.saved()
    loaded = "performance.getEntriesByType('resource').filter(r => /picture/.test(r.name)).length"
    ana.page.wait_for_function(f"() => {loaded} >= 6")
    server.kill()
    server.wait()
    given |= ana.label(3)
    expect(ana.page.get_by_role("alert")).to_contain_text("keeping 3 answers")
    expect(ana.page.locator("#saving")).to_have_text("Not saved")
    assert len(project.labels()) == ana.page.locator(".recent [data-state=saved]").count() == 2

    server, same_link = command(project)
    assert same_link == link
    ana.saved()
    given |= ana.label(15)
    ana.saved()
    expect(ana.page.get_by_role("alert")).to_be_hidden()
    assert logged(project, project.labels()) == once_each(given)
    server.send_signal(signal.SIGINT)
    assert "Traceback" not in server.communicate(timeout=60)[1]
    assert (server.returncode, project.reserved()) == (0, [])


def test_an_answer_whose_reply_was_lost_is_recorded_once(visit, project):
    def lose_reply(route):
        route.fetch()
        route.abort()

    ana = visit(project).start()
    ana.page.route("**/api/answers*", lose_reply, times=1)
    given = ana.label()
    expect(ana.page.locator("#saving")).to_have_text("Not saved")
    ana.saved()
    assert logged(project, given) == once_each(given)


def test_answers_outlive_their_tab(visit, project):
    ana = visit(project).start()
    ana.page.route("**/api/answers*", lambda route: route.abort())
    given = ana.label(3)
    context, link = ana.page.context, ana.page.url
    ana.page.close()
    assert project.labels() == {}
    ana.page = context.new_page()
    with ana.page.expect_response("**/api/answers*"):
        ana.page.goto(link)
    assert logged(project, given) == once_each(given)


def test_a_failed_write_is_shown_and_retried(visit, project, monkeypatch):
    def full(answers):
        raise ProjectError("the disk is full")

    ana = visit(project).start()
    monkeypatch.setattr(project, "record", full)
    given = ana.label()
    expect(ana.page.get_by_role("alert")).to_contain_text("disk is full")
    monkeypatch.undo()
    ana.saved()
    assert project.labels() == given


def test_answers_never_land_in_another_project(visit, make_project, project, swatches):
    other = make_project(swatches, name="other")
    with WebServer(project, port=0) as server:
        ana = visit(server.access.link).start()
        ana.shown()
    with WebServer(other, port=server.port):
        given = ana.label()
        expect(ana.page.get_by_role("alert")).to_contain_text("Another project")
    with WebServer(project, port=server.port):
        ana.saved()
    assert (project.labels(), other.labels()) == (given, {})


def test_another_tab_sends_a_closed_tabs_answers(visit, project):
    ana = visit(project).start()
    other = ana.new_tab()
    other.page.route("**/api/answers*", lambda route: route.abort())
    ana.page.route("**/api/answers*", lambda route: route.abort())
    given = ana.label(2)
    ana.page.close()
    expect(other.page.locator("#saving")).to_have_text("Not saved")
    other.page.unroute("**/api/answers*")
    other.saved()
    assert logged(project, given) == once_each(given)


def test_a_picture_that_an_outage_held_up_cannot_be_skipped(visit, project):
    ana = visit(project, before=lambda context: context.clock.install())
    ana.page.route("**/api/item/**", lambda route: route.abort())
    ana.start()
    expect(ana.page.locator(".prompt")).to_contain_text("It will load by itself")
    id = ana.item.inner_text()
    ana.page.clock.fast_forward(4000)
    ana.press("-", "?", "1")
    expect(ana.page.locator("#session")).to_contain_text("15:00 left")
    ana.page.unroute("**/api/item/**")
    assert ana.shown() == id
    expect(ana.page.locator(".frame img")).to_be_visible()
    assert project.history(id) == []


def test_progress_loads_by_itself_after_an_outage(visit, serve, taught):
    ana = visit(site := serve(taught)).start()
    site.stop()
    ana.go("Progress")
    expect(ana.page.get_by_role("alert")).to_contain_text("Trying again")
    site.start()
    expect(ana.page.locator(".figures")).to_contain_text("of 120 items")


def test_a_spot_check_answered_during_a_restart_is_still_one(visit, serve, taught):
    ana = visit(site := serve(taught)).start()
    while ana.shown() and "Spot check" not in ana.page.locator(".prompt h2").text_content():
        ana.label()
    ana.saved()
    site.stop()
    ana.label()
    site.start()
    ana.saved()
    ana.go("Progress")
    expect(ana.page.locator(".figures")).to_contain_text("1 spot check")


def test_answers_that_an_older_page_left_unsent_are_sent(visit, project):
    ana = visit(project)
    answer = {"id": "red-0", "annotator": "Ana", "action": "label", "labels": ["blue"]}
    entry = f"farsighted:{project.uid}:answer:t", json.dumps(answer | {"token": "t", "order": 1})
    ana.page.evaluate("entry => localStorage.setItem(...entry)", list(entry))
    with ana.page.expect_response("**/api/answers*"):
        ana.page.reload()
    assert project.labels() == {"red-0": ("blue",)}


def test_the_header_does_not_call_a_refused_answer_saved(visit, project):
    ana = visit(project).start()
    id = ana.shown()
    ana.page.route("**/api/queue*", lambda route: None)  # Or the item would leave the screen.
    project.remove([id])
    ana.press("1")
    expect(ana.toast).to_contain_text("Not saved")
    ana.saved()
    expect(ana.page.locator("#saving")).to_be_hidden()
