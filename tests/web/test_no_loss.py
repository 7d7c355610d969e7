import subprocess
import sys

import pytest
from playwright.sync_api import expect

from farsighted.errors import ProjectError
from farsighted.web.server import Server


def logged(project, ids):
    return {id: [answer.labels for answer in project.history(id)] for id in ids}


def once_each(given):
    return {id: [labels] for id, labels in given.items()}


@pytest.fixture
def command(stack):
    def start(project):
        line = [sys.executable, "-m", "farsighted", "label", project.path, "--no-browser"]
        server = stack.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        return server, server.stdout.readline().strip()

    return start


def test_a_killed_server_loses_nothing(visit, command, project):
    server, link = command(project)
    ana = visit(link).start()
    given = ana.label(2)
    ana.saved()
    ana.page.wait_for_timeout(1000)  # For the next pictures to be preloaded.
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
    server.terminate()
    assert (server.wait(60), project.reserved()) == (0, [])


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
    with Server(project, port=0) as server:
        ana = visit(server.access.link).start()
        ana.shown()
    with Server(other, port=server.port):
        given = ana.label()
        expect(ana.page.get_by_role("alert")).to_contain_text("Another project")
    with Server(project, port=server.port):
        ana.saved()
    assert (project.labels(), other.labels()) == (given, {})
