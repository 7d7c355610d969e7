"""Tasks and a labelling configuration for Label Studio."""

import os
from collections.abc import Iterable, Sequence
from html import escape as escape_markup
from pathlib import Path
from typing import Any
from urllib.parse import quote

from farsighted.errors import InputError
from farsighted.exchange.cells import escape
from farsighted.exchange.records import ExportItem

_TAGS = {
    "image": '<Image name="item" value="$image" zoomControl="true"/>',
    "video": '<Video name="item" value="$video"/>\n  <Header value="$segment"/>',
    "text": '<Text name="item" value="$text"/>',
}


def label_studio_tasks(
    items: Sequence[ExportItem],
    suggestions: Sequence[Iterable[str] | str | None] | None,
    kind: str,
    document_root: str | os.PathLike[str] | None,
) -> list[dict[str, Any]]:
    """Tasks to save as JSON. Label Studio must serve local files from ``document_root``."""
    _check_kind(kind)
    tasks = []
    for item, suggested in zip(items, suggestions or [None] * len(items), strict=True):
        shown = item.text or "" if kind == "text" else _url(item, document_root)
        task: dict[str, Any] = {"data": {kind: shown, "farsighted_id": escape(item.id)}}
        if item.key:
            task["data"]["farsighted_key"] = item.key
        if kind == "video":
            task["data"]["segment"] = _instruction(item)
        if item.start is not None:
            task["data"] |= {"start": item.start, "end": item.end}
        if suggested:
            labels = [suggested] if isinstance(suggested, str) else sorted(suggested)
            choices = {"choices": [escape(label) for label in labels]}
            result = {"from_name": "label", "to_name": "item", "type": "choices", "value": choices}
            task["predictions"] = [{"model_version": "farsighted", "result": [result]}]
        tasks.append(task)
    return tasks


def label_studio_config(classes: Sequence[str], kind: str, multilabel: bool) -> str:
    """The XML to paste into a Label Studio project's labelling interface."""
    _check_kind(kind)
    how_many = "multiple" if multilabel else "single"
    lines = [
        "<View>",
        f"  {_TAGS[kind]}",
        f'  <Choices name="label" toName="item" choice="{how_many}">',
        *(f'    <Choice value="{escape_markup(escape(name))}"/>' for name in classes),
        "  </Choices>",
        "</View>",
    ]
    return "\n".join(lines) + "\n"


def _check_kind(kind: str) -> None:
    if kind not in _TAGS:
        raise InputError("Label Studio needs images, videos or texts to show: use CSV for vectors")


def _instruction(item: ExportItem) -> str:
    """Label Studio's player offers the whole file, so a segment's limits are given in words."""
    if item.start is None:
        return "Label the whole video."
    start, end = (f"{time // 60:.0f}:{time % 60:04.1f}" for time in (item.start, item.end or 0))
    return f"Label only the part from {start} to {end}."


def _url(item: ExportItem, document_root: str | os.PathLike[str] | None) -> str:
    if item.path is None:
        raise InputError(f"{item.id!r} has no file for Label Studio to show: use CSV for it")
    if item.path.startswith("s3://"):
        return item.path
    path, root = Path(item.path), Path(document_root or "/").absolute()
    if not path.is_relative_to(root):
        root = root.resolve()
    if not path.is_relative_to(root):
        raise InputError(f"{path} is outside the document root {root}: choose a folder above it")
    url = "/data/local-files/?d=" + quote(os.fsencode(path.relative_to(root).as_posix()))
    return url if item.start is None else f"{url}#t={item.start},{item.end}"
