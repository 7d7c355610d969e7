"""Listing the images, videos and texts under a folder."""

import os
import stat
from collections import deque
from pathlib import Path
from typing import NamedTuple

from farsighted.errors import InputError
from farsighted.media.files import S3_PREFIX, reason_for, split_s3, suffix_of
from farsighted.media.items import Kind
from farsighted.media.kinds import kind_of

_PROJECT_MARK = "farsighted.db"
_LITTER_NAMES = frozenset(
    {"__macosx", "@eadir", "$recycle.bin", "#recycle", "#snapshot", "lost+found", "icon\r"}
    | {"system volume information", "__pycache__"}
)
# Notes and previews that cameras, systems and tools leave beside the real files.
_COMPANION_SUFFIXES = frozenset(
    {"aae", "csv", "db", "ini", "json", "jsonl", "lnk", "lrv", "thm", "xml", "xmp", "yaml", "yml"}
)


class FoundFile(NamedTuple):
    """A file, by its path from the scanned folder, with forward slashes."""

    path: str
    kind: Kind
    size: int
    modified_ns: int


class Scan(NamedTuple):
    """The usable files of a folder, and the ``(path, reason)`` of the others."""

    files: list[FoundFile]
    skipped: list[tuple[str, str]]


def scan_folder(root: str) -> Scan:
    """List a folder or an ``s3://`` prefix, in order of path. Litter and projects are left out."""
    scan = Scan([], [])
    try:
        (_scan_s3 if root.startswith(S3_PREFIX) else _scan_disk)(root, scan)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot list {root} ({reason_for(error)}): check that it is there and readable"
        ) from error
    return Scan(sorted(scan.files), sorted(scan.skipped))


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER_NAMES


def _note_file(scan: Scan, path: str, location: str, size: int, modified_ns: int) -> None:
    if suffix_of(path) in _COMPANION_SUFFIXES:
        return
    kind = kind_of(location)
    if kind is None:
        scan.skipped.append((path, "not a supported image, video or text file"))
    elif size == 0:
        scan.skipped.append((path, "empty file"))
    else:
        scan.files.append(FoundFile(path, kind, size, modified_ns))


def _scan_disk(root: str, scan: Scan) -> None:
    top = Path(root).resolve()
    seen = set(top.parents)  # A link to a folder above would bring in the root's neighbours.
    waiting = deque([(top, "")])
    while waiting:
        folder, prefix = waiting.popleft()
        if folder in seen:
            continue
        seen.add(folder)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            if not prefix:
                raise
            scan.skipped.append((prefix, reason_for(error)))
            continue
        if prefix and any(entry.name == _PROJECT_MARK for entry in entries):
            continue
        for entry in entries:
            if _is_litter(entry.name):
                continue
            path = prefix + entry.name
            try:
                facts = entry.stat()
            except OSError as error:
                scan.skipped.append(
                    (path, "broken link" if entry.is_symlink() else reason_for(error))
                )
                continue
            if stat.S_ISREG(facts.st_mode):
                _note_file(scan, path, entry.path, facts.st_size, facts.st_mtime_ns)
            elif stat.S_ISDIR(facts.st_mode):
                # Links wait until last, so that a folder is listed under its own name.
                enqueue = waiting.append if entry.is_symlink() else waiting.appendleft
                enqueue((Path(entry.path).resolve(), path + "/"))


def _scan_s3(root: str, scan: Scan) -> None:
    from pyarrow import fs

    file_system, top = split_s3(root.rstrip("/"))
    listing = file_system.get_file_info(fs.FileSelector(top, recursive=True))
    files = {entry.path[len(top) + 1 :]: entry for entry in listing if entry.is_file}
    projects = tuple(
        path.removesuffix(_PROJECT_MARK) for path in files if path.endswith("/" + _PROJECT_MARK)
    )
    for path, entry in files.items():
        if not path.startswith(projects) and not any(map(_is_litter, path.split("/"))):
            _note_file(scan, path, S3_PREFIX + entry.path, entry.size, entry.mtime_ns)
