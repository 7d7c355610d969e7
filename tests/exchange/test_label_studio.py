import csv
import io
import json
import ntpath
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest

from farsighted.errors import InputError
from farsighted.exchange import ExportItem, label_studio_config, label_studio_tasks, read_labels
from farsighted.project.batches import label_studio as batch_tasks


def annotation(number, person, choices, control="label", **more):
    result = [{"from_name": control, "type": "choices", "value": {"choices": choices}}]
    return {
        "id": number,
        "completed_by": person,
        "result": result if choices else [],
        "lead_time": 1.5 * number,
        "updated_at": f"1970-01-01T00:00:0{number}.000000Z",
        "was_cancelled": False,
    } | more


def test_tasks_point_at_local_files_and_carry_the_id(tmp_path):
    entry = ExportItem("=a #1&\udce9.jpg", path=str(tmp_path / "photos" / "=a #1&\udce9.jpg"))
    first, second = label_studio_tasks([entry, entry], ["cat", None], "image", tmp_path)
    url = urlsplit(first["data"]["image"])
    assert url.path == "/data/local-files/"
    assert parse_qs(url.query, errors="surrogateescape") == {"d": ["photos/" + entry.id]}
    assert first["predictions"][0]["result"][0]["value"] == {"choices": ["cat"]}
    assert "predictions" not in second
    with pytest.raises(InputError, match="outside the document root"):
        label_studio_tasks([entry], None, "image", tmp_path / "elsewhere")


@pytest.mark.parametrize("kind", ["image", "video", "text"])
def test_the_configuration_fits_the_tasks_and_escapes_names(kind):
    classes = ['<b a="1">', "R&D's"]
    item, *_, choices = ElementTree.fromstring(label_studio_config(classes, kind, multilabel=True))
    (task,) = label_studio_tasks([ExportItem("a", path="/a", text="hello")], [classes], kind, "/")
    (result,) = task["predictions"][0]["result"]
    assert item.get("value").removeprefix("$") in task["data"]
    assert (result["from_name"], result["to_name"]) == (choices.get("name"), item.get("name"))
    assert [choice.get("value") for choice in choices] == classes
    assert choices.get("choice") == "multiple"


def test_a_segment_tells_its_limits():
    entry = ExportItem("a.mp4#t=60,72.5", path="/a.mp4", start=60, end=72.5)
    (task,) = label_studio_tasks([entry], None, "video", "/")
    assert task["data"]["segment"] == "Label only the part from 1:00.0 to 1:12.5."
    assert "$segment" in label_studio_config(["run"], "video", multilabel=False)


def test_the_json_export_gives_times_skips_and_annotators_but_never_predictions(file):
    entries = [ExportItem(name, text="hello") for name in ("a\udce9", "b", "c")]
    tasks = label_studio_tasks(entries, ["guess"] * 3, "text", None)
    tasks[0]["annotations"] = [
        annotation(3, {"email": "a@b.org"}, ["cat"]),
        annotation(1, 7, ["dog"]),
    ]
    tasks[1]["annotations"] = [annotation(2, 7, ["dog"], was_cancelled=True, lead_time=None)]
    tasks[2]["annotations"] = []
    assert [row[:7] for row in read_labels(file(tasks))] == [
        ("task 1", "a\udce9", ("dog",), 1.5, "7", False, 1),
        ("task 2", "b", (), None, "7", True, 2),
        ("task 1", "a\udce9", ("cat",), 4.5, "a@b.org", False, 3),
    ]


@pytest.mark.parametrize("export", ["JSON-MIN", "CSV"])
def test_flat_exports_never_take_the_task_number_for_the_id(file, export):
    cells = ["a, b", {"choices": ["x", "y"]}, None, None]
    rows = [
        {
            "id": 90 + at,
            "image": f"{at}.jpg",
            "animal": cell,
            "annotation_id": at + 1,
            "lead_time": 2,
        }
        for at, cell in enumerate(cells)
    ]
    rows[3] |= {"annotation_id": None, "lead_time": None}  # A task that nobody reached.
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows([rows[0], rows[1] | {"animal": json.dumps(cells[1])}, *rows[2:]])
    path = file(text.getvalue() if export == "CSV" else rows)
    assert [(row.id, row.labels) for row in read_labels(path, multilabel=True)] == [
        ("0.jpg", ("a, b",)),
        ("1.jpg", ("x", "y")),
        ("2.jpg", ()),
    ]
    with pytest.raises(InputError, match="several labels"):
        read_labels(path)


def test_two_questions_need_a_choice_and_a_task_field_is_not_an_answer(file):
    both = annotation(1, 1, ["cat"], "animal")
    both["result"] += annotation(1, 1, ["blurred"], "quality")["result"]
    path = file([{"data": {"ID": "x", "label": "old"}, "annotations": [both]}])
    with pytest.raises(InputError, match="which of 'animal', 'quality'"):
        read_labels(path)
    assert read_labels(path, label_column="animal", id_column="ID")[0][1:3] == ("x", ("cat",))


def test_boxes_are_not_taken_for_none_of_the_labels(file):
    boxes = annotation(1, 1, [], result=[{"type": "rectanglelabels"}])
    with pytest.raises(InputError, match="no choices"):
        read_labels(file([{"data": {"image": "a"}, "annotations": [boxes]}]), multilabel=True)


def test_the_key_goes_out_and_comes_back(file):
    (task,) = label_studio_tasks([ExportItem("a", text="hi", key="k12ab3f_7")], None, "text", None)
    flat = task["data"] | {"id": 90, "annotation_id": 1, "lead_time": 2, "animal": "cat"}
    for export in (task | {"annotations": [annotation(1, 1, ["cat"])]}, flat):
        (row,) = read_labels(file([export]))
        assert (row.id, row.labels, row.key, row.in_batch) == ("a", ("cat",), "k12ab3f_7", True)


def test_a_given_name_tells_apart_the_users_of_separate_installations(file):
    def annotators(people, **options):
        annotations = [annotation(at, who, ["cat"]) for at, who in enumerate(people, 1)]
        path = file([{"data": {"image": "a"}, "annotations": annotations}])
        return [row.annotator for row in read_labels(path, **options)]

    assert annotators([1, 1], annotator="ana") == ["ana", "ana"]
    assert annotators([1, 2], annotator="lab") == ["lab/1", "lab/2"]
    assert annotators([1, 2]) == ["1", "2"]


def test_a_taxonomy_is_a_class_and_a_choice_about_a_box_is_not(file):
    result = [
        {"from_name": "kind", "value": {"taxonomy": [["Animal", "Otter"]]}},
        {"from_name": "pose", "value": {"x": 1, "y": 2, "choices": ["sitting"]}},
    ]
    path = file([{"data": {"image": "a"}, "annotations": [annotation(1, 1, [], result=result)]}])
    assert read_labels(path)[0].labels == ("Animal / Otter",)


def test_sources_on_two_windows_drives(monkeypatch):
    monkeypatch.setattr(batch_tasks, "os", SimpleNamespace(path=ntpath))
    sources = [r"C:\media\old", r"D:\media\trap"]
    assert batch_tasks.common_folder(sources, [r"d:\media\trap\a.jpg"]) == r"D:\media"
    with pytest.raises(InputError, match="one drive"):
        batch_tasks.common_folder(sources, [r"C:\media\old\a.jpg", r"D:\media\trap\a.jpg"])
