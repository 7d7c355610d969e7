import json
import re
import shutil
from contextlib import ExitStack

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from farsighted import Project
from farsighted.labelling import Settings
from farsighted.project import Answer
from farsighted.web.server import WebServer

COLOURS = {"red": (200, 30, 30), "green": (30, 160, 60), "blue": (40, 60, 200)}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE_MS = 60_000
HIDE = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
}"""


@pytest.fixture(scope="session")
def browser():
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_project(tmp_path, stack):
    """A project of table rows, given vectors in three clusters: row i is in cluster i % 3."""

    def make(rows, classes=COLOURS, name="project", **options):
        rng = np.random.default_rng(0)
        vectors = 4 * np.eye(8)[np.arange(len(rows)) % 3] + rng.normal(0, 0.5, (len(rows), 8))
        lines = [row | {"vector": list(vector)} for row, vector in zip(rows, vectors, strict=True)]
        table = tmp_path / f"{name}.jsonl"
        table.write_text("\n".join(map(json.dumps, lines)))
        project = stack.enter_context(Project(tmp_path / name))
        project.add(table, **options)
        for name in classes:
            project.add_class(name)
        return project

    return make


@pytest.fixture
def swatches(tmp_path):
    """Rows for 120 plain pictures, with ids such as "red-0" and "green-1"."""
    rows = []
    for number in range(120):
        name = list(COLOURS)[number % 3]
        Image.new("RGB", (48, 36), COLOURS[name]).save(tmp_path / f"{number}.png")
        rows.append({"id": f"{name}-{number}", "path": str(tmp_path / f"{number}.png")})
    return rows


@pytest.fixture
def write_ramp(tmp_path):
    """A row for six seconds of grey, 40 levels brighter each second."""

    def write(name, codec):
        with av.open(str(tmp_path / name), "w") as container:
            stream = container.add_stream(codec, rate=10, width=64, height=48)
            for number in range(60):
                picture = Image.new("RGB", (64, 48), (4 * number,) * 3)
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
            container.mux(stream.encode())
        return {"id": name, "path": str(tmp_path / name)}

    return write


@pytest.fixture
def project(make_project, swatches):
    return make_project(swatches)


@pytest.fixture
def taught(project, swatches):
    """The project, with its first 18 swatches labelled by Ben."""
    project.record(Answer(row["id"], (row["id"].split("-")[0],), "Ben") for row in swatches[:18])
    return project


class Site:
    """A project's page, whose server can be stopped and started again."""

    def __init__(self, project, url=None, **settings):
        self.project, self.url, self.settings, self.port = project, url, Settings(**settings), 0
        self.server = None
        self.start()

    def start(self):
        if not self.server:
            self.server = WebServer(self.project, "127.0.0.1", self.port, self.url, self.settings)
            self.port, self.access = self.server.port, self.server.access

    def stop(self):
        if self.server:
            self.server.close()
            self.server = None

    def restart(self):
        self.stop()
        self.start()


@pytest.fixture
def serve(stack):
    def start(project, **options):
        stack.callback((site := Site(project, **options)).stop)
        return site

    return start


class Annotator:
    """Someone at the page."""

    def __init__(self, page):
        self.page = page
        self.item = page.locator(".single .item-id")
        self.tiles = page.locator(".tile")
        self.main = page.locator("main")
        self.toast = page.locator("#toast")
        self.confirm_button = page.locator(".confirm")

    def start(self, name="Ana", amount=15, unit="minutes"):
        self.page.get_by_label("Your name").fill(name)
        self.page.get_by_label("I have").fill(str(amount))
        self.page.get_by_label("Unit").select_option(label=unit)
        self.page.get_by_role("button", name=re.compile("^Start$|Carry on")).click()
        expect(self.page.locator(".start")).to_have_count(0)
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def shown(self):
        """The id of the item on show, once it can be answered."""
        self.page.wait_for_selector(".frame[aria-busy=false] .media:not(:has(.busy))")
        return self.item.inner_text()

    def label(self, count=1):
        """Give swatches their colours, and return the labels given."""
        given = {}
        for _ in range(count):
            id = self.shown()
            given[id] = (colour := id.split("-")[0],)
            self.press(str(1 + list(COLOURS).index(colour)))
        return given

    def go(self, view):
        self.page.get_by_role("link", name=view, exact=True).click()
        expect(self.page.locator("nav [aria-current]")).to_have_text(view)

    def tile_ids(self, within=""):
        self.page.wait_for_selector(".tiles:not(:has(.media:empty)) .tile")
        expect(self.page.locator(".tile .media:empty")).to_have_count(0)
        return self.page.locator(f"{within} .tile").evaluate_all("all => all.map(t => t.title)")

    def tile(self, id):
        return self.page.locator(f'.tile[title="{id}"]')

    def suggested_ids(self):
        self.tile_ids()
        return self.tile_ids(".group:has(h2 .chip)")

    def fix(self, id, key):
        self.tile(id).click()
        self.press(key)

    def confirm_page(self):
        """Press Enter once the page has been on screen for long enough."""
        self.tile_ids()
        expect(self.confirm_button).to_be_enabled()
        self.press("Enter")

    def click(self, name):
        self.page.get_by_role("button", name=name).click()

    def pause(self):
        """Stop an installed clock, so that the page's time no longer depends on the machine."""
        self.page.clock.pause_at(self.page.evaluate("Date.now()") / 1000 + 5)

    def hide(self, hidden):
        self.page.evaluate(HIDE, hidden)

    def new_tab(self):
        page = self.page.context.new_page()
        page.goto(self.page.url.split("#")[0])
        return Annotator(page)

    def saved(self):
        expect(self.page.locator("#saving")).to_have_attribute("data-state", "saved")


@pytest.fixture
def visit(browser, serve):
    """Open a project, a site or a link. Script errors and requests to other sites fail the test."""
    contexts, faults = [], []

    def open_page(place, before=lambda context: None, **settings):
        place = serve(place) if isinstance(place, Project) else place
        link = place if isinstance(place, str) else place.access.link
        site = "/".join(link.split("/")[:3])
        contexts.append(context := browser.new_context(**settings))
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda sent: sent.url.startswith(site) or faults.append(sent.url))
        before(context)
        page = context.new_page()
        page.goto(link)
        return Annotator(page)

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def in_grid(visit):
    """Someone in Grid, with a window that holds a whole page."""

    def enter(place, name="Ana", **settings):
        person = visit(place, viewport={"width": 1280, "height": 1200}, **settings).start(name)
        person.go("Grid")
        person.tile_ids()
        return person

    return enter
