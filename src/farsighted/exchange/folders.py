"""Exports as folders of files: one folder for each class, or Hugging Face's imagefolder."""

import os
import re
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from farsighted.errors import InputError
from farsighted.exchange.records import ExportItem
from farsighted.exchange.table_writing import write_table

_NO_CLASS = "_none"
_LONGEST_NAME_BYTES = 200
# What some system forbids in a name, or would hide or drop.
_UNSAFE = re.compile(r'[\0-\x1f<>:"/\\|?*\ud800-\udfff]|^[. ]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)


# Copies (path, target, start, end), as `farsighted.media.copy_media` does.
Copy = Callable[[str, Path, float | None, float | None], None]


def write_class_folders(
    items: Iterable[ExportItem],
    folder: str | os.PathLike[str],
    link: bool = False,
    *,
    copy: Copy | None = None,
) -> None:
    """Put each item in ``folder/<class>/``, once for each of its labels.

    Segments of videos and files on S3 cannot be linked, and need ``copy``.
    """
    items = list(items)
    classes = _Names()
    labels = {label for item in items for label in item.labels}
    # Labels that are good names already have first claim on them.
    in_order = sorted(labels, key=lambda label: (_safe(label) != label, label))
    homes: dict[str | None, str] = {label: classes.claim(label) for label in in_order}
    homes[None] = classes.claim(_NO_CLASS)
    names = {label: _Names() for label in homes}
    with _new_folder(folder) as root:
        for item in items:
            for label in item.labels or (None,):
                name = names[label].claim(*_file_name(item))
                _place(item, root / homes[label] / name, link, copy)


def write_imagefolder(
    items: Iterable[ExportItem],
    folder: str | os.PathLike[str],
    link: bool = False,
    *,
    copy: Copy | None = None,
    multilabel: bool = False,
    is_video: Callable[[ExportItem], bool] = lambda item: False,
) -> None:
    """Put the items in ``folder/train/``, with the metadata that Hugging Face Datasets reads.

    A dataset holds one kind of file, so videos that come with images go in ``folder/videos/``.
    """
    items = list(items)
    multilabel = multilabel or any(len(item.labels) != 1 for item in items)
    images, videos = [item for item in items if not is_video(item)], list(filter(is_video, items))
    # Naming the split stops Datasets from guessing splits from words in the files' names.
    groups = {"train": images, "videos": videos} if images and videos else {"train": items}
    with _new_folder(folder) as root:
        for name, group in groups.items():
            names = _Names()
            columns: dict[str, list[Any]] = {
                "file_name": [names.claim(*_file_name(item)) for item in group],
                "id": [item.id for item in group],
                "label": [item.labels if multilabel else item.labels[0] for item in group],
            }
            for field in ("start", "end", "key"):
                if any(getattr(item, field) is not None for item in group):
                    columns[field] = [getattr(item, field) for item in group]
            (root / name).mkdir()
            for item, file_name in zip(group, columns["file_name"], strict=True):
                _place(item, root / name / file_name, link, copy)
            write_table(columns, root / name / "metadata.jsonl", "jsonl")


class _Names:
    """Hands out safe names that differ even where case and Unicode form do not count."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def claim(self, stem: str, suffix: str = "") -> str:
        stem = _safe(stem)
        name = stem + suffix
        first = key = _folded(name)
        while key in self._uses:
            self._uses[first] += 1
            name = f"{stem}~{self._uses[first]}{suffix}"
            key = _folded(name)
        self._uses[key] = 1
        return name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _safe(name: str) -> str:
    name = _UNSAFE.sub("_", name).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    name = _UNSAFE.sub("_", name).replace("%u", "_u")  # The cut may leave a space or dot last.
    return "_" + name if not name or _DEVICE.match(name) else name


def _file_name(item: ExportItem) -> tuple[str, str]:
    if item.path is None:
        return item.id, ".txt"
    path = Path(item.path)
    if item.start is not None:
        return f"{path.stem[:40]}_{item.start:.10g}s-{item.end:.10g}s", ".mp4"
    return (path.stem, path.suffix) if re.fullmatch(r"\.\w{1,8}", path.suffix) else (path.name, "")


@contextmanager
def _new_folder(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty folder to fill, which is emptied again if that fails."""
    root = Path(folder)
    try:
        root.mkdir(parents=True, exist_ok=True)
        if any(root.iterdir()):
            raise InputError(f"{root} is not empty: choose a new folder")
        try:
            yield root
        except BaseException:
            for made in root.iterdir():
                shutil.rmtree(made, ignore_errors=True)
            raise
    except OSError as error:
        raise InputError(
            f"cannot export to {root} ({error.strerror}: {error.filename}): "
            "check that there is room, and that the source is in place or has been relocated"
        ) from error


def _place(item: ExportItem, target: Path, link: bool, copy: Copy | None) -> None:
    target.parent.mkdir(exist_ok=True)
    if item.path is None:
        if item.text is None:
            raise InputError(f"{item.id!r} is only a vector, with no file: export a table instead")
        target.write_bytes(item.text.encode(errors="replace"))
    elif item.start is not None or item.path.startswith("s3://"):
        if copy is None:
            raise InputError(f"{item.id!r} is not a whole local file: export a table instead")
        copy(item.path, target, item.start, item.end)
    elif link:
        target.symlink_to(Path(item.path).resolve(strict=True))
    else:
        shutil.copyfile(item.path, target)
