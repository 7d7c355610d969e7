"""CSV and Excel files as spreadsheets save them, with titles, blank rows and any delimiter."""

import itertools
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from farsighted.errors import InputError
from farsighted.exchange.cells import name_key
from farsighted.exchange.raw_table import RawTable, check_bytes, check_shape
from farsighted.exchange.reading import NOT_TEXT

_HEAD_ROWS = 30
_HEAD = re.compile(rb"(?:[^\r\n]*+\r?\n?){%d}" % _HEAD_ROWS)
_HEAD_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 26  # A row must fit in one.
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'


def read_csv(source: str, data: bytes, header_words: set[str]) -> RawTable:
    """Read UTF-8 text with whichever delimiter gives it a header."""
    start = _HEAD.match(data, 0, _HEAD_BYTES)[0]  # type: ignore[index]
    heads = {
        each: _head(source, start, each) for each in ",;\t|" if each == "," or ord(each) in start
    }
    delimiter = max(heads, key=lambda each: _find_header(heads[each], header_words)[0])
    position = _find_header(heads[delimiter], header_words)[1]
    header = heads[delimiter][position] if heads[delimiter] else []
    if "\0" in "".join(header):
        raise ValueError(NOT_TEXT)
    if _is_padded(header):
        inside = rb"[^%b\r\n]" % delimiter.encode()
        data = re.sub(rb"(?<!%b) *+(%b)?|(?<! ) ++(?!%b)" % (inside, _QUOTED, inside), rb"\1", data)
    if (end := _well_quoted(data, delimiter)) < len(data):
        before = _parse(source, data[:end] + b"x", delimiter, len(header) or 1)
        row = sum(len(rows) for rows, _ in before)
        raise InputError(
            f"{source}, row {row}: a quotation mark is not closed where its cell ends: "
            'put the whole cell in quotes, with any inner " doubled'
        )
    table = RawTable(source, [name.strip() for name in header], [], [], delimiter, is_sheet=True)
    if header:
        _fill(table, data, position + 1)
    return table


def _well_quoted(data: bytes, delimiter: str) -> int:
    """How far the quoting is sound. Arrow would let an open quote swallow the rows after it."""
    inside = rb"[^%b\r\n]" % delimiter.encode()
    sound = rb'(?:[^"]++|(?<=%b)"|%b(?!%b))*+' % (inside, _QUOTED, inside)
    return re.match(sound, data).end()  # type: ignore[union-attr]


def _parse(source: str, data: bytes, delimiter: str, width: int) -> list[tuple[np.ndarray, Any]]:
    """Rows' numbers and cells: first those of this width or empty, then those of each other."""
    check_shape(source, 0 if b'"' in data else data.count(b"\n") - 1, width)
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: Any) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    names = [str(at) for at in range(width)]
    # The first line is ours: Arrow refuses an empty file, and drops a leading U+FEFF.
    cells = csv.read_csv(
        pa.py_buffer(b"\n" + data),
        csv.ReadOptions(
            column_names=names,
            use_threads=False,  # Only then are the rows numbered.
            block_size=_BLOCK_BYTES,
        ),
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    ).slice(1)
    aside = np.array([number for rows in others.values() for number in rows], int)
    parts = [(np.delete(np.arange(1, len(cells) + len(aside) + 1), aside - 1), cells)]
    for count, rows in others.items():
        ((_, cells),) = _parse(source, "\n".join(rows.values()).encode(), delimiter, count)
        parts.append((np.array(list(rows)), cells))
    return parts


def _head(source: str, start: bytes, delimiter: str) -> list[Sequence[str]]:
    start = start[: _well_quoted(start, delimiter)].decode(errors="ignore").encode()
    rows: dict[int, Sequence[str]] = {}
    for numbers, cells in _parse(source, start, delimiter, 1):
        rows.update(zip(numbers, zip(*cells.to_pydict().values(), strict=True), strict=True))
    return [rows[number] for number in sorted(rows)]


def _fill(table: RawTable, data: bytes, header_number: int) -> None:
    """Add the rows under the header, leaving out blank ones and completing short ones."""
    width, numbers = len(table.names), []
    parts: list[Any] = []
    groups = _parse(table.source, data, table.delimiter or "", width)
    check_shape(table.source, sum(len(rows) for rows, _ in groups) - header_number, width)
    for rows, cells in groups:
        skipped = int(np.searchsorted(rows, header_number, "right"))
        rows, columns = rows[skipped:], cells.slice(skipped).columns
        if len(columns) > width and len(over := np.delete(rows, _blank(columns[width:]))):
            raise _too_wide(table, over[0], len(columns))
        if len(rows) or not parts:
            lacking = [pc.utf8_slice_codeunits(columns[0], 0, 0)] * (width - len(columns))
            numbers.append(rows)
            parts.append(pa.table(columns[:width] + lacking, [str(at) for at in range(width)]))
    rows, body = np.concatenate(numbers), pa.concat_tables(parts)
    if len(parts) > 1:
        rows, body = np.sort(rows), body.take(np.argsort(rows))
    table.rows, table.columns = rows.tolist(), body.columns
    if blank := _blank(table.columns):
        table.keep(np.delete(np.arange(len(rows)), blank).tolist())


def _blank(columns: Sequence[Any]) -> list[int]:
    """The rows in which all these columns are blank."""
    is_blank = None
    for column in columns:
        here = pc.match_substring_regex(column, r"^[\s\pZ]*$")
        is_blank = here if is_blank is None else pc.and_(is_blank, here)
        if not pc.any(is_blank).as_py():
            return []
    return list(pc.indices_nonzero(is_blank).to_pylist())


def _too_wide(table: RawTable, number: int, count: int) -> InputError:
    return InputError(
        f"{table.source}, row {number}: there are {count} cells under {len(table.names)} "
        "column names: name every column, and quote cells that hold a delimiter"
    )


def read_excel(source: str, file: BinaryIO, header_words: set[str]) -> RawTable:
    """Read the one visible sheet of a workbook that has the expected columns."""
    import openpyxl

    archive = zipfile.ZipFile(file)
    check_bytes(source, sum(part.file_size for part in archive.infolist()))
    if "[Content_Types].xml" not in archive.namelist():
        raise ValueError("it is an archive, or a workbook that is not .xlsx")
    with warnings.catch_warnings(action="ignore"):  # They concern styles that it cannot keep.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                head = list(itertools.islice(_excel_rows(sheet), _HEAD_ROWS))
                sheets[sheet.title] = (*_find_header(head, header_words), head)
        best = max(score[:2] for score, _, _ in sheets.values())
        titles = [title for title, (score, _, _) in sheets.items() if score[:2] == best]
        if len(titles) > 1 and any(best):
            raise InputError(
                f"{source} has tables on the sheets {' and '.join(map(repr, titles))}: "
                "save the one that you mean by itself"
            )
        _, position, head = sheets[titles[0]]
        names = [str(name).strip() for name in head[position]] if head else []
        numbered = itertools.islice(enumerate(_excel_rows(book[titles[0]]), 1), position + 1, None)
        rows = {number: row for number, row in numbered if row}
    table = RawTable(source, names, [], list(rows), is_sheet=True)
    check_shape(source, len(rows), len(names))
    for number, row in rows.items():
        if len(row) > len(names):
            raise _too_wide(table, number, len(row))
        row += [""] * (len(names) - len(row))
    table.columns = [[row[at] for row in rows.values()] for at in range(len(names))]
    return table


def _excel_rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    for row in sheet.iter_rows():
        cells = [_excel_value(cell) for cell in row]
        while cells and not str(cells[-1]).strip():
            cells.pop()
        yield cells


def _excel_value(cell: Any) -> Any:
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # An id shown as 007.
    return "" if cell.value is None else cell.value


def _find_header(head: Sequence[Sequence[Any]], words: set[str]) -> tuple[tuple[int, ...], int]:
    """How good the likeliest header is, and its position: the first of those that look best."""
    best, position, width = (0, 0), 0, 0
    for number, row in enumerate(head):
        names = [str(cell) for cell in row if str(cell).strip()]
        known = sum(len(name) < 200 and name_key(name) in words for name in names)
        if (score := (min(known, 2), min(len(names), 2))) > best:
            best, position, width = score, number, len(names)
    return (*best, width), position


def _is_padded(header: Sequence[str]) -> bool:
    """Spaces around the header's delimiters show that the same spaces in rows are only layout."""
    names = [name for name in header if name]
    after = all(name.startswith(" ") for name in names[1:])
    before = all(name.endswith(" ") for name in names[:-1])
    return len(names) > 1 and (after or before)
