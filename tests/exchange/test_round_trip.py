import csv
import io
import json
import re

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from farsighted.errors import InputError
from farsighted.exchange import label_check, read_items, read_labels, table_writing, write_table

FORMATS = ["csv", "jsonl", "parquet"]
AWKWARD = [
    *"'=+-@\t\r\n\0 ,;|\"[]{}\\%1.",
    "%u",
    "DCE9",
    "0025",
    "\udce9",
    "\ufeff",
    "\x85",
    "\xa0",
]
AWKWARD += ["id", "label", "NA", "null", "007", "1e5", "TRUE", "e\u0301"]
names = st.lists(st.sampled_from(AWKWARD) | st.text(min_size=1), min_size=1, max_size=4).map(
    "".join
)
label_sets = st.lists(names, max_size=3, unique=True).map(tuple)
seconds = st.none() | st.floats(1e-6, 1e9)
quick = settings(
    derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("multilabel", [False, True])
@quick
@given(data=st.data())
def test_any_id_and_label_survive(tmp_path, format, multilabel, data):
    answers = st.none() | (label_sets if multilabel else names)
    rows = data.draw(st.lists(st.tuples(names, answers, seconds, st.none() | names), min_size=1))
    columns = dict(
        zip(["id", "label", "seconds", "annotator"], zip(*rows, strict=True), strict=True)
    )
    columns["check"] = [
        label_check([label] if type(label) is str else []) for label in columns["label"]
    ]
    write_table(columns, tmp_path / "table", format)
    read = read_labels(tmp_path / "table", multilabel=multilabel)
    assert [(row.id, row.labels, row.seconds, row.annotator) for row in read] == [
        (item, label if multilabel else (label,), *rest)
        for item, label, *rest in rows
        if label is not None
    ]


@quick
@given(st.lists(names, min_size=1))
@example(["=1+1", "-1", "+1+1", "@SUM(A1)", " =1", "a\n=1"])
def test_no_csv_cell_can_run_as_a_formula(texts):
    output = io.BytesIO()
    write_table({"id": texts, "label": [(text,) for text in texts]}, output, "csv")
    rows = list(csv.reader(io.StringIO(output.getvalue().decode(), newline="")))
    assert len(rows) == len(texts) + 1
    for cell in (cell for row in rows for cell in row):
        assert cell[0] not in "=+-@\t\r\0" or re.fullmatch(r"[+-][\d.]+", cell)


def test_other_programs_read_plain_values(tmp_path):
    columns = {
        "id": ["a", "=b"],
        "label": [frozenset({"y", "x"}), ()],
        "distance": np.array([-0.5, np.nan], np.float32),
        "audit": [True, None],
    }
    for format in FORMATS:
        write_table(columns, tmp_path / format, format)
    expected = [
        {"id": "a", "label": ["x", "y"], "distance": -0.5, "audit": True},
        {"id": "=b", "label": [], "distance": None, "audit": None},
    ]
    assert pq.read_table(tmp_path / "parquet").to_pylist() == expected
    assert list(map(json.loads, (tmp_path / "jsonl").read_text().splitlines())) == expected
    assert (tmp_path / "csv").read_text(
        "utf-8"
    ) == "\ufeffid,label,distance,audit\na,x|y,-0.5,true\n'=b,[],,\n"


@pytest.mark.parametrize("format", FORMATS)
def test_rows_are_written_in_chunks_without_seams(tmp_path, monkeypatch, format):
    monkeypatch.setattr(table_writing, "_CHUNK_CELLS", 6)
    texts = [f"text {number}" for number in range(10)]
    write_table({"id": range(10), "text": texts}, tmp_path / "table", format)
    table = read_items(tmp_path / "table")
    assert (table.ids, table.texts) == (list("0123456789"), texts)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_table_without_rows_keeps_its_header(tmp_path, format):
    write_table({"id": [], "label": []}, tmp_path / "table", format)
    assert read_labels(tmp_path / "table") == []


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "labels.csv").write_text("old")
    with pytest.raises(ValueError, match="shorter"):
        write_table({"id": ["a", "b"], "label": ["x"]}, tmp_path / "labels.csv", "csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with pytest.raises(InputError, match="cannot write"):
        write_table({"id": ["a"]}, tmp_path / "missing" / "labels.csv", "csv")
