"""Which columns a table of items is read by, and as what."""

import datetime as dt
import decimal
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from farsighted.errors import InputError
from farsighted.exchange import ItemColumns, read_items, read_labels

PROSE = "the otter swims in the river"
PAPERS = (
    "record_id,pubmedID,title,abstract,authors,label_included\n"
    f"1,901,On otters,{PROSE},A Smith and B Jones,0\n2,902,On mink,,C Li and D Wu,1\n"
)


def test_papers_are_read_by_their_title_and_abstract(file):
    table = read_items(file(PAPERS))
    assert table.texts == [f"On otters\n\n{PROSE}", "On mink"]
    assert (table.ids, table.vectors, table.labels) == (["1", "2"], None, None)
    assert table.columns.describe() == (
        "Read 'record_id' as ids; 'title', 'abstract' as text; "
        "'pubmedID', 'authors', 'label_included' as metadata."
    )
    chosen = read_items(file(PAPERS), text_column=["abstract", "authors"])
    assert chosen.texts == [f"{PROSE}\n\nA Smith and B Jones", "C Li and D Wu"]


@pytest.mark.parametrize("prose", [PROSE, "水獭在河里游泳然后上岸"])
def test_prose_is_used_or_asked_about(file, prose):
    assert read_items(file(f"id,review,stars\n1,{prose},5\n")).texts == [prose]
    with pytest.raises(InputError, match="--text-column for each"):
        read_items(file(f"id,question,reply\n1,{prose},{prose}\n"))
    path = file(f"id,review,stars,votes\n1,{prose},5,2\n")
    with pytest.raises(InputError, match=r"--text-column 'review'.*--metadata-column 'review'"):
        read_items(path)
    assert read_items(path, text_column="review").metadata == {"stars": [5], "votes": [2]}
    table = read_items(path, metadata_column="review")
    assert (table.vectors.tolist(), table.metadata) == ([[5, 2]], {"review": [prose]})


@pytest.mark.parametrize("text", [f"{PROSE}\n{PROSE}\n", f"1,Great\n2,{PROSE}\n"])
def test_the_first_text_is_not_lost_as_a_header(file, text):
    with pytest.raises(InputError, match="add a header row"):
        read_items(file(text))


def test_ids_and_labels_are_not_features(file):
    path = file("id,userID,humid,site_id,label_old,acid\na,1,2,3,4,5\n")
    assert read_items(path).columns.features == ("acid", "humid")
    assert read_items(path, feature_column=["humid", "site_id"]).vectors.tolist() == [[2, 3]]


def test_later_tables_are_read_by_the_stored_features(file):
    first = read_items(file("id,salary,age\na,900,30\n")).columns
    like = ItemColumns.from_json(json.loads(json.dumps(first.to_json())))
    assert like == first
    table = read_items(file("Age,bonus,id,Salary\n40,7,b,800\n"), like=like)
    assert (table.vectors.tolist(), table.metadata) == ([[40, 800]], {"bonus": [7]})
    with pytest.raises(InputError, match="lacks this project's features 'age':"):
        read_items(file("id,years,salary\nb,40,800\n"), like=like)
    with pytest.raises(InputError, match="lacks this project's features 'age', 'salary'"):
        read_items(file("height,weight\n1,2\n"), like=like)
    with pytest.raises(InputError, match="features are 'age', 'salary'"):
        read_items(file("height,weight\n1,2\n"), like=like, feature_column=["height", "weight"])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,a,b,mine\n1,1,2,[3 4]\n", {"vector_column": "mine"}),
        ("id,a,b,f1,f2\n1,1,2,3,4\n", {"vector_column": "f"}),
        (
            "no,file,review,verdict\n1,a.txt,fine,yes\n",
            {"text_column": "review", "id_column": "no"},
        ),
        ("id,text,x,y\n1,hi,3,4\n", {"feature_column": ["y", "x"]}),
        (PAPERS, {"label_column": "label_included"}),
    ],
)
def test_options_need_not_be_given_again(file, text, options):
    first = read_items(file(text), **options)
    again = read_items(file(text), like=first.columns)
    assert again.columns == first.columns
    np.testing.assert_equal(again[1:], first[1:])


@pytest.mark.parametrize(
    "like",
    [
        ItemColumns(path="path"),
        ItemColumns(texts=("text",)),
        ItemColumns(features=("age", "salary")),
        ItemColumns(vector="embedding", width=3),
        ItemColumns(width=384),
    ],
)
def test_ids_and_other_columns_are_no_items(file, like):
    table = read_items(file(f"id,depth,heat,notes,label\n7,1,2.5,{PROSE},cat\n"), like=like)
    assert not table.columns.has_items
    assert (table.ids, table.labels) == (["7"], [("cat",)])
    assert table.metadata == {"depth": [1], "heat": [2.5], "notes": [PROSE]}


def test_tables_of_format_1_projects_give_what_they_gave(file):
    table = read_items(file("user_id,b,a,share\n7,1,2,5%\n"), like=ItemColumns(width=3))
    assert (table.ids, table.vectors.tolist()) == (None, [[2, 1, 7]])
    table = read_items(file(f"title,body\nOn otters,{PROSE}\n"), like=ItemColumns(texts=("text",)))
    assert table.texts == [PROSE]


def test_metadata_is_typed_and_codes_stay_text(file):
    text = (
        ",path,depth,price,zip,seen,day,vague,phone,mixed,burst\n"
        "0,a.jpg,1.5,$1250,00123,31/05/2024 14:05,2024-05-31,01/02/2024,+4412345678,1, x\n"
        "1,b.jpg,NA,$3,10001,01/06/2024 09:00,,03/04/2024,+4412345679,two,\n"
    )
    table = read_items(file(text), sequence_column="burst")
    assert (table.vectors, table.sequences) == (None, ["x", None])
    assert table.metadata == {
        "depth": [1.5, None],
        "price": [1250, 3],
        "zip": ["00123", "10001"],
        "seen": ["2024-05-31T14:05:00", "2024-06-01T09:00:00"],
        "day": ["2024-05-31", None],
        "vague": ["01/02/2024", "03/04/2024"],
        "phone": ["+4412345678", "+4412345679"],
        "mixed": ["1", "two"],
        "burst": ["x", None],
    }
    kinds = ["number"] * 2 + ["text"] + ["date"] * 2 + ["text"] * 4
    assert list(table.columns.metadata.values()) == kinds
    assert read_items(file(text), date_order="mdy").metadata["vague"][0] == "2024-01-02"


def test_starts_and_ends_make_segments_of_videos_only(file):
    def read(rows):
        return read_items(file("path,start,end\n" + rows), is_video=lambda path: "mp4" in path)

    table = read("a.mp4,0,2.5\na.mp4,1:00,0:01:02.5\nb.mp4,,\n")
    assert (table.segments, table.metadata) == ([(0, 2.5), (60, 62.5), None], {})
    for rows in ("a.jpg,1,2\n", "a.mp4,2024-05-31 10:00,2024-05-31 10:01\n"):
        assert (read(rows).segments, list(read(rows).metadata)) == (None, ["start", "end"])
    with pytest.raises(InputError, match="row 2: give 'start' and a later 'end'"):
        read("a.mp4,5,2\n")


def categorical(columns):
    return pl.DataFrame(columns).with_columns(pl.col("label").cast(pl.Categorical))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, categorical, pa.table])
def test_frames(frame):
    columns = {
        "id": [7, 8],
        "text": ["'=a", None],
        "embedding": [[1.0, 2.0], [3.0, 4.0]],
        "label": ["cat", None],
        "when": [dt.datetime(2024, 5, 31, 14, 5), None],
        "day": [dt.date(2024, 5, 31), None],
        "price": [decimal.Decimal("1.234"), None],
        "urgent": [True, False],
        "tags": [["a", "b"], []],
        "box": [{"x": 1}, {"x": 2}],
    }
    table = read_items(frame(columns))
    assert (table.ids, table.texts, table.labels) == (["7", "8"], ["'=a", ""], [("cat",), None])
    assert table.vectors.tolist() == columns["embedding"]
    assert table.metadata == {
        "when": ["2024-05-31T14:05:00", None],
        "day": ["2024-05-31", None],
        "price": [1.234, None],
        "urgent": ["true", "false"],
        "tags": ["a|b", None],
    }
    assert table.columns.describe().endswith("Left out 'box'.")
    assert [row[:3] for row in read_labels(frame(columns))] == [("row 0", "7", ("cat",))]


def test_what_is_no_table_is_explained():
    with pytest.raises(InputError, match="cannot read the frame"):
        read_items(pd.DataFrame({"text": ["a", 1]}))
    with pytest.raises(InputError, match="int is not a table"):
        read_labels(3)
    with pytest.raises(InputError, match="no option 'txt_column'"):
        read_items("a.csv", txt_column="a")


def test_hugging_face_classes_are_read_by_name(tmp_path):
    datasets = pytest.importorskip("datasets")
    classes = datasets.ClassLabel(names=["neg", "pos"])
    features = {"text": datasets.Value("string"), "label": classes, "tags": [classes]}
    columns = {"text": list("abc"), "label": [1, -1, 0], "tags": [[0, 1], [], [1]]}
    dataset = datasets.Dataset.from_dict(columns, datasets.Features(features))
    dataset.to_parquet(tmp_path / "a.parquet")
    assert read_items(tmp_path / "a.parquet").labels == [("pos",), None, ("neg",)]
    table = read_items(dataset.select([2, 0]), label_column="tags", multilabel=True)
    assert (table.texts, table.labels) == (["c", "a"], [("pos",), ("neg", "pos")])
    with pytest.raises(InputError, match="splits: train"):
        read_items(datasets.DatasetDict(train=dataset))


def test_hugging_face_images_give_their_paths_or_their_bytes(tmp_path):
    assert read_items(pa.table({"image": [{"bytes": None, "path": "a.jpg"}]})).paths == ["a.jpg"]
    pq.write_table(pa.table({"image": [{"bytes": b"JPEG", "path": "a.jpg"}]}), tmp_path / "a")
    table = read_items(tmp_path / "a")
    assert (table.paths, table.files) == (None, [b"JPEG"])
