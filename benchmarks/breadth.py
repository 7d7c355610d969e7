"""Time and peak memory of every public call, command and page action, at every scale.

    python benchmarks/breadth.py FOLDER [--items 1000 100000 1000000]

FOLDER takes the pools and projects (about 6 GB) and the result, breadth.csv. The data is
synthetic, and nothing was tuned on it. Memory is read from /proc, so this needs Linux.
"""

import argparse
import compileall
import csv
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from page_client import Client, served

import farsighted

WIDTH, TOPICS, BATCH, SMALLEST = 384, 200, 100, 1_000
Step = tuple[str, Callable[[], Any]]


class Case(NamedTuple):
    folder: Path
    items: int
    classes: int = 0
    labels: int = 0

    @property
    def pool(self) -> Path:
        return self.folder / f"pool-{self.items}.npy"

    @property
    def base(self) -> Path:
        """The project with no labels, which each case copies."""
        return self.folder / f"base-{self.items}"

    def truth(self, rows: Any) -> np.ndarray:
        return np.asarray(rows, dtype=int) % TOPICS % self.classes

    def sheet(self, ids: Any, name: str) -> Path:
        lines = (f"{id},class {label},3\n" for id, label in zip(ids, self.truth(ids), strict=True))
        (self.folder / name).write_text("id,label,seconds\n" + "".join(lines))
        return self.folder / name

    def copy_of_base(self) -> Path:
        shutil.rmtree(self.folder / "project", ignore_errors=True)
        return shutil.copytree(self.base, self.folder / "project")


def make_pool(case: Case) -> None:
    """Overlapping topics, in noise whose spectrum falls off as that of embeddings does."""
    rng = np.random.default_rng(case.items)
    scales = (np.arange(1, WIDTH + 1) ** -0.5).astype(np.float32)
    centres = rng.standard_normal((TOPICS, WIDTH), dtype=np.float32)
    rotation = np.linalg.qr(rng.standard_normal((WIDTH, WIDTH), dtype=np.float32))[0]
    X = np.lib.format.open_memmap(case.pool, "w+", np.float32, (case.items, WIDTH))
    for rows in np.array_split(np.arange(case.items), 1 + case.items // 50_000):
        noise = rng.standard_normal((len(rows), WIDTH), dtype=np.float32)
        X[rows] = (centres[rows % TOPICS] + noise) * scales @ rotation


def index_steps(case: Case) -> Iterator[Step]:
    import faiss

    from farsighted import HyperplaneIndex, SimilarityIndex

    X = np.load(case.pool, mmap_mode="r")
    rng = np.random.default_rng(0)
    Q = X[:100] + 0.05 * rng.standard_normal((100, WIDTH), dtype=np.float32)
    W = np.array(X[0] - X[1:21])
    similar, near = SimilarityIndex(), HyperplaneIndex()
    yield "SimilarityIndex: fit and first search", lambda: similar.fit(X).search(Q, 10)
    yield "SimilarityIndex.search, 100 queries", lambda: similar.search(Q, 10)
    yield "SimilarityIndex.search, 100 queries, recall=1", lambda: similar.search(Q, 10, recall=1)
    yield "plain: faiss.knn, 100 queries", lambda: faiss.knn(Q, X, 10)
    yield "SimilarityIndex.save", lambda: similar.save(case.folder / "index", vectors=False)
    yield "SimilarityIndex.load", lambda: SimilarityIndex.load(case.folder / "index", X)
    yield "SimilarityIndex.add, 100 rows", lambda: similar.add(Q)
    yield "HyperplaneIndex: fit and first search", lambda: near.fit(X).search(W[0], 0.0, 100)
    yield "HyperplaneIndex.search, 20 calls", lambda: [near.search(w, 0.0, 100) for w in W]
    yield "plain: NumPy scan, 20 calls", lambda: [np.argpartition(abs(X @ w), 100) for w in W]


def learner_steps(case: Case) -> Iterator[Step]:
    from sklearn.linear_model import LogisticRegression

    from farsighted import ActiveLearner, Classifier

    X, rows = np.load(case.pool, mmap_mode="r"), np.arange(case.labels)
    cache = case.folder / f"learner-{case.items}"
    learner, new = ActiveLearner(X, random_state=0, cache=cache), np.array(X[-1000:])
    learner.select(BATCH)

    def one_round(rows: np.ndarray) -> np.ndarray:
        return learner.teach(rows, case.truth(rows)).select(BATCH).indices

    def margin_scan() -> np.ndarray:
        chances = LogisticRegression().fit(X[rows], case.truth(rows)).predict_proba(X)
        second, first = np.partition(chances, -2, axis=1)[:, -2:].T
        return np.argpartition(first - second, BATCH)

    batch = one_round(rows)
    yield "ActiveLearner: teach and select", lambda: one_round(batch)
    yield "plain: scikit-learn margin scan", margin_scan
    yield "ActiveLearner.select, find", lambda: learner.select(BATCH, find=0)
    yield "ActiveLearner.predict, 1,000 rows", lambda: learner.predict(new)
    yield "ActiveLearner.predict_proba, 1,000 rows", lambda: learner.predict_proba(new)
    yield "ActiveLearner.predict_rows, 1,000 rows", lambda: learner.predict_rows(range(1000))
    yield "ActiveLearner.predict_rows, all, the first", learner.predict_rows
    one_round(learner.select(BATCH).indices)
    yield "ActiveLearner.predict_rows, all, a round later", learner.predict_rows
    some = rows[:1000]
    linear = LogisticRegression().fit(X[some], case.truth(some))
    yield "plain: a linear model's scan", lambda: linear.predict(X)
    yield "ActiveLearner.error_chances, 1,000 rows", lambda: learner.error_chances(range(1000))
    file = case.folder / "classifier"
    yield "ActiveLearner.classifier, and save", lambda: learner.classifier().save(file)
    yield "Classifier.load", lambda: Classifier.load(file)
    loaded = Classifier.load(file)
    loaded.predict(new[:1])
    yield (
        "Classifier.predict, 100 calls of one",
        lambda: [loaded.predict(x) for x in new[:100, None]],
    )
    names = {label: X[label] for label in range(case.classes)}
    yield "ActiveLearner: describe and select", lambda: learner.describe(names).select(BATCH)
    yield "ActiveLearner.held_out_proba", learner.held_out_proba
    yield "ActiveLearner.estimated_costs", learner.estimated_costs
    yield "ActiveLearner.forget", lambda: learner.forget(batch)


def set_up_steps(case: Case) -> Iterator[Step]:
    from farsighted import ActiveLearner

    X, cache = np.load(case.pool, mmap_mode="r"), case.folder / f"learner-{case.items}"
    shutil.rmtree(cache, ignore_errors=True)
    yield (
        "ActiveLearner: set-up and first select",
        lambda: ActiveLearner(X, random_state=0, cache=cache).select(BATCH),
    )


def project_steps(case: Case) -> Iterator[Step]:
    from farsighted.project import Answer, Project

    project = Project(case.folder / "project")
    ids = [pick.id for pick in project.select("5min")]
    answers = [Answer(id, (f"class {case.truth(id)}",), seconds=3) for id in ids]
    yield "Project.record, one label", lambda: project.record(answers[:1])
    yield "Project.record, a batch", lambda: project.record(answers[1:])
    yield "Project.select", lambda: project.select("5min")
    yield "Project.release", project.release
    yield "Project.items, a batch", lambda: project.items(ids)
    yield "Project.predict, a batch", lambda: project.predict(ids=ids)
    project.similar("1")
    yield "Project.similar", lambda: project.similar("0")
    yield "Project.status", project.status
    yield "Project.labels", project.labels
    yield "Project.history", lambda: project.history("0")
    yield "Project.disagreements", project.disagreements
    yield "Project.export", project.export
    yield "Project.labelled_data", project.labelled_data
    yield "Project.label_mistakes", project.label_mistakes
    yield "Project.set_goal", lambda: project.set_goal(accuracy=0.95)
    yield "Project.select, with a goal", lambda: project.select("5min")
    yield "Project.describe_class", lambda: project.describe_class("class 0", "the first")
    yield "Project.rename_class", lambda: project.rename_class("class 0", "renamed")
    yield "Project.merge_classes", lambda: project.merge_classes("class 1", "renamed")
    yield "Project.delete_class", lambda: project.delete_class("renamed")
    yield "Project.remove, a batch", lambda: project.remove(ids)


def page_steps(client: Client) -> Iterator[Step]:
    def post(path: str, **body: Any) -> Callable:
        return lambda: client.call(path, body or None)

    ids: list[str] = []
    yield "open", post("project")
    yield "first items, from a cold start", lambda: ids.extend(client.cards(16))
    yield "save one label", lambda: client.label(ids[:1])
    client.label(ids[1:])
    yield "retrain and fill a grid", lambda: ids.extend(client.cards(24, 24, 24))
    yield "save a grid", lambda: client.label(ids[-24:])
    yield "start a hunt", lambda: client.cards(16, 8, 1, "class 1")
    yield "more like this, the first", lambda: client.similar(ids[0])
    yield "more like this", lambda: client.similar(ids[1])
    yield "review mistakes", lambda: client.review("doubtful")
    yield "review by label", lambda: client.review("labelled")
    yield "review by prediction", lambda: client.review("predicted", "class 0")
    yield "review another class", lambda: client.review("predicted", "class 1")
    yield "progress", post("progress")
    yield "download labels", post("download/labels.csv")
    yield "download predictions", post("download/predictions.csv")
    item = {"key": client.keys[ids[0]], "annotator": client.name}
    yield "an item's history", post("history", **item)
    yield "an item's sequence", post("sequence", **item)
    yield "set a goal", post("goal", accuracy=0.95)
    yield "progress, with a goal", post("progress")
    first, second = client.class_keys["class 0"], client.class_keys["class 1"]
    yield "describe a class", post("classes/describe", key=first, description="the first")
    yield "merge two classes", post("classes/merge", key=second, into=first)


def first_commands(case: Case) -> Iterator[tuple[str, list]]:
    shutil.rmtree(case.base, ignore_errors=True)
    yield 'python -c "import numpy"', []
    yield "--help", ["--help"]
    yield "add", ["add", case.base, case.pool]
    yield "add, unchanged", ["add", case.base, case.pool]
    yield "relocate", ["relocate", case.base, case.pool]
    sites = "".join(f"{row},site {row % 10}\n" for row in range(case.items))
    (case.folder / "sites.csv").write_text("id,site\n" + sites)
    yield "add, a column of metadata", ["add", case.base, case.folder / "sites.csv"]
    yield "select, the first", ["select", case.base, "--budget", "5min"]
    yield "release", ["release", case.base]
    yield "similar --within, the first", ["similar", case.base, "0", "--within", "20ms"]


def later_commands(case: Case) -> Iterator[tuple[str, list]]:
    project = case.copy_of_base()
    yield "import, all labels", ["import", project, case.sheet(range(case.labels), "all.csv")]
    (case.folder / "batch.csv").unlink(missing_ok=True)
    yield "select", ["select", project, "--budget", "5min", "-o", case.folder / "batch.csv"]
    with (case.folder / "batch.csv").open(encoding="utf-8-sig") as file:
        ids = [row["id"] for row in csv.DictReader(file)]
    yield "import, a batch", ["import", project, case.sheet(ids, "some.csv")]
    yield "select, again", ["select", project, "--budget", "5min"]
    yield "select --where", ["select", project, "--budget", "5min", "--where", "site=site 1"]
    yield "select --find", ["select", project, "--budget", "5min", "--find", "class 0"]
    yield "select --annotators 3", ["select", project, "--budget", "5min", "--annotators", "3"]
    yield "status", ["status", project]
    yield "classes", ["classes", project]
    yield "export", ["export", project]
    yield "predict, the first", ["predict", project]
    yield "predict", ["predict", project]
    yield "mistakes", ["mistakes", project]
    yield "save-classifier", ["save-classifier", project, "--out", case.folder / "model"]
    np.save(case.folder / "new.npy", np.load(case.pool, mmap_mode="r")[:1000])
    yield "classify, 1,000 rows", ["classify", case.folder / "model", case.folder / "new.npy"]
    yield "similar", ["similar", project, "0"]
    yield "similar --within", ["similar", project, "0", "--within", "20ms"]
    yield "similar --learned", ["similar", project, "0", "--learned"]
    yield "goal", ["goal", project, "--accuracy", "95%"]
    yield "select, with a goal", ["select", project, "--budget", "5min"]
    yield "status, with a goal", ["status", project]
    yield "goal --clear", ["goal", project, "--clear"]
    yield "release", ["release", project]


def other_commands(case: Case) -> Iterator[tuple[str, list]]:
    """Those whose input is not the pool."""
    from PIL import Image

    folder, rng = case.folder / "other", np.random.default_rng(0)
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "photos").mkdir(parents=True)
    for number in range(24):
        time_taken = Image.Exif()
        time_taken.get_ifd(0x8769)[36867] = f"2024:05:01 {number // 3:02}:00:0{number % 3}"
        picture = Image.fromarray(rng.integers(0, 256, (6, 8, 3), dtype=np.uint8))
        picture.resize((640, 480)).save(folder / f"photos/{number}.jpg", exif=time_taken)
    project = folder / "project"
    report = ["--seeds", "1", "--out", folder / "report.html"]
    yield "demo", ["demo", "--out", folder / "demo"]
    X = np.load(case.pool)[:1000]
    np.savez(folder / "set.npz", X=X, y=np.arange(1000) % 5)
    yield (
        "simulate, 1,000 rows",
        ["simulate", folder / "set.npz", "--budget", "25items", "--rounds", "4", *report],
    )
    yield "add, 24 photos", ["add", project, folder / "photos", "--sequence-gap", "60s"]
    yield "classes, two names", ["classes", project, "otter", "mink"]
    yield "predict --by sequence, from names", ["predict", project, "--by", "sequence"]
    yield "similar, by words", ["similar", project, "an otter on a rock"]
    yield "remove --erase", ["remove", project, "0.jpg", "--erase"]


def peak_mib(status: str) -> int:
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def time_steps(steps: Iterator[Step], process: int | str = "self") -> Iterator[tuple]:
    for name, call in steps:
        Path(f"/proc/{process}/clear_refs").write_text("5")  # Starts the peak afresh.
        began = time.perf_counter()
        call()
        seconds = time.perf_counter() - began
        yield name, seconds, peak_mib(Path(f"/proc/{process}/status").read_text())


def time_calls(steps: Callable[[Case], Iterator[Step]], case: Case) -> list[tuple]:
    return list(time_steps(steps(case)))


def time_page(case: Case) -> Iterator[tuple]:
    with served(case.folder) as (server, link, _):
        for name, *figures in time_steps(page_steps(Client(link, "Ana", case.classes)), server.pid):
            yield f"page: {name}", *figures


def in_new_process(steps: Callable[[Case], Iterator[Step]], case: Case) -> list[tuple]:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        return process.submit(time_calls, steps, case).result()


def time_commands(commands: Iterator[tuple[str, list]]) -> Iterator[tuple]:
    report = "import atexit, sys; atexit.register(lambda: sys.stderr.write(open(STATUS).read()))"
    report = report.replace("STATUS", repr("/proc/self/status"))
    for name, arguments in commands:
        code = "from farsighted.cli import main; main()" if arguments else "import numpy"
        command = [sys.executable, "-c", f"{report}; {code}", *arguments]
        began = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - began
        if done.returncode:
            sys.exit(f"{name} failed: {done.stderr}")
        yield f"farsighted {name}" if arguments else name, seconds, peak_mib(done.stderr)


def measure(folder: Path, items: int) -> Iterator[tuple[Case, tuple]]:
    case = Case(folder, items)
    make_pool(case)
    yield from ((case, result) for result in time_commands(first_commands(case)))
    if items == SMALLEST:
        yield from ((case, result) for result in time_commands(other_commands(case)))
    for steps in (index_steps, set_up_steps):
        yield from ((case, result) for result in in_new_process(steps, case))
    for classes, labels in ((2, 100), (200, 20_000)):
        if labels < items:
            case = Case(folder, items, classes, labels)
            yield from ((case, result) for result in time_commands(later_commands(case)))
            yield from ((case, result) for result in time_page(case))
            for steps in (project_steps, learner_steps):
                yield from ((case, result) for result in in_new_process(steps, case))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--items", type=int, nargs="+", default=[SMALLEST, 100_000, 1_000_000])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(Path(farsighted.__file__).parent, quiet=1)  # As pip does on install.
    with (options.folder / "breadth.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["items", "classes", "labels", "step", "seconds", "peak_mib"])
        for items in options.items:
            for case, (name, seconds, memory) in measure(options.folder, items):
                table.writerow([*case[1:], name, f"{seconds:.4f}", memory])
                print(*case[1:], name, f"{seconds:.3f} s", f"{memory} MiB", sep="\t", flush=True)


if __name__ == "__main__":
    main()
