import csv
import json
import sys
import types

import numpy as np
import pytest
from PIL import Image

from farsighted import Project
from farsighted.cli import demo_project as demo
from farsighted.cli import main
from farsighted.project import Answer

rng = np.random.default_rng(0)
y = np.arange(60) % 3
X = rng.normal(size=(60, 8)) + 4 * np.eye(8)[y]
COSTS = rng.uniform(1, 4, 60).round(1)
QUICK = ["--strategy", "random,bbal", "--seeds", "1", "--rounds", "3", "--jobs", "1"]
QUICK += ["--goal", "none"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(list(arguments))
        return exit.value.code, *capsys.readouterr()

    return run


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def write_table(folder, labelled=True):
    (folder / "pictures").mkdir()
    with (folder / "items.jsonl").open("w") as table:
        for row in range(60):
            Image.new("L", (8, 8), 80 * int(y[row])).save(folder / f"pictures/{row}.png")
            item = {"path": f"pictures/{row}.png", "vector": X[row].tolist(), "cost": COSTS[row]}
            print(json.dumps(item | ({"label": "abc"[y[row]]} if labelled else {})), file=table)


def test_arrays_with_their_own_split_and_class_names(run, tmp_path):
    np.savez("d.npz", X=X, y=y, cost=COSTS, classes=[*"abc"], in_pool=np.arange(60) < 42)
    options = ["--budget", "10s", "--positive", "b", "--kernel", "linear", "--start", "2"]
    status, out, _ = run("simulate", "d.npz", *QUICK, *options, "--out", "results")
    assert status == 0
    assert [row["strategy"] for row in csv.DictReader(out.splitlines())] == ["random", "bbal"]
    last = rows_of(tmp_path / "results/simulation-runs.csv")[-1]
    assert 25 < float(last["cost"]) <= 30
    assert float(last["ap"]) > 0.9
    assert "42 items to choose from" in (tmp_path / "results/simulation.html").read_text("utf-8")


def test_views_and_the_cost_to_finish(run):
    np.savez("d.npz", X_good=X, X_noise=rng.normal(size=(60, 4)), y=y)
    out = run("simulate", "d.npz", *QUICK, "--strategy", "farsighted", "--goal", "70%")[1]
    ours = list(csv.DictReader(out.splitlines()))[-1]
    assert float(ours["accuracy"]) > 0.8
    assert 0 < float(ours["cost_to_finish"]) < 45


def test_a_matrix_of_labels_is_multi_label(run, tmp_path):
    np.savez("d.npz", X=X, y=X[:, :3] > 1)
    assert run("simulate", "d.npz", *QUICK, "--budget", "4items")[0] == 0
    last = rows_of(tmp_path / "simulation-runs.csv")[-1]
    assert (last["labelled"], "ap" in last) == ("12", True)


def test_a_table_of_pictures_gives_thumbnails(run, tmp_path):
    write_table(tmp_path)
    assert run("simulate", "items.jsonl", *QUICK)[0] == 0
    first = sum(int(row["labelled"]) for row in rows_of(tmp_path / "simulation-runs.csv")[::3])
    assert (tmp_path / "simulation.html").read_text("utf-8").count("data:image/jpeg") == first


def test_a_project_gives_its_labelled_items(run, tmp_path):
    write_table(tmp_path, labelled=False)
    with Project("project") as project:
        project.add("items.jsonl")
        assert "has no labels" in run("simulate", "project")[2]
        project.record(Answer(f"pictures/{row}.png", (str(y[row]),)) for row in range(24))
    assert run("simulate", "project", *QUICK)[0] == 0
    assert "18 items to choose from" in (tmp_path / "simulation.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"X": X}, [], "must hold X"),
        ({"X": X, "y": y[:9]}, [], "9 labels"),
        ({"X": X, "y": np.where(y, y, np.nan)}, [], "row 0 is missing"),
        ({"X": X, "y": y.astype(object)}, [], "plain arrays"),
        ({"X": X, "y": y}, ["--budget", "5min"], "costs are in items"),
        ({"X": X, "y": y}, ["--kernel", "chi2"], "negative values"),
        ({"X": X, "y": y}, ["--strategy", "best"], "must be one of"),
    ],
)
def test_a_mistake_is_one_line(run, arrays, options, message):
    np.savez("d.npz", **arrays)
    status, out, error = run("simulate", "d.npz", *options)
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert message in error


def test_no_report_is_written_into_a_source(run, tmp_path):
    assert "sources are only read" in run("simulate", ".")[2]
    assert not list(tmp_path.iterdir())


def test_the_demo_beats_random_and_ends_with_a_report(run, tmp_path, monkeypatch):
    real = demo.simulate
    monkeypatch.setattr(demo, "ROUNDS", 2)
    monkeypatch.setattr(demo, "GOAL", 0.8)
    monkeypatch.setattr(demo, "simulate", lambda data, **_: real(data, rounds=2, seeds=1, jobs=1))
    status, out, _ = run("demo", "--out", "demo")
    (last,) = [line.split() for line in out.splitlines() if line.split()[:1] == ["1min"]][:1]
    assert status == 0
    assert float(last[2].rstrip("%")) > float(last[4].rstrip("%")) + 10
    assert "data:image/jpeg" in (tmp_path / "demo/report.html").read_text("utf-8")
    assert float(out.split("In truth ")[1].split("%")[0]) >= 80
    assert "not empty" in run("demo", "--out", "demo")[2]


def test_the_demo_project_can_be_served(run, monkeypatch):
    served = []
    web = types.SimpleNamespace(serve=lambda project: served.append(project.status()))
    monkeypatch.setitem(sys.modules, "farsighted.web", web)
    status, _, said = run("demo", "--label", "--out", "demo")
    assert (status, said.count("\n")) == (0, 1)
    assert (served[0]["items"], served[0]["labelled"], len(served[0]["classes"])) == (1797, 0, 10)
