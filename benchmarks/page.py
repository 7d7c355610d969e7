"""Time the labelling page: key presses in Chromium, a team at full speed, and pictures.

    python benchmarks/page.py WORK_FOLDER --items 100000 keys team picture

The items are synthetic: overlapping clusters of 384-dimensional vectors, each shown as a
3-megapixel JPEG. The server is `farsighted label`, in a process of its own.
"""

import argparse
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from page_client import Client, served
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_sample_images

from farsighted import Project
from farsighted.project import Answer

WIDTH, PHOTOS = 384, 20
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

# From the key's own time stamp until the frame with the next, decoded picture has been drawn.
WATCH_KEYS = """() => {
    window.waits = [];
    const picture = () => document.querySelector(".frame img");
    addEventListener("keydown", async event => {
        const before = picture();
        do await new Promise(requestAnimationFrame);
        while (!picture() || picture() === before);
        await new Promise(resolve => setTimeout(resolve));
        waits.push(performance.now() - event.timeStamp);
    }, { capture: true });
}"""


def build(folder, items, classes, labels):
    """A project in which item i has class i % classes, with the learner's set-up done."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    samples = load_sample_images().images
    paths = [str(folder / f"{number}.jpg") for number in range(PHOTOS)]
    for number, path in enumerate(paths):
        Image.fromarray(samples[number % 2]).resize((2048, 1536)).save(path, quality=90)
    X = rng.standard_normal((items, WIDTH), dtype=np.float32)
    for number in range(classes):
        X[number::classes] += 0.25 * rng.normal(size=WIDTH).astype(np.float32)
    columns = {
        "id": [str(row) for row in range(items)],
        "path": [paths[row % PHOTOS] for row in range(items)],
        "vector": pa.FixedSizeListArray.from_arrays(X.ravel(), WIDTH),
    }
    pq.write_table(pa.table(columns), folder / "items.parquet", row_group_size=50_000)
    with Project(folder / "project") as project:
        project.add(folder / "items.parquet")
        for number in range(classes):
            project.add_class(f"class {number}")
        project.record(Answer(str(n), (f"class {n % classes}",), "seed", 2) for n in range(labels))
        project.select("10items")
        project.release()


def spread(milliseconds):
    median, high, most = np.percentile(milliseconds, [50, 95, 100])
    return f"median {median:.0f} ms, 95th percentile {high:.0f} ms, longest {most:.0f} ms"


def keys(folder, options):
    with served(folder) as (_, link, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.set_default_timeout(600_000)
        page.goto(link)
        page.get_by_label("Your name").fill("Ana")
        page.keyboard.press("Enter")
        page.wait_for_selector(".frame img")
        page.evaluate(WATCH_KEYS)
        for done in range(options.presses):
            key = (int(page.inner_text(".item-id")) % min(options.classes, 10) + 1) % 10
            page.wait_for_timeout(options.pause_ms)
            page.keyboard.press(str(key))
            page.wait_for_function("done => waits.length > done", arg=done)
        print(f"Key press to next item, {options.presses} times: {spread(page.evaluate('waits'))}")


def team(folder, options):
    def work(number):
        client, given, waits = Client(link, f"annotator {number}", options.classes), [], []
        while left := options.team_labels // options.annotators - len(given):
            for id in client.cards(left):
                began = time.perf_counter()
                client.label([id])
                waits.append(1000 * (time.perf_counter() - began))
                given.append(id)
        return given, waits

    with served(folder) as (_, link, copy), ThreadPoolExecutor(options.annotators) as threads:
        began = time.perf_counter()
        shares, waits = zip(*threads.map(work, range(options.annotators)), strict=True)
        seconds = time.perf_counter() - began
    given = Counter(id for share in shares for id in share)
    with Project(copy) as project:  # Read after the server was killed.
        lost = len(given.keys() - project.labels().keys())
        shared = sum(len(project.history(id)) > 1 or times > 1 for id, times in given.items())
    print(f"{options.annotators} annotators gave {given.total():,} labels in {seconds:.0f} s:")
    print(f"{lost} lost, {shared} shared; saving one: {spread(np.concatenate(waits))}")


def picture(folder, options):
    with served(folder) as (_, link, _):
        client, waits = Client(link, "Ana", options.classes), []
        client.cards(16)
        for number in range(PHOTOS):
            began = time.perf_counter()
            client.picture(str(number))
            waits.append(1000 * (time.perf_counter() - began))
        print(f"One picture that was not preloaded: {spread(waits)}")


def main():
    parts = {"keys": keys, "team": team, "picture": picture}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, help="where projects are built, and kept for next time")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--classes", type=int, default=10)
    parser.add_argument("--labels", type=int, default=200, help="labels given beforehand")
    parser.add_argument("--presses", type=int, default=80)
    parser.add_argument("--pause-ms", type=int, default=250, help="time spent looking at an item")
    parser.add_argument("--annotators", type=int, default=20)
    parser.add_argument("--team-labels", type=int, default=10_000)
    options = parser.parse_intermixed_args()
    folder = options.work.resolve() / f"page-{options.items}-{options.classes}-{options.labels}"
    if not folder.exists():
        build(folder, options.items, options.classes, options.labels)
    for part in options.parts:
        parts[part](folder, options)


if __name__ == "__main__":
    main()
