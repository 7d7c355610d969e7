import csv
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from farsighted import Project
from farsighted.errors import ProjectError
from farsighted.project import Answer


@pytest.fixture
def old(tmp_path):
    """A team's project, its source, a batch that is still out, and what release 0.1 said of it."""
    shutil.copytree(Path(__file__).with_name("format-1-team"), tmp_path / "old")
    return tmp_path / "old"


def assert_whole(old):
    released = json.loads((old / "as-released.json").read_text())
    with Project(old / "project") as project:
        assert {id: list(names) for id, names in project.labels().items()} == released["labels"]
        assert (
            json.loads(json.dumps([pick[:6] for pick in project.reserved()]))
            == released["reserved"]
        )
        for id, answers in released["answers"].items():
            logged = [one for one in project.history(id) if "format-1" not in (one.token or "")]
            assert [[one.annotator, one.action, list(one.labels)] for one in logged] == [
                [who.lower(), *rest] for who, *rest in answers
            ]
        assert project.status()["spent"] == released["spent"]
    assert query(old / "project", "SELECT count(predicted) FROM audits") == [(released["audits"],)]


def query(folder, sql):
    with closing(sqlite3.connect(folder / "farsighted.db")) as connection:
        return connection.execute(sql).fetchall()


def test_a_newer_project_is_refused_untouched(project, vectors):
    project.close()
    with closing(sqlite3.connect(project.path / "farsighted.db")) as connection:
        connection.execute("PRAGMA user_version = 3")
    before = {file: file.read_bytes() for file in project.path.iterdir()}
    for action in (project.status, lambda: project.add(vectors), lambda: project.select("1min")):
        with pytest.raises(ProjectError, match="upgrade"):
            action()
    assert {file: file.read_bytes() for file in project.path.iterdir()} == before


def test_a_format_1_project_opens_whole(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "old")
    with Project(tmp_path / "old") as project:
        assert project.classes == ["ant", "bee", "unused"]
        assert project.labels() == {"a0": ("ant",), "b0": ("bee",), "b1": ("bee",)}
        assert [(one.annotator, one.action, one.seconds) for one in project.history("b1")] == [
            ("ana", "label", 2.5),
            ("ben", "review", None),
        ]
        assert project.disagreements() == ["a1"]
        assert project.set_aside() == {"a2": "skip"}
        assert [pick.id for pick in project.reserved("ana")] == ["b2"]
        assert project.items(["b3"])[0].cost == 4
        assert project.predict(ids=["a3", "b3"])["label"] == ["ant", "bee"]
        assert project.record([Answer("a3", ("ant",))]) == 1


def test_a_teams_project_opens_whole_and_needs_no_source(old, truth):
    (old / "items.npy").unlink()
    assert_whole(old)
    with Project(old / "project") as project:
        assert sum(row["label"] == truth(row["id"]) for row in project.predict()) > 140
        assert project.status()["annotators"].keys() == {"", "ana", "ben"}


def test_an_upgraded_store_has_the_tables_of_a_new_one(old, project):
    assert_whole(old)
    tables = "SELECT name, sql FROM sqlite_master WHERE name != 'settings' ORDER BY name"
    assert query(old / "project", tables) == query(project.path, tables)
    assert query(old / "project", "PRAGMA foreign_key_check") == []


def test_a_batch_that_was_out_lands_on_its_items_after_the_rows_have_shifted(old, truth, sheet):
    with (old / "batch.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    filled = sheet([header, *([id, cost, truth(id), *rest] for id, cost, _, *rest in rows)])
    np.save(old / "items.npy", np.load(old / "items.npy")[1:])
    with Project(old / "project") as project:
        project.add(old / "items.npy")
        assert project.import_labels(filled).recorded == 10
        assert all(project.labels()[str(int(id) - 1)] == (truth(id),) for id, *_ in rows)
        assert project.reserved() == []


KILLER = """
import itertools, os, sys
from farsighted import Project
from farsighted.project.store.database import Database

statements, run = itertools.count(), Database.run

def run_or_die(self, sql, *parameters):
    if "DROP TABLE" in sql:
        run(self, "PRAGMA cache_size = 1")  # Spills changed pages into the file itself.
    if next(statements) == int(sys.argv[2]) or sys.argv[3] in sql:
        os._exit(9)
    return run(self, sql, *parameters)

Database.run = run_or_die
Project(sys.argv[1]).classes
"""


def test_an_upgrade_that_is_killed_leaves_format_1(old):
    for moment in (10, 30, 50, 70, -1):
        command = [sys.executable, "-c", KILLER, old / "project", str(moment), "user_version ="]
        assert subprocess.run(command).returncode == 9
        assert query(old / "project", "PRAGMA user_version") == [(1,)]
    assert_whole(old)


def test_a_read_only_project_can_be_exported(old, monkeypatch):
    connect, before = sqlite3.connect, (old / "project/farsighted.db").read_bytes()

    def read_only(file, **options):  # As SQLite opens such a file; permissions do not bind root.
        target = file if file == ":memory:" else f"{file.as_uri()}?mode=ro"
        return connect(target, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    with Project(old / "project") as project:
        assert len(project.export()) == project.status()["labelled"] == 82
        with pytest.raises(ProjectError, match=r"only for reading.*writable"):
            project.record([Answer("8", ("ant",))])
    assert (old / "project/farsighted.db").read_bytes() == before
