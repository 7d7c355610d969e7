"""Results as columns, and the formats that they can be written in."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from farsighted.errors import InputError

if TYPE_CHECKING:
    from farsighted.exchange import Entry
    from farsighted.media import Media

_TABLE_FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}
_FOLDER_FORMATS = ("folders", "imagefolder")


@dataclass
class Table:
    """Named columns of equal length. Iterating gives one dict a row."""

    columns: dict[str, Sequence[Any]]
    _media: Callable[[], Sequence[Media | None]] = field(repr=False, compare=False)
    _check_destination: Callable[[Path], None] = field(repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.columns["id"])

    def __getitem__(self, column: str) -> Sequence[Any]:
        return self.columns[column]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in zip(*self.columns.values(), strict=True):
            yield dict(zip(self.columns, row, strict=True))

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {', '.join(self.columns)}>"

    def write(
        self, destination: str | Path | BinaryIO, format: str | None = None, link: bool = False
    ) -> None:
        """Write csv, jsonl, parquet, folders or imagefolder; by default, as the name's ending says.

        With ``link``, the two folder formats link to the files in place of copying them.
        """
        from farsighted import exchange, media

        target = Path(destination) if isinstance(destination, str | Path) else destination
        format = check_format(target if isinstance(target, Path) else None, format)
        if isinstance(target, Path):
            self._check_destination(target)
        if isinstance(target, Path) and format == "folders":
            exchange.write_class_folders(self._entries(), target, link, copy=media.copy_media)
        elif isinstance(target, Path) and format == "imagefolder":
            several = any(isinstance(label, tuple) for label in self.columns.get("label", ()))
            exchange.write_imagefolder(
                self._entries(), target, link, copy=media.copy_media, multilabel=several
            )
        else:
            exchange.write_table(self.columns, target, format)

    def _entries(self) -> list[Entry]:
        """Each row with its file or text, for the formats that need them."""
        from farsighted.exchange import Entry

        entries = []
        labels = self.columns.get("label", [None] * len(self))
        for id, label, media in zip(self["id"], labels, self._media(), strict=True):
            if media is None:
                raise InputError(f"{id!r} is a bare vector, with no file or text: write a table")
            names = (label,) if isinstance(label, str) else label or ()
            entries.append(Entry(id, names, media.path, media.text, media.start, media.end))
        return entries


def check_format(file: Path | None, format: str | None) -> Any:
    """The format to write to ``file``, or to a stream where that is None."""
    formats = [*dict.fromkeys(_TABLE_FORMATS.values()), *_FOLDER_FORMATS]
    format = format or (_TABLE_FORMATS.get(file.suffix.lower()) if file else "csv")
    if format not in formats:
        raise InputError(f"choose a format from {', '.join(formats)}, or end the name in .csv")
    if file is None and format in _FOLDER_FORMATS:
        raise InputError(f"the format {format} makes a folder: name it with --out")
    return format
