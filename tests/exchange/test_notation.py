"""Encodings, delimiters, numbers and dates: one reading, or a refusal."""

import csv
import io
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farsighted.errors import InputError
from farsighted.exchange import read_items, read_labels
from farsighted.exchange.sheets import read_csv


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    rows=st.lists(st.lists(st.text('a ,;"\r\n\0\ufeffé', max_size=4), max_size=3), max_size=6),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_python_writes_is_read(rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([["id", "label", "x"], *rows])
    table = read_csv("a.csv", text.getvalue().encode(), {"id", "label"})
    expected = {at: [*row, "", ""][:3] for at, row in enumerate(rows, 2) if "".join(row).strip()}
    found = zip(table.rows, *map(table.values, table.names), strict=True)
    assert [(number, cells) for number, *cells in found] == list(expected.items())


def test_text_is_decoded_strictly(file):
    text = 'id,label\n"a\nb",cat\n2,выдра\n'
    with pytest.raises(InputError, match=r'row 3: .*not UTF-8.*"CSV UTF-8".*--encoding'):
        read_labels(file(text, "cp1251"))
    assert read_labels(file(text, "utf-16-le"), encoding="utf-16-le")[1].labels == ("выдра",)
    for encoding in ("cp1251", "utf-8", "utf-8-sig", "utf-16"):
        assert read_labels(file(text, encoding), encoding="cp1251")[1].labels == ("выдра",)
    with pytest.raises(InputError, match="no encoding 'russian'"):
        read_labels(file(text, "cp1251"), encoding="russian")
    path = file(text, "utf-8-sig")
    path.write_bytes(path.read_bytes() + b"3,\xff\n")
    with pytest.raises(InputError, match=r"row 4: .*not UTF-8"):
        read_labels(path, encoding="cp1251")


def feature(file, cells, delimiter=";", other="1", **options):
    text = f"id{delimiter}a{delimiter}b\n"
    text += "".join(f'{at}{delimiter}"{c}"{delimiter}"{other}"\n' for at, c in enumerate(cells))
    return read_items(file(text), **options).vectors[:, 0].tolist()


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1 250", "1\N{NARROW NO-BREAK SPACE}250,5", "1'250"], [1250, 1250.5, 1250]),
        (["12.5%", "50 %", "0"], [0.125, 0.5, 0]),
        (["$1250", "$1,250", "($3.50)", "-$2", "7"], [1250, 1250, -3.5, -2, 7]),
        (["1.250,5 €", "\N{MINUS SIGN}3 €"], [1250.5, -3]),
        (["3 kg", "4.5kg"], [3, 4.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "0.234"], [1.234, 0.234]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["12,34,567", "1,5e3", ",5"], [1234567, 1500, 0.5]),
    ],
)
def test_numbers_as_people_write_them(file, delimiter, cells, values):
    np.testing.assert_allclose(feature(file, cells, delimiter), values, rtol=1e-6)


@pytest.mark.parametrize("rows", [1, 3000])
def test_a_number_means_the_same_in_a_file_of_any_size(file, rows):
    assert feature(file, ["1.234"] * rows + ["2,5"])[0] == 1234
    assert feature(file, ["1.234"] * rows, other="0,5")[0] == 1234
    assert feature(file, ["1.250"] * rows, other="0.5")[0] == 1.25
    assert feature(file, ["1.250"] * rows, decimal=".")[0] == 1.25
    assert feature(file, ["1.250"] * rows, decimal=",")[0] == 1250
    with pytest.raises(InputError, match=r"row 2: 'a' is '1\.234'.*--decimal"):
        feature(file, ["1.234"] * rows)


@pytest.mark.parametrize("cells", [["$3", "€4"], ["5%", "0.05"], ["1 kg", "3", "2", "4 g"]])
def test_mixed_units_are_refused(file, cells):
    with pytest.raises(InputError, match="use one unit"):
        feature(file, cells)


def times(file, *cells, **options):
    text = "id,label,made_at\n" + "".join(f'a,cat,"{cell}"\n' for cell in cells)
    return [datetime.fromtimestamp(row.made_at, UTC) for row in read_labels(file(text), **options)]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-05-31T16:05:00+02:00", "2024-05-31 14:05:00 UTC", "2024/5/31 14:05"),
        *("31/05/2024 14:05", "5/31/24 2:05 PM", "31.05.2024 14:05:00", "2024:05:31 14:05:00"),
        *("31 May 2024 14:05", "Friday, May 31, 2024 2:05pm", "31-May-24 14:05"),
        *("Fri May 31 07:05:00 PDT 2024", "Fri, 31 May 2024 14:05:00 GMT"),
        *("1717164300", "1717164300000"),
    ],
)
def test_times_as_people_write_them(file, cell):
    assert times(file, cell) == [datetime(2024, 5, 31, 14, 5, tzinfo=UTC)]


def test_a_date_is_never_guessed(file):
    assert times(file, "01/02/2024", "13/02/2024")[0].month == 2
    assert times(file, "01/02/2024", "02/13/2024")[0].month == 1
    assert times(file, "01/02/2024", date_order="dmy")[0].month == 2
    with pytest.raises(InputError, match=r"row 2: .*--date-order"):
        times(file, "01/02/2024")
    for cell in ("yesterday", "14:05:10", "45443.5", "31/02/2024"):
        with pytest.raises(InputError, match=r"row 3: .*not a date"):
            times(file, "2024-05-31", cell)
