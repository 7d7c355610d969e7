"""Conditions on items' metadata, such as ``site=river`` or ``captured_at>=2024-05``."""

from __future__ import annotations

import datetime
import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from farsighted.errors import InputError
from farsighted.project.store.metadata import FOLDER

if TYPE_CHECKING:
    import numpy as np

    from farsighted.project.store import Store

Where = str | Sequence[str] | Mapping[str, Any] | None

_log = logging.getLogger(__name__)

_COMPARISON = r"\s*(!=|<=|>=|==|=|<|>)\s*(.*?)\s*"
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d+)?)?)?)?)?")
_TO_THE_SECOND = len("2024-05-01T12:00:00")


class _Condition(NamedTuple):
    column: str
    operator: str
    value: str


def conditions(where: Where) -> list[str]:
    """The conditions as strings, to store or compare."""
    if isinstance(where, Mapping):
        return [text for name, value in where.items() for text in _spell(name, value)]
    texts = [where] if isinstance(where, str) else list(() if where is None else where)
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"where must be a mapping, or strings such as 'site=river', not {where!r}")
    return texts


def matching_keys(store: Store, where: Where) -> np.ndarray:
    """A mask over item keys. Several ``=`` on one column allow any; all else must hold."""
    import numpy as np

    columns, by_column = store.metadata.columns(), defaultdict(list)
    for text in conditions(where):
        condition = _parse(text, columns)
        by_column[condition.column].append(condition)
    mask = np.ones(store.items.last_key() + 1, dtype=bool)
    for column, wanted in by_column.items():
        meets = np.full(len(mask), _test([None], wanted)[0])
        for first, cells in store.metadata.runs(column):
            run = meets[first : first + len(cells)]
            run[:] = _test(cells, wanted)[: len(run)]
        if not meets[1:].any():
            _log.warning("No item meets %s.", ", ".join("".join(each) for each in wanted))
        mask &= meets
    mask[0] = False
    return mask


def _spell(column: str, value: Any) -> Iterator[str]:
    if isinstance(value, slice | range):
        high = "<" if isinstance(value, range) else "<="
        bounds = ((">=", value.start), (high, value.stop))
        yield from (f"{column}{sign}{_text(end)}" for sign, end in bounds if end is not None)
    elif isinstance(value, Iterable) and not isinstance(value, str):
        if not (value := list(value)):
            raise InputError(f"where gives no value for {column!r}: name at least one")
        yield from sorted(f"{column}={_text(each)}" for each in value)
    else:
        yield f"{column}={_text(value)}"


def _text(value: Any) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat()
    return "" if value is None else str(value)


def _parse(text: str, columns: list[str]) -> _Condition:
    # Known names first, since a name may itself hold a sign such as "<".
    for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE):
        for column in sorted(columns, key=len, reverse=True):
            if match := re.fullmatch(rf"\s*{re.escape(column)}{_COMPARISON}", text, flags):
                return _Condition(column, match[1].replace("==", "="), match[2])
    if not (match := re.fullmatch(f"(.+?){_COMPARISON}", text, re.DOTALL)):
        raise InputError(f"{text!r} is not a condition: write it as in site=river or depth>=2")
    remedy = f"choose from {', '.join(columns)}" if columns else "add a table of them by id"
    raise InputError(f"the items have no column {match[1].strip()!r}: {remedy}")


def _test(cells: list[Any], wanted: list[_Condition]) -> np.ndarray:
    import numpy as np

    allowed = [_equal(cells, each) for each in wanted if each.operator == "="]
    meets = np.any(allowed, axis=0) if allowed else np.ones(len(cells), dtype=bool)
    for each in wanted:
        if each.operator != "=":
            meets &= ~_equal(cells, each) if each.operator == "!=" else _compare(cells, each)
    return meets


def _equal(cells: list[Any], condition: _Condition) -> np.ndarray:
    import numpy as np

    column, _, value = condition
    low, dots, high = (part.strip() for part in value.partition(".."))
    if dots and all(_DATE.fullmatch(end) or _number(end) is not None for end in (low, high)):
        above = _compare(cells, _Condition(column, ">=", low))
        return above & _compare(cells, _Condition(column, "<=", high))
    truth = {"true": True, "false": False}.get(value.lower())
    same: set[Any] = {value, *(other for other in (_number(value), truth) if other is not None)}
    if not value:
        same.add(None)
    # A folder holds its subfolders, and a day its hours.
    if column == FOLDER and value:
        same.add(value := value.replace("\\", "/").rstrip("/"))
        starts: tuple[str, ...] = (value + "/",)
    elif _is_date(value, cells):
        starts = tuple(value.replace(" ", "T") + next for next in "-T :.+Z")
        same.add(value.replace(" ", "T"))
    else:
        return np.fromiter(map(same.__contains__, cells), bool)
    return np.array([c in same or (type(c) is str and c.startswith(starts)) for c in cells])


def _compare(cells: list[Any], condition: _Condition) -> np.ndarray:
    """Blank cells lie in no range."""
    import numpy as np

    column, operator, value = condition
    low: Any = _number(value)
    is_date = _is_date(value, cells)
    if not is_date and low is None:
        raise InputError(
            f"{column}{operator}{value} is not a range: give a number, or a date as in 2024-05-31"
        )
    try:
        if is_date:
            values = np.array([c and c[:_TO_THE_SECOND] for c in cells], dtype="datetime64[s]")
            low = np.datetime64(value[:_TO_THE_SECOND])
            high = low + 1  # The end of that year, month, day or minute.
        else:
            values, high = np.array(cells, dtype=float), np.nextafter(low, np.inf)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"cannot compare {column!r} with {value} ({error}): "
            f"use = or !=, or give that column only {'ISO dates' if is_date else 'numbers'}"
        ) from error
    if operator.startswith("<"):
        return values < (high if operator == "<=" else low)
    return values >= (low if operator == ">=" else high)


def _is_date(value: str, cells: list[Any]) -> bool:
    """Four digits are a year only among dates."""
    is_year = re.fullmatch(r"\d{4}", value) and _DATE.match(str(next(filter(None, cells), "")))
    return bool(is_year or _DATE.fullmatch(value))


def _number(text: str) -> float | None:
    try:
        number = int(text) if re.fullmatch(r"[+-]?\d{1,30}", text) else float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None
