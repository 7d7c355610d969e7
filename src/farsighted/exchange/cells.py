"""How ids, labels and sets of labels are spelt in a cell. Each spelling is undone exactly."""

import json
import re
from collections.abc import Iterable
from datetime import datetime, time
from typing import Any

# Python holds a file name's undecodable bytes as lone surrogates, which UTF-8 cannot carry.
_ESCAPE_CODE = r"u(D[89A-F][0-9A-F]{2}|0025)"
_TO_ESCAPE = re.compile(rf"[\ud800-\udfff]|%(?={_ESCAPE_CODE})")
_ESCAPED = re.compile("%" + _ESCAPE_CODE)

# Text that a spreadsheet would run as a formula, or that would pass for a blank cell.
_RISKY = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*( *[=+\-@\t\r\0]|\s+\Z)")
_LABEL_SEPARATORS = re.compile(r"[|;,]")


def escape(text: str) -> str:
    """Write undecodable bytes as ``%uDCE9``."""
    if text.isascii() and "%u" not in text:
        return text
    return _TO_ESCAPE.sub(lambda match: f"%u{ord(match[0]):04X}", text)


def unescape(text: str) -> str:
    """Undo `escape`."""
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text) if "%u" in text else text


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet might run."""
    return "'" + text if _RISKY.match(text) else text


def unguard(text: str) -> str:
    """Undo `guard`."""
    return text[1:] if text[0] == "'" and _RISKY.match(text, 1) else text


def join_labels(labels: Iterable[str]) -> str:
    """A set of labels as ``cat|dog``, or as a JSON list where that would not read back."""
    labels = list(labels)
    joined = "|".join(labels)
    is_plain = labels and not joined.lstrip().startswith("[") and split_labels(joined) == labels
    return joined if is_plain else json.dumps(labels, ensure_ascii=False)


def split_labels(cell: str) -> list[Any]:
    """Undo `join_labels`. People also separate labels with commas and semicolons."""
    if cell.lstrip().startswith("["):
        return list(json.loads(cell))
    return [label for part in _LABEL_SEPARATORS.split(cell) if (label := part.strip())]


def as_text(value: Any) -> str | None:
    """A typed cell as the text that its owner sees, or None if it is blank."""
    if isinstance(value, str):
        return unescape(value) or None
    if value is None or value != value:
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if hasattr(value, "__len__"):
        raise ValueError("holds several values where one is expected")
    return str(value)
