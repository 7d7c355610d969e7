"""A project's store. All SQL is in this package."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from farsighted.errors import InputError, ProjectError
from farsighted.project.store import migrations
from farsighted.project.store.annotators import Annotators
from farsighted.project.store.answers import Answers
from farsighted.project.store.audits import Audits
from farsighted.project.store.classes import Classes
from farsighted.project.store.database import Database
from farsighted.project.store.items import Items, StoredItem
from farsighted.project.store.metadata import Metadata
from farsighted.project.store.reservations import Reservations
from farsighted.project.store.sources import Sources
from farsighted.project.store.views import VectorFiles

FILE_NAME = "farsighted.db"


class Store(Database):
    """The database in a project's folder, with one attribute for each group of tables."""

    def __init__(self, folder: Path, create: bool = False) -> None:
        absent = ProjectError(f"no project at {folder}: make one with 'farsighted add'")
        if create:
            folder.mkdir(parents=True, exist_ok=True)
        elif not (folder / FILE_NAME).is_file():
            raise absent
        super().__init__(folder / FILE_NAME)
        if self.format_version == 0:
            if not create:
                raise absent
            migrations.create(self)
        migrations.upgrade(self)
        self.folder = folder
        self.cache = folder / "cache"
        self.sources = Sources(self, folder)
        self.items = Items(self)
        self.metadata = Metadata(self)
        self.views = VectorFiles(self)
        self.classes = Classes(self)
        self.annotators = Annotators(self)
        self.answers = Answers(self)
        self.audits = Audits(self)
        self.reservations = Reservations(self)

    @property
    def multilabel(self) -> bool:
        return bool(self.setting("multilabel"))

    @property
    def cost_unit(self) -> str:
        return str(self.setting("cost_unit", "seconds"))

    @cached_property
    def key_prefix(self) -> str:
        """Marks this project's keys, in a form that no spreadsheet takes for a number or date."""
        return f"k{self.setting('uid', '')[:6]}_"

    def compact(self) -> None:
        """Rewrite the database, so that nothing deleted lingers in its free space."""
        self.run("VACUUM")

    def key_of(self, item: int) -> str:
        """An item's key as users see it."""
        return f"{self.key_prefix}{item}"

    def item_of(self, key: str) -> int | None:
        """The reverse of `key_of`; None for any other text."""
        number = key.removeprefix(self.key_prefix)
        is_ours = number != key and number.isascii() and number.isdecimal() and len(number) < 19
        return int(number) if is_ours else None

    def find(self, ids: Iterable[str], removed: bool = False) -> list[StoredItem]:
        """The items with these ids or keys, in order. ``removed`` ones must be asked for."""
        ids = [ids] if isinstance(ids, str) else [str(id) for id in ids]
        keys = {id: key for id in ids if (key := self.item_of(id)) is not None}
        keys |= self.items.keys_of(id for id in ids if id not in keys)
        items = self.items.by_key(keys.values())
        for id in ids:
            if keys.get(id) not in items:
                raise InputError(f"the project has no item with the id {id!r}")
            if items[keys[id]].removed and not removed:
                raise InputError(f"the item {id!r} was removed from the project")
        return [items[keys[id]] for id in ids]
