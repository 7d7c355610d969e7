"""Results as columns, and the formats that they can be written in."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from farsighted import exchange
from farsighted.errors import InputError

if TYPE_CHECKING:
    from farsighted.media import Media

_log = logging.getLogger(__name__)

_TABLE_FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}
_FOLDER_FORMATS = ("folders", "imagefolder")


class Table:
    """Named columns of equal length.

    ``table["id"]`` is a list, and iterating gives one dict a row. ``polars.DataFrame(table)``,
    ``pyarrow.table(table)`` and ``pandas.DataFrame(table.columns)`` make frames.
    """

    def __init__(
        self,
        columns: dict[str, Any],
        media: Callable[[], Sequence[Media | None]],
        check_destination: Callable[[Path], None],
        note_written: Callable[[Path], None] = lambda file: None,
    ) -> None:
        self._columns = dict(columns)  # NumPy and Arrow arrays become lists when first asked for.
        self._media, self._check_destination = media, check_destination
        self._note_written = note_written
        self._lists: dict[str, list[Any]] = {}

    @property
    def columns(self) -> dict[str, list[Any]]:
        """Every column, by name."""
        return {name: self[name] for name in self._columns}

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __getitem__(self, column: str) -> list[Any]:
        if column not in self._lists:
            self._lists[column] = exchange.as_list(self._columns[column])
        return self._lists[column]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in zip(*self.columns.values(), strict=True):
            yield dict(zip(self._columns, row, strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.columns == other.columns

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {', '.join(self._columns)}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return exchange.as_arrow(self._columns).__arrow_c_stream__(requested_schema)

    def write(
        self, destination: str | Path | BinaryIO, format: str | None = None, link: bool = False
    ) -> None:
        """Write csv, jsonl, parquet, folders or imagefolder; by default, as the name's ending says.

        With ``link``, the two folder formats link to the files in place of copying them.
        """
        target = Path(destination) if isinstance(destination, str | Path) else destination
        format = check_format(target if isinstance(target, Path) else None, format)
        if isinstance(target, Path):
            self._check_destination(target)
        if isinstance(target, Path) and format in _FOLDER_FORMATS:
            self._write_folder(target, format, link)
        else:
            exchange.write_table(self._columns, target, format)
            if isinstance(target, Path):
                self._note_written(target)

    def _write_folder(self, folder: Path, format: str, link: bool) -> None:
        from farsighted.media import copy_media

        labels, keys = (
            self[name] if name in self._columns else [None] * len(self) for name in ("label", "key")
        )
        items, videos, lacking = [], set(), []
        for id, label, key, media in zip(self["id"], labels, keys, self._media(), strict=True):
            if media is None or _is_gone(media.path):
                lacking.append(id)
                continue
            names = (label,) if isinstance(label, str) else label or ()
            shown = media.path, media.text, media.start, media.end
            items.append(exchange.ExportItem(id, names, *shown, key))
            if media.kind == "video":
                videos.add(media.path)
        if lacking and not items:
            raise InputError(
                f"{lacking[0]!r} has no file or text to put in a folder, nor has any other row: "
                "if the source has moved or changed, add it again; otherwise write a table"
            )
        if lacking:
            _log.warning(
                "Left out %d item(s) whose file is gone or overwritten, %r for one.",
                len(lacking),
                lacking[0],
            )
        if format == "folders":
            exchange.write_class_folders(items, folder, link, copy=copy_media)
            return
        exchange.write_imagefolder(
            items,
            folder,
            link,
            copy=copy_media,
            multilabel=any(isinstance(label, tuple) for label in labels),
            is_video=lambda item: item.path in videos,
        )
        if (folder / "videos").exists():
            _log.info(
                "A dataset holds one kind of file, so the videos are in %s", folder / "videos"
            )


def _is_gone(path: str | None) -> bool:
    return path is not None and "://" not in path and not Path(path).exists()


def check_format(file: Path | None, format: str | None) -> str:
    """The format to write to ``file``, or to a stream where that is None."""
    formats = [*dict.fromkeys(_TABLE_FORMATS.values()), *_FOLDER_FORMATS]
    format = format or (_TABLE_FORMATS.get(file.suffix.lower()) if file else "csv")
    if format not in formats:
        raise InputError(f"choose a format from {', '.join(formats)}, or end the name in .csv")
    if file is None and format in _FOLDER_FORMATS:
        raise InputError(f"the format {format} makes a folder: name it with --out")
    return format
