"""A table from any format: columns found by name, and cells read as text, labels or numbers."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from farsighted.errors import InputError
from farsighted.exchange.cells import as_text, split_labels, unguard

Value = TypeVar("Value")

_MISSING_NUMBERS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}", "-", " '\N{RIGHT SINGLE QUOTATION MARK}")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


def name_key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass
class Table:
    """Named columns, each a list or an Arrow array, with the file's number for every row."""

    source: str
    names: list[str]
    columns: list[Any]
    rows: Sequence[int]
    delimiter: str | None = None  # Only CSV has one.
    is_sheet: bool = False  # CSV and Excel, where text may carry a formula guard.
    row_word: str = "row"

    def place(self, index: int) -> str:
        """Where a row is, as the file's owner would look for it."""
        return f"{self.row_word} {self.rows[index]}"

    def error(self, problem: str, index: int | None = None) -> InputError:
        """An error that names the file, and the row if there is one."""
        where = self.source if index is None else f"{self.source}, {self.place(index)}"
        return InputError(f"{where}: {problem}")

    def find(self, chosen: str | None, usual: Iterable[str] = ()) -> str | None:
        """The column that the user chose, or else the first of the usual names."""
        # A tool's prefix may be left out of a chosen name.
        spellings = [prefix + (chosen or "") for prefix in ("", "Input.", "Answer.", "data.")]
        for wanted in usual if chosen is None else spellings:
            matches = [name for name in self.names if name == wanted] or [
                name for name in self.names if name_key(name) == name_key(wanted)
            ]
            if len(matches) > 1:
                raise self.error(
                    f"{len(matches)} columns are called {wanted!r}: rename all but one"
                )
            if matches:
                return matches[0]
        if chosen is not None:
            raise self.error(f"there is no column {chosen!r}: choose from {self.listing()}")
        return None

    def listing(self, names: Sequence[str] | None = None) -> str:
        """Column names for a message."""
        names = self.names if names is None else names
        return ", ".join(repr(name[:40]) for name in names[:40]) + (", ..." * (len(names) > 40))

    def column(self, name: str) -> Any:
        """A column as it is held."""
        return self.columns[self.names.index(name)]

    def values(self, name: str) -> list[Any]:
        """A column as Python values."""
        column = self.column(name)
        return column if isinstance(column, list) else column.to_pylist()

    def keep(self, indices: Sequence[int]) -> None:
        """Drop all other rows."""
        if len(indices) < len(self.rows):
            self.rows = [self.rows[index] for index in indices]
            self.columns = [
                column.take(indices)
                if indices and not isinstance(column, list)
                else [column[index] for index in indices]
                for column in self.columns
            ]

    def convert(self, name: str, read: Callable[[Any], Value]) -> list[Value]:
        """Read every cell of a column. A ValueError is reported with its row."""
        results: list[Value] = []
        try:
            for value in self.values(name):
                results.append(read(value))
        except ValueError as error:
            raise self.error(f"{name!r} {error}", len(results)) from error
        return results

    def texts(self, name: str | None) -> list[str | None]:
        """A column as text, with None for blank cells. No name gives a blank column."""
        return [None] * len(self.rows) if name is None else self.convert(name, self.text_of)

    def text_of(self, value: Any) -> str | None:
        """One cell as text."""
        text = as_text(value)
        if text is None or not self.is_sheet:
            return text
        return None if text.isspace() else unguard(text)

    def labels(self, name: str, multilabel: bool) -> list[tuple[str, ...] | None]:
        """A column of labels, with None for blank cells."""
        known: dict[str, tuple[str, ...] | None] = {}

        def read(value: Any) -> tuple[str, ...] | None:
            if not isinstance(value, str):
                return self.labels_of(value, multilabel)
            if value not in known:
                known[value] = self.labels_of(value, multilabel)
            return known[value]

        return self.convert(name, read)

    def labels_of(self, value: Any, multilabel: bool) -> tuple[str, ...] | None:
        """One cell as labels."""
        if isinstance(value, str | bytes) or not hasattr(value, "__len__"):
            text = self.text_of(value)
            if text is None or not multilabel:
                return None if text is None else (text,)
            try:
                labels = [
                    each if isinstance(each, str) else as_text(each) for each in split_labels(text)
                ]
            except (ValueError, RecursionError) as error:
                raise ValueError('is not a list of labels: write a|b or ["a", "b"]') from error
        elif isinstance(value, dict):
            raise ValueError("holds an object, not a label: choose another column")
        else:
            labels = [as_text(each) for each in value]
        distinct = tuple(dict.fromkeys(filter(None, labels)))
        if len(distinct) > 1 and not multilabel:
            raise ValueError("has several labels: keep one, or use a multi-label project")
        return distinct if distinct or multilabel else None

    def numbers(self, name: str) -> list[float]:
        """A column of numbers, with NaN for blank cells and a decimal point or comma."""
        written = {value for value in self.values(name) if isinstance(value, str)}
        marks = {mark for text in written if (mark := _decimal_mark(text.strip()))}
        if not marks and all("." in text for text in written if text):
            marks = {"."}  # A column of thousands would hold some smaller numbers.
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        usual_mark = "," if self.delimiter == ";" else "."
        return self.convert(name, lambda value: _number(value, marks, usual_mark))


def _decimal_mark(text: str) -> str | None:
    """The decimal mark that a number proves, if it does: 1,5 does and 1,500 does not."""
    last = max(".,", key=text.rfind)
    return last if last in text and not _GROUPED[last].fullmatch(text) else None


def _number(value: Any, marks: set[str], usual_mark: str) -> float:
    """``marks`` are the decimal marks proved in this column, and ``usual_mark`` is the file's."""
    if type(value) in (int, float):
        return float(value)
    text = unicodedata.normalize("NFKC", "" if value is None else str(value)).translate(_TYPOGRAPHY)
    if text.strip().casefold() in _MISSING_NUMBERS:
        return math.nan
    mark = _decimal_mark(text.strip()) if isinstance(value, str) else "."
    if mark is None and len(marks) == 1:
        (mark,) = marks
    elif mark is None and (marks or usual_mark not in text) and re.search("[.,]", text):
        raise ValueError(
            f"is {value!r}, which may show decimals or thousands: "
            "write it without a thousands mark, or with one more decimal"
        )
    mark = mark or usual_mark
    grouping = "." if mark == "," else ","
    whole, _, fraction = text.strip().partition(mark)
    if _GROUPED[grouping].fullmatch(whole):
        whole = whole.replace(grouping, "")
    try:
        return float(f"{whole}.{fraction}" if fraction else whole)
    except ValueError:
        raise ValueError(f"is {str(value)[:40]!r}, not a number: write it as in 4.5") from None
