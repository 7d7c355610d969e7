"""The commands as a user runs them, on the real image model."""

import csv
import io
import json
import os
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

from farsighted.cli import main

MODEL = ("--model", "facebook/dinov2-small")


@pytest.fixture
def run(capfd):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        captured = capfd.readouterr()
        assert exit.value.code == status, captured.err
        return captured

    return run


def rows(captured):
    return list(csv.DictReader(io.StringIO(captured.out)))


def picture(shape, seed):
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (128, 128), "white")
    pen, (x, y) = ImageDraw.Draw(image), rng.integers(5, 40, 2).tolist()
    if shape == "disc":
        pen.ellipse((x, y, x + 80, y + 80), fill="red")
    else:
        for offset in range(0, 128, 16):
            pen.line((offset + x % 16, 0, offset + y % 16, 128), fill="navy", width=6)
    return image


def save_clip(path, shape, seconds):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=5, width=128, height=128)
        for _ in range(5 * seconds):
            container.mux(stream.encode(av.VideoFrame.from_image(picture(shape, seconds))))
        container.mux(stream.encode())


def test_from_a_folder_to_predictions(run, tmp_path):
    source, project = tmp_path / "trap", tmp_path / "project"
    for shape in ("disc", "stripes"):
        (source / shape).mkdir(parents=True)
        for seed in range(6):
            picture(shape, seed).save(source / shape / f"{seed}.jpg")
    save_clip(source / "disc/short.mp4", "disc", 1)
    save_clip(source / "stripes/long.mp4", "stripes", 6)
    (source / "cut.jpg").write_bytes((source / "disc/0.jpg").read_bytes()[:300])
    (source / "README.txt").write_text("Camera 4")
    assert "Skipped cut.jpg" in run("add", project, source, *MODEL).err

    for _ in range(2):
        batch = rows(run("select", project, "--budget", "10s"))
        assert 0 < sum(float(row["cost"]) for row in batch) <= 10
        with (tmp_path / "batch.csv").open("w", newline="") as file:
            sheet = csv.DictWriter(file, batch[0])
            sheet.writeheader()
            sheet.writerows(row | {"label": row["id"].split("/")[0]} for row in batch)
        run("import", project, tmp_path / "batch.csv")

    predictions = rows(run("predict", project))
    assert len(predictions) == 14
    assert all(row["id"].startswith(row["label"]) for row in predictions)
    costs = {
        row["id"]: float(row["cost"]) for row in rows(run("select", project, "--budget", "1h"))
    }
    assert costs["stripes/long.mp4"] == pytest.approx(costs["disc/short.mp4"] + 5, abs=0.3)
    status = json.loads(run("status", project, "--json").out)
    assert (status["items"], status["skipped"]) == (14, 1)
    assert status["labelled"] == len(rows(run("export", project))) == 14 - len(costs)
    nearest = rows(run("similar", project, "disc/0.jpg", "-k", 3))
    assert [row["id"][:4] for row in nearest] == ["disc"] * 3

    run("predict", project, "--format", "folders", "--out", tmp_path / "sorted")
    assert len(list((tmp_path / "sorted/stripes").iterdir())) == 7
    run("release", project)
    run("select", project, "--budget", "1h", "--format", "label-studio", "-o", tmp_path / "ls.json")
    tasks = [task for file in tmp_path.glob("ls*.json") for task in json.loads(file.read_text())]
    assert {task["data"]["farsighted_id"] for task in tasks} == costs.keys()
    assert '"stripes"' in (tmp_path / "ls.config.xml").read_text()


def test_clips_of_a_long_video_carry_their_times(run, tmp_path):
    (tmp_path / "videos").mkdir()
    save_clip(tmp_path / "videos/day.mp4", "disc", 4)
    run("add", tmp_path / "project", tmp_path / "videos", "--clip", "2s", *MODEL)
    (tmp_path / "labels.csv").write_text('id,label\n"day.mp4#t=2,4",otter\n')
    run("import", tmp_path / "project", tmp_path / "labels.csv")
    [labelled] = rows(run("export", tmp_path / "project"))
    assert (float(labelled["start"]), float(labelled["end"])) == (2, 4)
    assert [float(row["start"]) for row in rows(run("predict", tmp_path / "project"))] == [0, 2]
    assert "Nothing new" in run("add", tmp_path / "project", tmp_path / "videos").err


@pytest.fixture
def small(run, tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).normal(size=(40, 5)))
    run("add", tmp_path / "project", tmp_path / "X.npy")
    return tmp_path / "project"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["select", "--budget", "soon"], "10min"),
        (["select", "--budget", "1s"], "cheapest"),
        (["select", "--budget", "1min", "--strategy", "best"], "herding"),
        (["select", "--budget", "1min", "--format", "xml"], "parquet"),
        (["select", "--budget", "1min", "--out", "no/such/place.csv"], "no folder"),
        (["select", "--budget", "1min", "--annotators", "0"], "between 1 and"),
        (["predict"], "nothing is labelled"),
        (["import", "absent.csv"], "absent.csv"),
        (["similar", "400"], "no item"),
        (["add", "absent"], "does not exist"),
    ],
)
def test_an_expected_failure_is_one_line_and_reserves_nothing(run, small, arguments, cause):
    captured = run(arguments[0], small, *arguments[1:], status=1)
    assert captured.out == ""
    assert cause in captured.err and captured.err.count("\n") == 1
    assert json.loads(run("status", small, "--json").out)["reserved"] == 0


def test_a_team_shares_one_batch(run, small):
    batch = rows(run("select", small, "--budget", "5items", "--annotators", 3))
    assert [row["annotator"] for row in batch] == list("111112222233333")
    assert len({row["id"] for row in batch}) == 15
    assert "Released 5" in run("release", small, "--annotator", 2).err


def test_help_and_status_import_nothing_heavy(small):
    heavy = {"numpy", "numba", "torch", "ray", "sklearn", "pyarrow", "fastapi"}
    for arguments in (["--help"], ["status", small]):
        command = [sys.executable, "-X", "importtime", "-m", "farsighted", *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert not heavy & {line.split("|")[-1].strip() for line in log.splitlines()}


def test_classes_are_made_described_merged_and_deleted(run, small, tmp_path):
    (tmp_path / "classes.csv").write_text("name,description\notter,sleek\nmink,\nstoat,\n")
    run("classes", small, "junk", "--from", tmp_path / "classes.csv", "--describe", "mink", "dark")
    (tmp_path / "labels.csv").write_text("id,label\n0,stoat\n1,junk\n2,otter\n3,vole\n")
    assert "New classes: 'vole'" in run("import", small, tmp_path / "labels.csv").err
    done = run("classes", small, "--merge", "stoat", "mink", "--delete", "junk")
    assert done.out.splitlines() == ["otter: sleek", "mink: dark", "vole"]
    assert "1 item now without a label" in done.err
    assert [row["label"] for row in rows(run("export", small))] == ["mink", "otter", "vole"]


def test_every_repeat_of_an_option_of_classes_counts(run, small):
    def classes(arguments):
        return run("classes", small, *arguments.split()).out.splitlines()

    assert classes("c d --describe a one --describe b two") == ["c", "d", "a: one", "b: two"]
    assert classes("--rename a x --rename b y --merge c x --merge d y") == ["x: one", "y: two"]
    assert classes("--delete x --delete y") == []


def test_rounds_in_a_spreadsheet_are_told_when_to_stop(run, small, tmp_path):
    run("classes", small, "odd", "even")
    assert "Proven     nothing yet" in run("goal", small, "--accuracy", "95%").out
    assert "Recall" not in run("status", small).out
    said = []
    for budget in ["5items", *["1h"] * 40]:
        selected = run("select", small, "--budget", budget)
        if not (batch := rows(selected)):
            break
        assert ("under budget" in selected.err) == (budget == "1h")
        labels = "".join(f"{row['id']},{['even', 'odd'][int(row['id']) % 2]}\n" for row in batch)
        (tmp_path / "labels.csv").write_text("id,label\n" + labels)
        said.append(run("import", small, tmp_path / "labels.csv").err)
    assert len(said) > 1 and all("The goal is not met yet" in each for each in said[:-1])
    assert "The goal is met, so you can stop: at least" in said[-1]


def test_the_list_of_commands_cuts_no_summary_short(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "..." not in run("--help").out.partition("Commands:")[2]


def test_a_saved_classifier_gives_the_projects_predictions(run, small, tmp_path):
    (tmp_path / "labels.csv").write_text("id,label\n0,a\n1,b\n2,a\n3,b\n")
    run("import", small, tmp_path / "labels.csv")
    run("save-classifier", small, "--out", tmp_path / "model")
    own = rows(run("predict", small))
    saved = rows(run("classify", tmp_path / "model", tmp_path / "X.npy", "--probabilities"))
    assert [row["label"] for row in saved[4:]] == [row["label"] for row in own[4:]]
    assert all(row["confidence"] == row[f"p_{row['label']}"] for row in saved)


def test_a_console_that_cannot_show_a_class_name_gets_its_escapes(run, small):
    run("classes", small, "水獭")
    for command in ("classes", "status"):
        done = subprocess.run(
            [sys.executable, "-m", "farsighted", command, small],
            capture_output=True,
            check=True,
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        )
        assert rb"\u6c34" in done.stdout
