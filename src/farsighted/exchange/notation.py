"""Numbers and dates as people write them. What could mean two things is an error."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
SYMBOLS = "%$€£¥₹₽₩"

_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")
_NUMBER = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[+-]?)(?P<before>[{SYMBOLS}]?) ?(?P<late_sign>-?)"
    r"(?P<whole>[1-9]\d{0,2}(?:,\d\d)*(?P<group>[., '])\d{3}(?:(?P=group)\d{3})*|\d*)"
    r"(?:(?!(?P=group))(?P<mark>[.,])(?P<fraction>\d*))?(?P<exponent>[eE][+-]?\d+)?"
    r" ?(?P<after>[^\d\s.,:()+-]{0,8})(?(bracket)\))"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(\. ?|[/: -])(\d{1,2}|[a-z]{3,9})(?:\2|,? )(\d{1,4})"
    r"(?:[t, ]+(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)? ?(am|pm)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?)?"
)
_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)[./-](\d\d?)[./-]\d")
_SINCE_1970 = re.compile(r"(?P<seconds>\d{10}(\.\d*)?)|\d{13}")
_MAIL_DATE = re.compile(r"[a-z]{3},? .* \d\d:\d\d:\d\d [a-z]{3}( \d{4})?")


class Numeral(NamedTuple):
    """A written number. ``digits`` keeps a lone mark that may be for decimals or thousands."""

    digits: str
    unit: str
    mark: str | None  # The decimal mark that it proves: 1,5 does and 1,500 does not.
    open_mark: str | None = None

    def value(self, mark: str | None) -> float:
        digits = self.digits
        if self.open_mark:
            if mark is None:
                raise ValueError(
                    f"is {digits!r}, which may show decimals or thousands: "
                    "give the decimal mark, as in --decimal . or --decimal ,"
                )
            digits = digits.replace(self.open_mark, "." if mark == self.open_mark else "")
        return float(digits) / 100 if self.unit == "%" else float(digits)


def numeral(text: str) -> Numeral | None:
    """Read ``-1.5e3``, ``1 250,5``, ``12.5%``, ``($1,250)`` or ``3 kg``. None for other text."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    at = _NUMBER.fullmatch(text.strip()) if len(text) < 400 else None
    if not at or not (at["whole"] or at["fraction"]):
        return None
    whole, group, mark, exponent = at["whole"], at["group"], at["mark"], at["exponent"] or ""
    sign = "-" if at["bracket"] or "-" in (at["sign"], at["late_sign"]) else ""
    unit = at["before"] + at["after"]
    if group in (".", ",") and not mark:
        if len(whole) - whole.index(group) > 4:
            mark = "," if group == "." else "."
        elif exponent or (group == "." and unit in ("$", "£")):
            return Numeral(sign + whole.replace(group, ".") + exponent, unit, group)
        elif unit not in ("$", "£"):
            return Numeral(sign + whole, unit, None, group)
    whole = re.sub(r"\D", "", whole) if group else whole
    return Numeral(f"{sign}{whole}.{at['fraction'] or 0}{exponent}", unit, mark)


def decimal_marks(numerals: Iterable[Numeral | None]) -> set[str]:
    return {each.mark for each in numerals if each and each.mark}


def duration(text: str) -> float | None:
    """The seconds in ``1:02`` or ``0:01:02.5``. None for other text."""
    if at := re.fullmatch(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)", text.strip()):
        return 3600 * int(at[1] or 0) + 60 * int(at[2]) + float(at[3].replace(",", "."))
    return None


def date_orders(texts: Iterable[str]) -> set[str]:
    """The orders that dates prove: 13/02/2024 does and 01/02/2024 does not."""
    dates = map(_DAY_AND_MONTH.match, texts)
    pairs = {(int(at[1]), int(at[2])) for at in dates if at}
    return {"dmy" if first > 12 else "mdy" for first, second in pairs if max(first, second) > 12}


def moment(text: str, order: str | None) -> datetime:
    """Read a date, with or without its time. ``order`` is for dates such as 01/02/2024."""
    try:
        if text[4:5] == "-" or text[8:9] == "T":
            return datetime.fromisoformat(text)
    except ValueError:
        pass
    text = " ".join(text.split())
    if at := _SINCE_1970.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1 if at["seconds"] else 1000), UTC)
    at, orders = _DATE.fullmatch(text.lower()), [order] if order else ["dmy", "mdy"]
    readings = set()
    for each in orders if at and (order or "." not in at[2]) else ["dmy"]:
        try:
            if at:
                readings.add(datetime.fromisoformat(_as_iso(at, each)))
            elif _MAIL_DATE.fullmatch(text.lower()):  # MTurk's "Tue Feb 19 12:12:05 PST 2019".
                readings.add(parsedate_to_datetime(text))
        except ValueError:
            continue
    if len(readings) > 1:
        raise ValueError(
            f"is {text!r}, which may begin with its day or its month: "
            "give --date-order dmy or --date-order mdy"
        )
    if not readings:
        raise ValueError(f"is {text[:40]!r}, not a date: write it as in 2024-05-31 14:05")
    return readings.pop()


def _as_iso(at: re.Match[str], order: str) -> str:
    first, _, second, third, hour, minute, seconds, half, zone = at.groups("")
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif len(third) == 4 or (len(third) == 2 and at[2] != ":"):
        is_day_first = second.isalpha() or (order == "dmy" and first.isdigit())
        day, month = (first, second) if is_day_first else (second, first)
        year = third if len(third) == 4 else ("20" if third < "69" else "19") + third
    else:
        raise ValueError("no year")
    number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    zone = "Z" if zone.isalpha() else zone
    return f"{year}-{number:02}-{int(day):02}T{hours:02}:{minute or '00'}{seconds}{zone}"
