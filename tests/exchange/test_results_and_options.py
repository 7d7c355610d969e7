import csv
import io
import json
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import typer
from typer.testing import CliRunner

from farsighted.cli.options import with_options
from farsighted.cli.output import show, spell_out_unprintable
from farsighted.exchange import ItemReading, option, read_labels
from farsighted.project import Table

ROWS = [
    {"id": "a", "label": ("x", "y"), "confidence": 0.9731, "votes": 2, "site": "=1+1"},
    {"id": "b", "label": (), "confidence": 1.0, "votes": 0, "site": None},
]


@pytest.fixture
def table():
    columns = {
        "id": np.array(["a", "b"]),
        "label": pa.DictionaryArray.from_arrays([1, 0], pa.array([[], ["x", "y"]])),
        "confidence": np.array([0.9731, 1]),
        "votes": pa.chunked_array([[2], [0]]),
        "site": pa.array(["=1+1", None]).dictionary_encode(),
    }
    return Table(columns, list, lambda path: None)


def test_arrays_come_out_as_plain_values(table):
    assert list(table) == ROWS
    assert [type(table[name][0]) for name in table.columns] == [str, tuple, float, int, str]


def test_results_become_frames_and_can_be_imported(table):
    rows = [row | {"label": list(row["label"])} for row in ROWS]
    assert pa.table(table).to_pylist() == pl.DataFrame(table).to_dicts() == rows
    assert pd.DataFrame(table.columns).iloc[0].to_dict() == ROWS[0]
    assert [row.labels for row in read_labels(table, multilabel=True)] == [("x", "y"), ()]


def test_arrays_are_written_like_lists(table):
    sheet, lines = io.BytesIO(), io.BytesIO()
    table.write(sheet)
    table.write(lines, "jsonl")
    assert list(csv.reader(sheet.getvalue().decode().splitlines())) == [
        list(ROWS[0]),
        ["a", "x|y", "0.9731", "2", "'=1+1"],
        ["b", "[]", "1.0", "0", ""],
    ]
    assert lines.getvalue().decode().splitlines() == list(map(json.dumps, ROWS))


def test_a_new_field_is_a_keyword_and_an_option():
    @dataclass(frozen=True)
    class More(ItemReading):
        site_column: str | None = option("NAME", "Its column of sites.")

    app, calls = typer.Typer(), []

    @app.command()
    @with_options(More)
    def add(source: str, **reading):
        calls.append((source, More.of(reading).given()))

    arguments = ["a.csv", "--site-column", "s", "--text-column", "t", "--text-column", "u"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert calls == [("a.csv", {"site_column": "s", "text_column": ["t", "u"]})]
    assert "Its column of sites." in CliRunner().invoke(app, ["--help"]).output


def test_a_windows_console_spells_out_what_it_lacks(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\n")
    monkeypatch.setattr(sys, "stdout", console)
    spell_out_unprintable()
    show("café 獭")
    assert console.buffer.getvalue() == b"caf\xe9 \\u736d\n"
