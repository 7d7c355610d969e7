"""The folders, tables and arrays that a project's items came from."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from farsighted import media
from farsighted.errors import UnreadableError
from farsighted.project.store.database import Database
from farsighted.project.store.items import Entry, Items, StoredItem

FRAME_FILES = "files"


@dataclass
class Source:
    """``location`` is an absolute path or a URL; ``options`` say how it was read.

    All frames make one source, ``from_frames``, whose location is the project's folder for the
    pictures that they held.
    """

    location: str
    is_folder: bool
    key: int = 0
    prefix: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    from_frames: bool = False
    has_ids: bool = False
    checked_ns: int | None = None  # Its files were as stored at this time. Format 1 has none.
    columns: dict[str, Any] | None = None  # A table's, as `ItemColumns.to_json` gives them.

    @property
    def is_remote(self) -> bool:
        return "://" in self.location

    @property
    def name(self) -> str:
        place = Path(self.location)
        if self.from_frames:
            return "frame"
        return (place.name if self.is_folder else place.stem) or "source"

    def locate(self, path: str) -> str:
        """The full place of an item's file."""
        if "://" in path:
            return path
        if self.is_remote:
            return f"{self.location}/{path}"
        root = self.location if self.is_folder else os.path.dirname(self.location)  # noqa: PTH120
        return os.path.normpath(os.path.join(root, path))  # noqa: PTH118 (Path is slow)

    def folder_of(self, path: str, name: str = "") -> str:
        """A file's folder as its id shows it, or that folder's own name if its id shows none."""
        if self.from_frames:  # Their paths are stored in full, but named as they were given.
            named = path if self.has_ids else name
        else:
            named = self.prefix + path if self.is_folder else path
        return named.rpartition("/")[0] or Path(self.locate(path)).parent.name

    def was_touched(self, path: str) -> bool:
        """Whether a file may have changed since it was checked, whatever time it claims."""
        try:
            return os.stat(self.locate(path)).st_ctime_ns > (self.checked_ns or 0)  # noqa: PTH116
        except OSError:
            return False

    def media_of(self, entry: Entry) -> media.Media:
        """What the entry points at, unchecked."""
        path = None if entry.path is None else self.locate(entry.path)
        return media.Media(entry.kind, path, entry.text, entry.start, entry.end)


class Sources:
    def __init__(self, database: Database, project: Path = Path()) -> None:
        self._database = database
        self._project = project

    def all(self) -> dict[int, Source]:
        sources = {}
        for key, description in self._database.run("SELECT key, description FROM sources"):
            fields = json.loads(description)
            nearby = fields.pop("from_project")
            source = sources[key] = Source(**fields | {"key": key})
            if source.from_frames:
                source.location = str(self._project / FRAME_FILES)
            # A project and its source that moved together still find each other.
            elif nearby and self._project.is_absolute() and not Path(source.location).exists():
                beside = self._project / nearby
                source.location = str(beside.resolve()) if beside.exists() else source.location
        return sources

    def save(self, source: Source) -> None:
        description = asdict(source) | {"from_project": self._from_project(source)}
        del description["key"]
        with self._database.transaction():
            source.key = source.key or self._database.value("SELECT count(*) + 1 FROM sources")
            self._database.run(
                "INSERT OR REPLACE INTO sources VALUES (?, ?)", source.key, json.dumps(description)
            )

    def skipped(self, source: int | None = None) -> list[tuple[str, str]]:
        """Each file that could not be read, with the reason, in one source or in all."""
        skipped = Items(self._database).unreadable() + [
            (key, found.prefix + path, reason)
            for key, found in self.all().items()
            for path, reason in found.skipped
        ]
        return sorted((id, reason) for key, id, reason in skipped if source in (None, key))

    def media_of(self, items: Sequence[StoredItem]) -> list[media.Media | None]:
        """What to show of each item: None for a bare vector, or if its file holds something else.

        Files are checked now, since one may have been overwritten after the last `add`.
        """
        sources, found = self.all(), []
        for item in items:
            source = sources[item.source]
            content = source.media_of(item.entry) if item.entry.kind else None
            found.append(content if content and self._still_holds(content, item, source) else None)
        return found

    def _still_holds(self, content: media.Media, item: StoredItem, source: Source) -> bool:
        entry = item.entry
        if content.path is None:
            return True
        if entry.size is None or "://" in content.path:
            return not item.replaced
        try:
            status = os.stat(content.path)  # noqa: PTH116
        except OSError:
            return not item.replaced  # Whoever opens it says that it is gone.
        if (status.st_size, status.st_mtime_ns) == (entry.size, entry.modified_ns):
            is_touched = entry.hash and source.checked_ns and status.st_ctime_ns > source.checked_ns
            return not (item.replaced or is_touched) or self._has_same_content(content, item)
        if entry.hash is None:
            return not item.missing and status.st_size == entry.size
        return self._has_same_content(content, item)

    def _has_same_content(self, content: media.Media, item: StoredItem) -> bool:
        try:
            if media.content_hash(content.path or "") == item.entry.hash:
                return True
            old = Items(self._database).fingerprints([item.key]).get(item.key)
            if old is None or item.missing:
                return False
            encoding = self._database.setting("encoding")
            return media.same_appearance(old, media.fingerprint(content, encoding))
        except UnreadableError:
            return False

    def _from_project(self, source: Source) -> str | None:
        if source.is_remote or Path(source.location).anchor != self._project.anchor:
            return None
        return Path(os.path.relpath(source.location, self._project)).as_posix()
