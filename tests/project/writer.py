"""Kills writers at random moments. Run by test_durability, as: writer.py FOLDER KILLS

Each writer is forked from this process, which has imported everything but started no thread, so
the kills land in the work and not in start-up. A writer reports each finished step on a pipe.
"""

import itertools
import json
import os
import random
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from farsighted import Project
from farsighted.project import Answer
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store

ROWS = 40


def vectors(name):
    return np.random.default_rng(list(name.encode())).normal(size=(ROWS, 4)).astype(np.float32)


def add(project, name):
    np.save(project.path.parent / f"{name}.npy", vectors(name))
    project.add(project.path.parent / f"{name}.npy")


def import_file(project, name):
    file = project.path.parent / "labels.csv"
    file.write_text("id,label,annotator\n" + "".join(f"{row},a,{name}\n" for row in range(10)))
    project.import_labels(file)


def label(project, name):
    project.record([Answer("20", ("a",), name)])


def work_until_killed(folder, job, number, delay):
    """Return the names of the steps that the writer finished."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            project = Project(folder)
            for step in itertools.count():
                job(project, f"{number}-{step}")
                os.write(writing, f"{number}-{step}\n".encode())
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        first = pipe.readline()
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "the writer failed by itself"
        return (first + pipe.read()).split()


def check(folder, finished):
    with Project(folder) as project:
        assert set(finished[label]) <= {answer.annotator for answer in project.history("20")}
        first, last = ({answer.annotator for answer in project.history(id)} for id in "09")
        assert set(finished[import_file]) <= first == last
        assert project.status()["items"] % ROWS == 0
    with closing(Store(folder)) as store:
        snapshot = Snapshot(store)
        for name in finished[add][-3:]:
            [row] = snapshot.rows_of([store.find([f"{name}/7"])[0].key])
            np.testing.assert_array_equal(snapshot.X[row], vectors(name)[7])
    with closing(sqlite3.connect(folder / "farsighted.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def main(root, kills):
    rng, total = random.Random(0), 0
    for number in range(kills):
        if number % 20 == 0:
            folder, finished = root / f"project{number}", {add: [], import_file: [], label: []}
            with Project(folder) as project:
                add(project, "first")
        job = rng.choice(list(finished))
        names = work_until_killed(folder, job, number, rng.uniform(0, 0.02))
        finished[job] += names
        total += len(names)
        check(folder, finished)
    print(json.dumps({"kills": kills, "acknowledged": total}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
