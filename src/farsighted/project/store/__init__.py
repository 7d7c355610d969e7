"""A project's store. All SQL is in this package."""

from collections.abc import Iterable
from pathlib import Path

from farsighted.errors import InputError, ProjectError
from farsighted.project.store.answers import Answers
from farsighted.project.store.blocks import Blocks
from farsighted.project.store.database import Database
from farsighted.project.store.items import Items, StoredItem
from farsighted.project.store.reservations import Reservations
from farsighted.project.store.sources import Sources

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
        if self.is_blank:
            if not create:
                raise absent
            self.create_schema()
        self.folder = folder
        self.cache = folder / "cache"
        self.sources = Sources(self, folder)
        self.items = Items(self)
        self.blocks = Blocks(self)
        self.answers = Answers(self)
        self.reservations = Reservations(self)

    @property
    def multilabel(self) -> bool:
        return bool(self.setting("multilabel"))

    @property
    def cost_unit(self) -> str:
        return str(self.setting("cost_unit", "seconds"))

    def find(self, ids: Iterable[str]) -> list[StoredItem]:
        """The items with these ids, in order."""
        ids = [ids] if isinstance(ids, str) else [str(id) for id in ids]
        keys = self.items.keys_of(ids)
        for id in ids:
            if id not in keys:
                raise InputError(f"the project has no item with the id {id!r}")
        items = self.items.by_key(keys.values())
        return [items[keys[id]] for id in ids]
