"""Copying an item out of its source, which for a segment of a video means cutting it."""

import shutil
from pathlib import Path

from farsighted.errors import InputError, UnreadableError
from farsighted.media.files import open_file
from farsighted.media.transcoding import write_mp4


def copy_media(path: str, target: Path, start: float | None, end: float | None) -> None:
    """Copy a file from disk or S3, or save a segment of it as an MP4."""
    try:
        if start is not None:
            write_mp4(path, target, start, end)
            return
        with open_file(path) as source, target.open("xb") as copy:
            shutil.copyfileobj(source, copy)
    except UnreadableError as error:
        raise InputError(f"cannot copy {path} ({error}): check the file and the room") from error
