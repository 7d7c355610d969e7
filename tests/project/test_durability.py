import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from farsighted import Project
from farsighted.errors import ProjectError
from farsighted.project import Answer

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


@posix
def test_every_acknowledged_label_survives_200_kills(tmp_path):
    command = [sys.executable, Path(__file__).with_name("writer.py"), tmp_path, "200"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["acknowledged"] >= 200


def test_two_writers_at_once_lose_nothing(project):
    script = (
        "import sys; from farsighted.project import Answer, Project\n"
        "project = Project(sys.argv[1]); input()\n"
        "for row in range(150): project.record([Answer(str(row), (f'c{row % 7}',), sys.argv[2])])"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", script, project.path, name], stdin=subprocess.PIPE)
        for name in ("ana", "ben")
    ]
    for writer in writers:
        writer.stdin.write(b"go\n")
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0]
    assert project.export()["votes"] == [2] * 150


@contextmanager
def disk_full_at(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@posix
def test_a_full_disk_refuses_labels_and_keeps_those_it_took(project):
    saved = 0
    room = (project.path / "farsighted.db").stat().st_size + 8192
    with pytest.raises(ProjectError, match="space"), disk_full_at(room):
        for row in range(300):
            saved += project.record([Answer(str(row), ("ant",), "a" * 200)])
    with Project(project.path) as reopened:
        assert len(reopened.labels()) == saved > 0
    assert project.record([Answer("299", ("ant",))]) == 1


@posix
def test_add_resumes_after_a_full_disk(project, tmp_path):
    project.record([Answer("0", ("ant",))])
    np.save(tmp_path / "more.npy", np.random.default_rng(0).normal(size=(5000, 16)))
    with pytest.raises((OSError, ProjectError)), disk_full_at(200_000):
        project.add(tmp_path / "more.npy")
    assert (project.status()["items"], len(project.labels())) == (300, 1)
    assert project.add(tmp_path / "more.npy").added == 5000
    assert len(project.predict()) == 5300


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) * 3 // 4] ^= 0x40
    file.write_bytes(content)


@pytest.mark.parametrize("harm", [flip_a_byte, lambda file: os.truncate(file, 100), Path.unlink])
@pytest.mark.parametrize("pattern", ["vectors-*", "cache/**/*.npy", "cache/**/*.json"])
def test_damaged_embeddings_and_caches_are_rebuilt(project, truth, harm, pattern):
    project.record(Answer(str(row), (truth(row),)) for row in range(9))
    expected = project.predict(), project.similar("0", within="1s")
    project.close()
    files = list(project.path.glob(pattern))
    assert files
    for file in files:
        harm(file)
    assert (project.predict(), project.similar("0", within="1s")) == expected


def test_only_damaged_photos_are_embedded_again(blank, photos, model):
    blank.add(photos)
    flip_a_byte(next(blank.path.glob("vectors-*")))
    assert len(blank.select("1h")) == 12
    assert len(model.seen) == 13


def test_labels_outlive_both_embeddings_and_source(project, vectors):
    project.record([Answer("0", ("ant",))])
    next(project.path.glob("vectors-*")).unlink()
    vectors.unlink()
    with pytest.raises(ValueError, match="no item is embedded"):
        project.predict()
    assert project.labels() == {"0": ("ant",)}


@posix
@pytest.mark.parametrize("room", [4096, 70_000])
def test_an_old_project_on_a_full_disk_is_read_and_left_as_it_was(tmp_path, room):
    shutil.copytree(Path(__file__).with_name("format-1-team"), tmp_path / "old")
    expected = json.loads((tmp_path / "old/as-released.json").read_text())["labels"]
    with disk_full_at(room), Project(tmp_path / "old/project") as project:
        assert {row["id"]: [row["label"]] for row in project.export()} == expected
        with pytest.raises(ProjectError, match=r"only for reading.*space"):
            project.record([Answer("8", ("ant",))])
    with Project(tmp_path / "old/project") as project:
        assert {id: list(labels) for id, labels in project.labels().items()} == expected
        assert project.record([Answer("8", ("ant",))]) == 1
