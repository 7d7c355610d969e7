import pytest

from farsighted.errors import InputError
from farsighted.exchange import (
    IdMatcher,
    label_check,
    metadata_columns,
    read_classes,
    read_labels,
    write_table,
)

CLEAN = "id,label,seconds\n007,café,1.5\n1e5,NA,1200\n"
EXPECTED = [("007", ("café",), 1.5), ("1e5", ("NA",), 1200)]


def answers(path, **options):
    return [(row.id, row.labels, row.seconds) for row in read_labels(path, **options)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_endings(file, encoding, newline):
    assert answers(file(CLEAN.replace("\n", newline), encoding)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "id;label;seconds\n007;café;1,5\n1e5;NA;1.200\n",
        "sep=;\nid;label;seconds\n007;café;1,500\n1e5;NA;1200\n",
        "id\tlabel\tseconds\n007\tcafé\t1,5\n1e5\tNA\t1 200,0\n",
        'id,label,seconds\n007,café,1.5\n1e5,NA,"1,200"',
        "Seconds,Notes,LABEL,ID \n1.5,,café,007\n1200,fine,NA,1e5\n",
        "Labels,,\nMade in May, by Ann\n\nid,label,seconds\n\n007,café,1.5\n,,\n1e5,NA,1200\n \n",
        'id, label, seconds\n007, "café", 1.5\n1e5, NA, 1200\n',
        ",id,label,seconds,,\n0,007,café,1.5,,\n1,1e5,NA,1200\n",
        "id,cost,suggestion,label,seconds\n007,3,x,café,1.5\n8,3,x,,\n9,3,x\n1e5,3,x,NA,1200\n",
        '{"id":"007","label":"café","seconds":1.5}\n\n{"id":"1e5","label":["NA"],"seconds":1200}',
    ],
)
def test_tables_as_people_save_them(file, text):
    assert answers(file(text)) == EXPECTED


def test_a_workbook_with_a_title_and_a_sheet_of_notes(file):
    rows = [["Survey"], [], ["ID", "Label", "Seconds"], ["007", "café", 1.5], [], [12, 3.0, "1200"]]
    path = file(notes=[["Read me", "first"]], labels=rows)
    assert answers(path) == [EXPECTED[0], ("12", ("3",), 1200)]
    assert [row.place for row in read_labels(path)] == ["row 4", "row 6"]
    with pytest.raises(InputError, match="sheets 'may' and 'june'"):
        read_labels(file(may=rows, june=rows))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a.jpg,cat\nb.jpg,dog\n", "header row"),
        ("id,suggestion\na,cat\n", "--label-column"),
        ("id,label,label\na,cat,dog\n", "2 columns are called"),
        ("id,label\na,cat\n\n,dog\n", "row 4: 'id' is blank"),
        ("id,label\na,cat,dog\n", "row 2: there are 3 cells under 2"),
        ('id,label\na,"cat\nb,dog\n', "row 2: a quotation mark"),
        ('id,label,seconds\na,cat,"1,200"\n', "row 2: .* decimals or thousands"),
        ("id;label;seconds\na;cat;1.200\nb;cat;950\n", "row 2: .* decimals or thousands"),
        ("id,label,seconds\na,cat,soon\n", "row 2: .* not a number"),
        ("id,label,seconds\na,cat,-1\n", "row 2: 'seconds' is -1"),
        ('{"id": 1, "label": "a"}\n{"id": 2, "lab', "line 2: broken JSON"),
        ('{"id": 1, "label": ["a", "b"]}', "line 1: .* several labels"),
        ("PAR1 cut short", "cannot read"),
        ("\0\1\2\3", "not text"),
    ],
)
def test_faults_are_named_in_one_line(file, text, message):
    with pytest.raises(InputError, match=message) as caught:
        read_labels(file(text))
    assert "\n" not in str(caught.value)


def test_labels_are_left_as_written_for_the_project_to_check(file):
    assert answers(file("id,label\na,Cat \nb,a|b\n")) == [
        ("a", ("Cat ",), None),
        ("b", ("a|b",), None),
    ]


def test_ways_to_write_several_labels_or_none(file):
    text = 'id,label\n1,a|b\n2,a; b\n3,"a, b"\n4,"[""a"", ""b""]"\n5,[]\n6,\n'
    rows = read_labels(file(text), multilabel=True)
    assert [row.labels for row in rows] == [("a", "b")] * 4 + [()]


def test_options_name_columns_and_filter_rows(file):
    path = file("photo no,verdict,took,who,round\n1,cat,2,ann,1\n2,dog,3,bo,2\n")
    columns = {"id_column": "photo no", "label_column": "Verdict", "seconds_column": "took"}
    (row,) = read_labels(path, **columns, annotator_column="who", where={"round": "2"})
    assert row[:5] == ("row 3", "2", ("dog",), 3, "bo")
    with pytest.raises(InputError, match="no row has round=3: choose from '1', '2'"):
        read_labels(path, **columns, where={"round": "3"})


def test_mturk_results_leave_out_rejected_work_and_come_oldest_first(file):
    path = file(
        "WorkerId,AssignmentStatus,SubmitTime,WorkTimeInSeconds,Input.pic,Answer.kind.label,Reject\n"
        "W1,Approved,Tue Feb 19 12:12:05 PST 2019,7,a.jpg,Yes,\n"
        "W2,Submitted,Tue Feb 19 12:00:00 PST 2019,9,a.jpg,No,\n"
        "W3,Rejected,Tue Feb 19 12:00:01 PST 2019,1,a.jpg,No,\n"
        "W4,Submitted,Tue Feb 19 12:00:02 PST 2019,1,a.jpg,No,too quick\n"
    )
    assert [row[:7] for row in read_labels(path)] == [
        ("row 3", "a.jpg", ("No",), 9, "W2", False, 1550606400),
        ("row 2", "a.jpg", ("Yes",), 7, "W1", False, 1550607125),
    ]
    (row,) = read_labels(path, where={"AssignmentStatus": "Rejected"})
    assert row.annotator == "W3"


KEY = "k12ab3f_7"


@pytest.mark.parametrize(
    ("text", "id", "in_batch"),
    [
        (f"id,cost,label,suggestion,key\n1.1,3,cat,,{KEY}\n", "1.1", True),
        (f"id,label,key\n,cat, {KEY.upper()}\n", KEY, False),
        (f"Key,label,key\nmine,cat,{KEY}\n", KEY, False),
        (
            f"Input.id,Input.cost,Input.suggestion,Input.key,Answer.kind\n7,3,,{KEY},cat\n",
            "7",
            True,
        ),
    ],
)
def test_a_key_comes_back_whatever_became_of_the_id(file, text, id, in_batch):
    (row,) = read_labels(file(text))
    assert (row.id, row.labels, row.key, row.in_batch) == (id, ("cat",), KEY, in_batch)


def test_a_users_own_key_and_check_are_not_ours(file):
    (row,) = read_labels(file("id,label,key,check,labelled_by\n1,cat,2,done,ana\n"))
    assert (row.id, row.key, row.check, row.from_model) == ("1", None, None, False)
    with pytest.raises(InputError, match="'id' is blank"):
        read_labels(file("id,label,key\n,cat,2\n"))


@pytest.mark.parametrize(
    ("header", "cells", "from_model"),
    [
        ("confidence,labelled_by", ["1,person", "0.5,model"], [False, True]),
        ("confidence,check", ["1,c00000000", "0.5,c00000000"], [False, True]),
        ("confidence", ["1.0", "0.9731", "0.5"], [False, True, True]),
        ("confidence", ['"0,973"', "1"], [True, False]),
        ("confidence,annotator", ["0.9731,", "0.6123,ana"], [True, False]),
        ("confidence", ["1", "0.8", "0.75"], [False] * 3),
        ("confidence", ["4", "2.125"], [False] * 2),
        ("confidence", ["0.9731", "sure", "12"], [True, False, False]),
        ("confidence", ["high", "low"], [False] * 2),
        ("suggestion,confidence", ["dog,0.9731"], [False]),
    ],
)
def test_predictions_are_told_from_a_persons_confidence(file, header, cells, from_model):
    path = file(f"id,label,{header}\n" + "".join(f"a,cat,{each}\n" for each in cells))
    assert [row.from_model for row in read_labels(path)] == from_model


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_metadata_does_not_change_what_a_sheet_says(tmp_path, format):
    ours = {"id": ["a"], "label": ["cat"], "key": [KEY], "check": [label_check(["cat"])]}
    names = "ID Label annotator meta.annotator seconds updated_at skipped farsighted_id key cost"
    names += " suggestion confidence labelled_by Input.id Answer.label annotation_id lead_time"
    names += " data annotations AssignmentStatus Reject site"
    metadata = metadata_columns({name: ["yes"] for name in names.split()}, ours)
    assert len(metadata) == len(names.split())
    assert "site" in metadata
    write_table(ours, tmp_path / "plain", format)
    write_table(metadata | ours, tmp_path / "more", format)
    assert read_labels(tmp_path / "more") == read_labels(tmp_path / "plain")


def with_label(file, cell):
    return file('id,label\na,"' + cell.replace('"', '""') + '"\n')


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        ('[{"taxonomy": [["Animal", "Otter"]]}]', "Animal / Otter"),
        ('[{"category": {"label": "otter"}}]', "otter"),
        ('[{"kind": {"otter": true, "mink": false}}]', "otter"),
        ("['otter']", "otter"),
        ("[unclear]", "[unclear]"),
    ],
)
def test_json_in_a_cell_gives_its_class(file, cell, label):
    assert read_labels(with_label(file, cell))[0].labels == (label,)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize(
    "cell",
    [
        '[{"x": 1, "y": 2, "rectanglelabels": ["otter"]}]',
        '[{"start": 0, "end": 5, "labels": ["otter"]}]',
        '[{"kind": "otter", "comment": "cute"}]',
        '{"text": ["cute"]}',
        '[{"category": {"lab',
    ],
)
def test_other_json_is_no_class(file, cell, multilabel):
    with pytest.raises(InputError, match="row 2: 'label'"):
        read_labels(with_label(file, cell), multilabel=multilabel)


@pytest.mark.parametrize(
    ("name", "text", "description"),
    [
        ("a.txt", "otter\r\n\r\n deer, young \n", None),
        ("a.csv", 'otter\n"deer, young"\n', None),
        ("a.csv", 'Class\notter\n"deer, young"\n', None),
        ("a.csv", "description;species\nsleek;otter\n;deer, young\n", "sleek"),
        ("a.txt", "name\tdescription\notter\tsleek\ndeer, young\n", "sleek"),
        ("a.json", '["otter", "deer, young"]', None),
        ("a.json", '{"otter": "sleek", "deer, young": null}', "sleek"),
        ("a.json", '[{"name": "otter", "description": "sleek"}, {"name": "deer, young"}]', "sleek"),
    ],
)
def test_files_of_classes(tmp_path, name, text, description):
    (tmp_path / name).write_bytes(text.encode("utf-8-sig"))
    assert list(read_classes(tmp_path / name).items()) == [
        ("otter", description),
        ("deer, young", None),
    ]


KNOWN = ["cats/a b(1).jpg", "cafe\u0301.jpg", "a\\b.jpg", "cats/1.jpg", "dogs/1.jpg", "7", "1.jpg"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("caf\xe9.jpg", "cafe\u0301.jpg"),
        ("a\\b.jpg", "a\\b.jpg"),
        (".\\cats\\1.jpg ", "cats/1.jpg"),
        ("D:\\photos\\cats\\a b(1).jpg", "cats/a b(1).jpg"),
        ("/data/upload/2/794ec0fe-a_b1.jpg", "cats/a b(1).jpg"),
        ("/data/local-files/?d=photos/cats/a%20b%281%29.jpg", "cats/a b(1).jpg"),
        ("https://example.org/x/caf%C3%A9.jpg?token=a/7", "cafe\u0301.jpg"),
        ("007", None),
        ("CATS/1.JPG", None),
        ("birds/1.jpg", None),
        ("/photos/bobcats/a b(1).jpg", None),
    ],
)
def test_ids_match_as_other_tools_write_them(written, meant):
    assert IdMatcher(KNOWN).match(written) == meant


@pytest.mark.parametrize("written", ["/data/upload/2/794ec0fe-1.jpg", "/photos/cats/1.jpg"])
def test_an_ambiguous_id_is_never_guessed(written):
    with pytest.raises(InputError, match="could be"):
        IdMatcher(KNOWN).match(written)
