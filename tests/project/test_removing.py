import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from farsighted import media
from farsighted.cli import app
from farsighted.errors import InputError
from farsighted.project import Answer
from farsighted.project.ingest import removing

pytestmark = pytest.mark.usefixtures("model")


def everything_in(project):
    return b"".join(file.read_bytes() for file in project.path.rglob("*") if file.is_file())


def test_removed_items_leave_selection_training_and_exports(project, truth):
    project.record(Answer(str(id), (truth(id),)) for id in range(9))
    [held] = project.select("1items")
    gone = {"0", "1", "299", held.id}
    assert project.remove(gone) == len(gone)
    assert project.remove(["0"]) == 0
    status = project.status()
    assert (status["items"], status["labelled"]) == (300 - len(gone), 7)
    assert (status["missing"], status["reserved"]) == (0, 0)
    project.record([Answer(held.key, ("ant",))])
    for ids in (
        project.labels(),
        project.labelled_data().ids,
        project.export()["id"],
        project.predict()["id"],
        project.similar("2", 300)["id"],
        [pick.id for pick in project.select("400items")],
    ):
        assert ids and not gone & set(ids)
    with pytest.raises(InputError, match="was removed"):
        project.items(["0"])


@pytest.mark.parametrize("erase", [False, True])
def test_rows_stay_out_however_their_source_returns(project, vectors, erase):
    X = np.load(vectors)
    project.remove(["1"], erase=erase)
    assert project.add(vectors).left_out == 1
    np.save(vectors, X[1:])
    assert project.add(vectors).left_out == 1
    assert project.add(shutil.copy(vectors, vectors.with_name("renamed.npy"))).left_out == 1
    assert project.add(X[:2].astype(np.float64)).left_out == 1
    assert X[1].tobytes() not in everything_in(project) or not erase


@pytest.mark.parametrize("erase", [False, True])
def test_files_stay_out_when_renamed_tagged_or_moved(blank, photos, tmp_path, draw, erase):
    (photos / "ant/broken.png").write_bytes(b"no picture")
    blank.add(photos)
    assert blank.remove(where="folder=ant", erase=erase) == 5
    (photos / "ant/0.png").rename(photos / "renamed.png")
    Image.open(photos / "ant/3.png").save(photos / "ant/3.png", dpi=(300, 300))
    draw(photos / "ant/6.png", 99)
    report = blank.add(shutil.move(photos, tmp_path / "moved"))
    assert (report.added, report.left_out, report.skipped) == (1, 4, [])
    assert blank.items(["ant/6.png"])[0].media and blank.status()["items"] == 9


def test_erasing_leaves_nothing_of_a_text(blank, sheet, model):
    def write(id, text):
        others = [[f"id{n}", f"other text {n}", "anyone"] for n in range(40)]
        return sheet([["id", "text", "who"], *others, [id, text, "SECRETNAME"]])

    secrets = ["SECRETDRAFT of it", "SECRETTEXT " * 2000]
    for text in secrets:
        blank.add(write("SECRETID", text), model=["pixels", "other", "words"])
    blank.record([Answer("id0", ("x",)), Answer("id1", ("y",))])
    blank.select("100items")
    blank.record([Answer("SECRETID", ("x",))])
    blank.predict(), blank.similar("id0")
    traces = [b"SECRET"] + [
        model.vector(media.Media("text", text=text), name).tobytes()[:32]
        for text in secrets
        for name in ("pixels", "other")
    ]
    traces += [media.count_words([text]).indices.astype("<i4").tobytes() for text in secrets]
    assert all(trace in everything_in(blank) for trace in traces)
    result = CliRunner().invoke(app, ["remove", str(blank.path), "SECRETID", "--erase"])
    assert result.exit_code == 0
    blank.add(write("SECRETID", secrets[1] + "\r\n"))
    assert len(blank.predict()["id"]) == 40
    assert not any(trace in everything_in(blank) for trace in traces)


def test_erasing_leaves_nothing_of_a_file(blank, photos, draw):
    draw(photos / "SECRETFOLDER/SECRETOLD.png", 99)
    blank.add(photos, sequence_gap=60)
    blank.select("100items")
    file = (photos / "SECRETFOLDER/SECRETOLD.png").rename(photos / "SECRETFOLDER/SECRETNEW.png")
    fingerprint = media.fingerprint(media.Media("image", str(file)))
    blank.add(photos)
    file.write_bytes(b"")
    blank.add(photos)
    blank.remove(["SECRETFOLDER/SECRETNEW.png"])
    assert fingerprint in everything_in(blank)
    blank.remove(where={"folder": "SECRETFOLDER"}, erase=True)
    assert b"SECRET" not in everything_in(blank) and fingerprint not in everything_in(blank)


def test_an_interrupted_erasure_is_finished_by_the_next_command(blank, monkeypatch):
    blank.add(["kept", "SECRET " * 5000])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(removing, "tidy", lambda *_, **__: 1 / 0)
        blank.remove(["1"], erase=True)
    blank.add()
    assert b"SECRET" not in everything_in(blank)


def test_nothing_is_removed_unless_all_is_clear(project):
    for arguments in ({}, {"ids": ["0", "nobody"]}, {"where": "site=river"}, {"where": []}):
        with pytest.raises(InputError):
            project.remove(**arguments)
    assert project.status()["items"] == 300
