"""How names, ids, labels and sets of labels are spelt in a cell."""

import ast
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
_BRACKET = re.compile(r"\s*[\[{]")
_JSON_START = re.compile(r"""\s*[\[{]\s*["'\[{]""")


def name_key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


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
    if labels and not _BRACKET.match(joined) and split_labels(joined) == labels:
        return joined
    return json.dumps(labels, ensure_ascii=False)


def split_labels(text: str, multilabel: bool = True) -> list[str]:
    """Undo `join_labels`. People also separate with commas and semicolons, and tools write JSON."""
    if _BRACKET.match(text):
        for parse in (json.loads, ast.literal_eval):  # pandas writes lists as Python does.
            try:
                value = parse(text.strip())
            except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                continue
            return labels_in(value)
        if multilabel or _JSON_START.match(text):
            raise ValueError('is not a list of labels: write a|b or ["a", "b"]')
    if not multilabel:
        return [text]
    return [label for part in _LABEL_SEPARATORS.split(text) if (label := part.strip())]


def labels_in(value: Any) -> list[str]:
    """The labels in a list, in Label Studio's choices and taxonomies, or in MTurk's answers."""
    if isinstance(value, list | tuple):
        return [label for each in value for label in labels_in(each)]
    if not isinstance(value, dict):
        return [label] if (label := value if isinstance(value, str) else as_text(value)) else []
    if isinstance(paths := value.get("taxonomy"), list):
        return [" / ".join(labels_in(path)) for path in paths]
    if len(value) > 1 and all(type(each) is bool for each in value.values()):
        return [str(name) for name, is_ticked in value.items() if is_ticked]
    if len(value) == 1 and "text" not in value:
        return labels_in(*value.values())
    raise ValueError(
        f"holds {', '.join(map(str, list(value)[:6]))[:80] or 'an object'}, as a box, a span or a "
        "form does, and not a class of the whole item: name another column with --label-column"
    )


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
