"""The folders, tables and arrays that a project's items came from."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from farsighted.project.store.database import Database
from farsighted.project.store.items import Entry

if TYPE_CHECKING:
    from farsighted.media import Media


@dataclass
class Source:
    """``location`` is an absolute path or a URL; ``options`` say how it was read."""

    location: str
    is_folder: bool
    key: int = 0
    prefix: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)

    @property
    def is_remote(self) -> bool:
        return "://" in self.location

    @property
    def name(self) -> str:
        place = Path(self.location)
        return (place.name if self.is_folder else place.stem) or "source"

    def locate(self, path: str) -> str:
        """The full place of an item's file."""
        if "://" in path:
            return path
        if self.is_remote:
            return f"{self.location}/{path}"
        root = Path(self.location) if self.is_folder else Path(self.location).parent
        return os.path.normpath(root / path)

    def media_of(self, entry: Entry) -> "Media":
        from farsighted.media import Media

        path = None if entry.path is None else self.locate(entry.path)
        return Media(entry.kind, path, entry.text, entry.start, entry.end)


class Sources:
    def __init__(self, database: Database, project: Path) -> None:
        self._database = database
        self._project = project

    def all(self) -> dict[int, Source]:
        sources = {}
        for key, description in self._database.run("SELECT key, description FROM sources"):
            fields = json.loads(description)
            nearby = fields.pop("from_project")
            source = sources[key] = Source(**fields | {"key": key})
            # A project and its source that moved together still find each other.
            if nearby and not Path(source.location).exists() and (self._project / nearby).exists():
                source.location = str((self._project / nearby).resolve())
        return sources

    def save(self, source: Source) -> None:
        description = asdict(source) | {"from_project": self._from_project(source)}
        del description["key"]
        with self._database.transaction():
            source.key = source.key or self._database.value("SELECT count(*) + 1 FROM sources")
            self._database.run(
                "INSERT OR REPLACE INTO sources VALUES (?, ?)", source.key, json.dumps(description)
            )

    def _from_project(self, source: Source) -> str | None:
        if source.is_remote or Path(source.location).anchor != self._project.anchor:
            return None
        return Path(os.path.relpath(source.location, self._project)).as_posix()
