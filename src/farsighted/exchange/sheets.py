"""CSV and Excel files as spreadsheets save them, with titles, blank rows and any delimiter."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from farsighted.errors import InputError
from farsighted.exchange import limits
from farsighted.exchange.table import Table, name_key

_DELIMITERS = ",;\t|"
_HEAD_ROWS = 30
_HEAD_BYTES = 1 << 20
_LARGE_BYTES = 1 << 22
_CHUNK_CELLS = 1 << 20


def read_csv(source: str, data: bytes, header_words: set[str]) -> Table:
    """Read UTF-8 text with whichever delimiter gives it a header."""
    csv.field_size_limit(limits.MAX_TEXT_BYTES - 1)
    heads = {
        delimiter: list(itertools.islice(_csv_reader(data[:_HEAD_BYTES], delimiter), _HEAD_ROWS))
        for delimiter in _DELIMITERS
    }
    delimiter = max(heads, key=lambda each: _find_header(heads[each], header_words)[0])
    position = _find_header(heads[delimiter], header_words)[1]
    header = heads[delimiter][position] if heads[delimiter] else []
    if "\0" in "".join(header):
        raise ValueError("it is not text")
    is_padded = _is_padded(header)
    table = Table(source, [name.strip() for name in header], [], [], delimiter, is_sheet=True)
    if len(data) < _LARGE_BYTES or is_padded or not _fill_quickly(table, data, position):
        rows = _csv_rows(source, data, delimiter, is_padded)
        _fill(table, itertools.islice(rows, position + 1, None), position + 2)
    return table


def read_excel(source: str, file: BinaryIO, header_words: set[str]) -> Table:
    """Read the one visible sheet of a workbook that has the expected columns."""
    import openpyxl

    limits.check_bytes(source, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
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
        table = Table(source, names, [], [], is_sheet=True)
        rows = _excel_rows(book[titles[0]])
        _fill(table, itertools.islice(rows, position + 1, None), position + 2)
    return table


def _find_header(head: Sequence[Sequence[Any]], words: set[str]) -> tuple[tuple[int, ...], int]:
    """How good the likeliest header is, and its position: the first of those that look best."""
    best, position, width = (0, 0), 0, 0
    for number, row in enumerate(head):
        names = [str(cell) for cell in row if str(cell).strip()]
        known = sum(len(name) < 200 and name_key(name) in words for name in names)
        if (score := (min(known, 2), min(len(names), 2))) > best:
            best, position, width = score, number, len(names)
    return (*best, width), position


def _is_padded(header: list[str]) -> bool:
    """Spaces around the header's delimiters show that the same spaces in rows are only layout."""
    names = [name for name in header if name]
    after = all(name.startswith(" ") for name in names[1:])
    before = all(name.endswith(" ") for name in names[:-1])
    return len(names) > 1 and (after or before)


def _csv_reader(data: bytes, delimiter: str, **dialect: bool) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="ignore", newline="")
    return csv.reader(lines, delimiter=delimiter, **dialect)  # type: ignore[arg-type]


def _csv_rows(source: str, data: bytes, delimiter: str, is_padded: bool) -> Iterator[list[str]]:
    done = 0
    try:
        for row in _csv_reader(data, delimiter, strict=not is_padded, skipinitialspace=is_padded):
            yield [cell.strip(" ") for cell in row] if is_padded else row
            done += 1
    except csv.Error as error:
        raise InputError(
            f"{source}, row {done + 1}: a quotation mark is not closed where its cell ends: "
            'put the whole cell in quotes, with any inner " doubled'
        ) from error


def _excel_rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    for row in sheet.iter_rows():
        cells = [_excel_value(cell) for cell in row]
        while cells and cells[-1] == "":
            cells.pop()
        yield cells


def _excel_value(cell: Any) -> Any:
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # An id shown as 007.
    return "" if cell.value is None else cell.value


def _fill(table: Table, rows: Iterable[list[Any]], first_number: int) -> None:
    """Add rows, leaving out blank ones and completing short ones."""
    width = len(table.names)
    numbers: list[int] = []
    chunk: list[list[Any]] = []
    packed: list[list[Any]] = []
    for number, row in enumerate(rows, first_number):
        if not any(str(cell).strip() for cell in row):
            continue
        numbers.append(number)
        if len(row) != width:
            if any(str(cell).strip() for cell in row[width:]):
                raise InputError(
                    f"{table.source}, row {number}: there are {len(row)} cells under {width} "
                    "column names: name every column, and quote cells that hold a delimiter"
                )
            row = row[:width] + [""] * (width - len(row))
        chunk.append(row)
        if len(chunk) * width >= _CHUNK_CELLS and table.delimiter:
            limits.check_shape(table.source, len(numbers), width)
            packed.append(_pack(chunk))
            chunk = []
    limits.check_shape(table.source, len(numbers), width)
    table.rows = numbers
    if packed:
        import pyarrow as pa

        packed += [_pack(chunk)] if chunk else []
        table.columns = [pa.chunked_array(parts) for parts in zip(*packed, strict=True)]
    else:
        table.columns = [[row[at] for row in chunk] for at in range(width)]


def _pack(chunk: list[list[str]]) -> list[Any]:
    """Arrow holds short strings in a fraction of Python's memory."""
    import pyarrow as pa

    return [pa.array(column, pa.string()) for column in zip(*chunk, strict=True)]


def _has_simple_quotes(data: bytes, delimiter: str) -> bool:
    """Whether every quotation mark belongs to a whole quoted cell on one line."""
    inside = rf"[^{delimiter}\r\n]"
    cell = rf'"(?<!{inside}")[^"\r\n]*+(?:""[^"\r\n]*+)*+"(?!{inside})'
    return sum(at[0].count(b'"') for at in re.finditer(cell.encode(), data)) == data.count(b'"')


def _fill_quickly(table: Table, data: bytes, position: int) -> bool:
    """Let Arrow parse a large file, if it is so regular that the result is the same."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv as arrow_csv

    if not _has_simple_quotes(data, table.delimiter or ""):
        return False
    limits.check_shape(table.source, data.count(b"\n") - position - 1, len(table.names))
    keys = [str(at) for at in range(len(table.names))]
    try:
        body = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(skip_rows=position + 1, column_names=keys, block_size=1 << 24),
            arrow_csv.ParseOptions(delimiter=table.delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        return False
    table.columns = body.columns
    table.rows = range(position + 2, position + 2 + body.num_rows)
    doubtful = pc.indices_nonzero(pc.equal(pc.utf8_trim_whitespace(body[0]), ""))
    blank = doubtful.to_pylist()
    for column in body.columns[1:]:
        cells = column.take(blank).to_pylist() if blank else []
        blank = [index for index, cell in zip(blank, cells, strict=True) if not cell.strip()]
    if blank:
        table.keep(sorted(set(range(body.num_rows)).difference(blank)))
    return True
