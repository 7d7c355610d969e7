import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from farsighted.errors import InputError
from farsighted.exchange import raw_table as limits
from farsighted.exchange import read_items

X = np.random.default_rng(0).normal(size=(5, 20)).round(4).astype(np.float32)


def test_paths_costs_and_labels(file):
    table = read_items(file("File Name;Cost;Label;x1;x2\na\\b.jpg;2,5;cat;1;2\n\nc.jpg;;;3;4\n"))
    assert (table.ids, table.texts, table.vectors) == (None, None, None)
    assert (table.paths, table.labels, table.rows) == (
        ["a/b.jpg", "c.jpg"],
        [("cat",), None],
        [2, 4],
    )
    np.testing.assert_array_equal(table.costs, [2.5, np.nan])


def test_chosen_columns_outrank_usual_names(file):
    table = read_items(
        file('path,text,review\na.jpg,x,"Good,\nreally"\nb.jpg,y,\n'), text_column="review"
    )
    assert (table.paths, table.texts) == (None, ["Good,\nreally", ""])


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float32(), 20)]
)
def test_a_list_column_in_parquet(tmp_path, kind):
    columns = {"id": range(5), "text": list("abcde"), "embedding": pa.array(X.tolist(), kind)}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=2)
    table = read_items(tmp_path / "a.parquet")
    assert (table.ids, table.texts) == (list("01234"), list("abcde"))
    assert table.vectors.dtype == np.float32
    np.testing.assert_array_equal(table.vectors, X)


@pytest.mark.parametrize("spell", [lambda row: json.dumps(row.tolist()), str])
def test_a_list_in_each_cell(file, spell):
    text = "vector\n" + "".join(f'"{spell(row)}"\n' for row in X)
    np.testing.assert_array_equal(read_items(file(text)).vectors, X)


def test_lists_in_json_lines(file):
    text = "\n".join(json.dumps({"id": 1.5 * at, "vector": x.tolist()}) for at, x in enumerate(X))
    table = read_items(file(text))
    assert table.ids == ["0", "1.5", "3", "4.5", "6"]
    np.testing.assert_array_equal(table.vectors, X)


@pytest.mark.parametrize("remark", ["plain", '"""quoted"""', '"two\nlines"'])
@pytest.mark.parametrize(("delimiter", "point"), [",.", ";,", "\t,"])
def test_many_numeric_columns(file, remark, delimiter, point):
    rows = [["Title"], [], ["", "id", "remark", *(f"e{at}" for at in range(20))], [], [""] * 23]
    for at, x in enumerate(X):
        rows.append([str(at), f"00{at}", remark, *(str(v).replace(".", point) for v in x)])
    table = read_items(file("\r\n".join(map(delimiter.join, rows)) + "\r\n\r\n"))
    assert (table.ids, list(table.rows)) == (["000", "001", "002", "003", "004"], [6, 7, 8, 9, 10])
    np.testing.assert_array_equal(table.vectors, X)


def test_an_unclosed_quote_swallows_nothing(file):
    with pytest.raises(InputError, match="row 2: a quotation mark"):
        read_items(file('id,text\n1,"open\n2,"closed"\n3,last\n'))


def test_named_features_leave_out_the_index_id_cost_and_label(file):
    table = read_items(file(",id,length,site,width,cost,label\n0,7,1.5,north,2,9,1\n"))
    assert table.vectors.tolist() == [[1.5, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,path\n", "no rows"),
        ("id,note\n1,a\n", "no column of paths, text or vectors"),
        ("0.5,0.25\n1,2\n", "add a header row"),
        ("id,text\n1,a\n2,b\n1,c\n", "row 4: the id '1' is also in row 2"),
        ("id,path\n1,a\n2,\n", "row 3: 'path' is blank"),
        ("text,cost\na,1\nb,0\n", "row 3: 'cost' is 0"),
        ("a,b\n1,2\n3,\n", "row 3: 'b' has a blank"),
        ("a,b\n1,2\n3,1e99\n", "row 3: .* infinity"),
        ("a,b,c\n1,x,1\n3,2,1\n", "row 2: 'b' is 'x'"),
        ("vector\n[1 2]\n[1 2 3]\n", "row 3: 'vector' has 3 numbers, but 2 in row 2"),
        ("vector\n[1 ... 2]\n", "row 2: 'vector' is not a whole list"),
    ],
)
def test_faults_name_their_row(file, text, message):
    with pytest.raises(InputError, match=message):
        read_items(file(text))


@pytest.mark.parametrize("fault", [None, [1.0], [1.0, None], [1.0, np.nan]])
def test_a_faulty_parquet_vector_names_its_row(tmp_path, fault):
    pq.write_table(pa.table({"vector": [[1.0, 2.0], fault, [1.0, 2.0]]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="row 2"):
        read_items(tmp_path / "a.parquet")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_table_limits_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(limits.MAX_TEXT_BYTES + 1)
    (tmp_path / "wide.csv").write_text("a," * limits.MAX_COLUMNS + "text\n" + "1\n" * 100_000)
    (tmp_path / "long.csv").write_text("text\n" + "a\n" * (limits.MAX_ROWS + 1))
    pq.write_table(pa.table({"text": pa.nulls(limits.MAX_ROWS + 1)}), tmp_path / "long.parquet")
    with zipfile.ZipFile(tmp_path / "swollen.xlsx", "w") as book:
        book.writestr("sheet.xml", "")
        book.getinfo("sheet.xml").file_size = limits.MAX_TEXT_BYTES + 1
    script = """
import pathlib, resource
import pyarrow.compute, pyarrow.parquet
from farsighted.exchange import read_items
used = int(pathlib.Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + (400 << 20),) * 2)
for path in sorted(pathlib.Path().iterdir()):
    try:
        read_items(path)
    except ValueError as error:
        print(str(error).split(":")[0])
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.splitlines() == [
        "huge.csv is over the limit of 2 GiB of text",
        "long.csv is over the limit of 20,000,000 rows",
        "long.parquet is over the limit of 20,000,000 rows",
        "swollen.xlsx is over the limit of 2 GiB of text",
        "wide.csv is over the limit of 20,000 columns",
    ]


def test_the_order_of_named_features_does_not_matter(file):
    one = read_items(file("id,height,Weight\na,1,2\n")).vectors
    np.testing.assert_array_equal(read_items(file("weight,id,Height\n2,a,1\n")).vectors, one)


def test_a_row_of_totals_is_no_item(file):
    with pytest.raises(InputError, match="row 4: this row holds the totals"):
        read_items(file("id,x,y\na,1,2\nb,3,4\nTotal,4,6\n"))
    assert read_items(file("id,x,y\na,1,2\nb,3,4\ntotal,5,1\n")).ids[-1] == "total"
