"""A table from any format: columns found by name, and cells read as text, labels or numbers."""

import math
import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farsighted.errors import InputError
from farsighted.exchange import notation
from farsighted.exchange.cells import as_text, labels_in, name_key, split_labels, unguard
from farsighted.exchange.reading import Reading
from farsighted.exchange.records import label_check, listed

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 2_000_000_000  # Each number of a vector counts.
MAX_TEXT_BYTES = 2 << 30  # CSV, JSON, and an Excel workbook once unzipped.

_SAMPLE_RUNS, _RUN_ROWS = 20, 10
_NOT_PLAIN = r"^([\pZ\pC]*$|')|%u"  # Text that may be blank, guarded or escaped.
_FORMULA_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")
Value = TypeVar("Value")


def check_shape(source: str, n_rows: int, n_columns: int, n_cells: int | None = None) -> None:
    """Refuse a table with too many rows, columns or cells."""
    for count, limit, unit in (
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_COLUMNS, "columns"),
        (n_rows * n_columns if n_cells is None else n_cells, MAX_CELLS, "values"),
    ):
        if count > limit:
            raise InputError(
                f"{source} is over the limit of {limit:,} {unit}: "
                "split it, or save vectors as a .npy file"
            )


def check_bytes(source: str, n_bytes: int) -> None:
    """Refuse a table with too much text."""
    if n_bytes > MAX_TEXT_BYTES:
        raise InputError(
            f"{source} is over the limit of {MAX_TEXT_BYTES >> 30} GiB of text: "
            "split it, or save it as Parquet"
        )


@dataclass
class RawTable:
    """Named columns, each a list or an Arrow array, with the file's number for every row."""

    source: str
    names: list[str]
    columns: list[Any]
    rows: Sequence[int]
    delimiter: str | None = None  # Only CSV has one.
    is_sheet: bool = False  # CSV and Excel, where text may carry a formula guard.
    row_word: str = "row"
    reading: Reading = field(default_factory=Reading)

    def place(self, index: int) -> str:
        """Where a row is, as the file's owner would look for it."""
        return f"{self.row_word} {self.rows[index]}"

    def error(self, problem: str, index: int | None = None) -> InputError:
        """An error that names the file, and the row if there is one."""
        where = self.source if index is None else f"{self.source}, {self.place(index)}"
        return InputError(f"{where}: {problem}")

    def named(self, name: str) -> list[int]:
        """The positions of the columns with this name, however it is spelt."""
        return self._positions.get(name_key(name), [])

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(position)
        return positions

    def find(
        self, chosen: str | None, usual: Iterable[str | None] = (), taken: Container[Any] = ()
    ) -> str | None:
        """The column that the user chose, or else the first usual one that is not taken."""
        # A tool's prefix may be left out of a chosen name.
        spellings = [f"{prefix}{chosen}" for prefix in ("", "Input.", "Answer.", "data.")]
        for wanted in filter(None, usual if chosen is None else spellings):
            alike = [self.names[at] for at in self.named(wanted)]
            alike = [name for name in alike if chosen is not None or name not in taken]
            matches = [name for name in alike if name == wanted] or alike
            if len(matches) > 1:
                problem = f"{len(matches)} columns are called {wanted!r}: rename all but one"
                raise self.error(problem)
            if matches:
                return matches[0]
        if chosen is not None:
            raise self.error(f"there is no column {chosen!r}: choose from {listed(self.names, 40)}")
        return None

    def column(self, name: str) -> Any:
        """A column as it is held."""
        return next(self.columns[at] for at in self.named(name) if self.names[at] == name)

    def values(self, name: str, most: int | None = None) -> list[Any]:
        """A column, or its first cells, as Python values."""
        return _as_list(self.column(name)[:most])

    def sample(self, name: str) -> list[Any]:
        """Some cells that are not blank, from all through a column."""
        column, step = self.column(name), max(len(self.rows) // _SAMPLE_RUNS, _RUN_ROWS)
        starts = range(0, len(self.rows), step)
        cells = [cell for at in starts for cell in _as_list(column[at : at + _RUN_ROWS])]
        filled = (cell for cell in cells if cell is not None and cell == cell)
        return [
            c for c in filled if type(c) is not str or c.strip().lower() not in notation.MISSING
        ]

    def keep(self, indices: Sequence[int]) -> None:
        """Drop all other rows."""
        if len(indices) < len(self.rows):
            self.rows = [self.rows[index] for index in indices]
            # From a buffer, as Arrow's conversion of a list would import pandas.
            buffer = pa.py_buffer(np.array(indices, np.int64))
            kept = pa.Array.from_buffers(pa.int64(), len(indices), [None, buffer])
            self.columns = [
                [column[at] for at in indices] if isinstance(column, list) else column.take(kept)
                for column in self.columns
            ]

    def convert(self, name: str, read: Callable[[Any], Value], repeats: bool = True) -> list[Value]:
        """Read every cell, and text that ``repeats`` once. A ValueError is given its row."""
        results: list[Value] = []
        known: dict[str, Value] = {}
        try:
            for cell in self.values(name):
                if not repeats or type(cell) is not str:
                    results.append(read(cell))
                else:
                    results.append(
                        known[cell] if cell in known else known.setdefault(cell, read(cell))
                    )
        except ValueError as error:
            raise self.error(f"{name!r} {error}", len(results)) from error
        return results

    def texts(self, name: str | None) -> list[str | None]:
        """A column as text, with None for blank cells. No name gives a blank column."""
        if name is None:
            return [None] * len(self.rows)
        column = self.column(name)
        if is_text(column) and not column.null_count and not _has(column, _NOT_PLAIN):
            return self.values(name)
        return self.convert(name, self.text_of, repeats=False)

    def text_of(self, cell: Any) -> str | None:
        """One cell as text."""
        text = as_text(cell)
        if text is None or not self.is_sheet:
            return text
        return None if text.isspace() else unguard(text)

    def labels(
        self, name: str, multilabel: bool, split: bool = True, checks: Container[str | None] = ()
    ) -> list[tuple[str, ...] | None]:
        """A column of labels, with None for blank cells.

        Without ``split``, plain text is one label. So is text that one of ``checks`` vouches for.
        """

        def read(cell: Any) -> tuple[str, ...] | None:
            if isinstance(cell, list | dict):
                labels = [as_text(label) or "" for label in labels_in(cell)]
            elif (text := self.text_of(cell)) is None:
                return None
            elif not multilabel and label_check([text]) in checks:
                return (text,)
            elif _FORMULA_ERROR.fullmatch(text):
                raise ValueError(f"is {text}, a formula's error: correct the cell, or clear it")
            else:
                labels = split_labels(text, multilabel and split)
            distinct = tuple(dict.fromkeys(labels))
            if len(distinct) > 1 and not multilabel:
                raise ValueError("has several labels: keep one, or use a multi-label project")
            return distinct if distinct or multilabel else None

        return self.convert(name, read)

    def decimal_mark(self, names: Iterable[str]) -> str | None:
        """The decimal mark that the user gave, or that these columns agree on."""
        cells = {cell for name in names for cell in self.sample(name)[:50] if type(cell) is str}
        marks = notation.decimal_marks(map(notation.numeral, cells))
        return self.reading.decimal or (marks.pop() if len(marks) == 1 else None)

    def numbers(self, name: str, mark: str | None = None, any_unit: bool = False) -> np.ndarray:
        """A column of numbers, with NaN for blank cells.

        ``1.234`` is read by the mark that its column proves, or else by ``mark``. Failing both,
        only the usual mark of such a file is taken for a decimal mark.
        """
        mark = mark or self.decimal_mark([name])
        usual = "," if self.delimiter == ";" else "."
        if (numbers := _cast(self.column(name), mark or usual)) is not None:
            return numbers
        written = {cell for cell in self.values(name) if type(cell) is str}
        numerals = {cell: notation.numeral(self.text_of(cell) or "") for cell in written}
        if marks := notation.decimal_marks(numerals.values()):
            mark, usual = marks.pop() if len(marks) == 1 else None, ""
        units: dict[str, Any] = {}

        def read(cell: Any) -> float:
            if type(cell) in (int, float):
                return float(cell)
            if cell is None or str(cell).strip().lower() in notation.MISSING:
                return math.nan
            found = numerals[cell] if type(cell) is str else None
            if not found or not (any_unit or found.unit in notation.SYMBOLS):
                raise ValueError(f"is {str(cell)[:40]!r}, not a number: write it as in 4.5")
            value = found.value(mark or (usual if found.open_mark == usual else None))
            if value and (found.unit or "%" in units or not units):
                units.setdefault(found.unit, cell)
            if len(units) > 1 and ("%" in units or len(units) > 1 + ("" in units)):
                raise ValueError(f"has {' and '.join(map(repr, units.values()))}: use one unit")
            return value

        return np.array(self.convert(name, read), float)

    def moments(self, name: str) -> list[datetime | None]:
        """A column of dates and times, with None for blank cells."""
        orders = notation.date_orders({cell for cell in self.values(name) if type(cell) is str})
        order = orders.pop() if len(orders) == 1 else self.reading.date_order

        def read(cell: Any) -> datetime | None:
            if isinstance(cell, datetime):
                return cell
            text = (self.text_of(cell) or "").strip()
            if text.lower() in notation.MISSING:
                return None
            return notation.moment(text, order)

        return self.convert(name, read)


def is_text(column: Any) -> bool:
    """Whether this is an Arrow column of strings."""
    return not isinstance(column, list) and column.type in (pa.string(), pa.large_string())


def _as_list(column: Any) -> list[Any]:
    return column if isinstance(column, list) else column.to_pylist()


def _has(column: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _cast(column: Any, mark: str) -> np.ndarray | None:
    """The numbers, if Arrow can read them all: they then have no unit and no thousands mark."""
    if isinstance(column, list) or (mark == "," and is_text(column) and _has(column, r"\.")):
        return None
    if is_text(column):
        column = pc.replace_substring(column, ",", ".") if mark == "," else column
        if pc.min(pc.binary_length(column)).as_py() == 0:
            column = pc.if_else(pc.equal(column, ""), None, column)
    try:
        return np.asarray(column.cast(pa.float64(), safe=False))
    except pa.ArrowException:
        return None
