"""Class names: what is allowed, and catching two spellings of one class."""

import unicodedata
from collections.abc import Iterable

from farsighted.errors import InputError
from farsighted.project.consensus import ClassKeys
from farsighted.project.records import Labels
from farsighted.project.store import Store

MOST_CLASSES = 10_000
LONGEST_NAME = 200


def check_names(uses: Iterable[tuple[str, str]], classes: Iterable[str]) -> list[str]:
    """Check each ``(name, where it was used)``, and return the names of new classes."""
    known = dict.fromkeys(classes)
    spellings = {_folded(name): name for name in known}
    new: list[str] = []
    problems: dict[str, list[str]] = {}
    for name, place in uses:
        name = canonical(name)
        if name in known:
            continue
        if problem := _problem_with(name, spellings):
            problems.setdefault(problem, []).append(place)
            continue
        known[name], spellings[_folded(name)] = None, name
        new.append(name)
        if len(known) > MOST_CLASSES:
            raise InputError(f"that makes over {MOST_CLASSES:,} classes: is it the label column?")
    if problems:
        raise InputError(
            some_of(
                [f"{problem} ({some_of(places)})" for problem, places in problems.items()], "; "
            )
        )
    return new


def canonical(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def some_of(things: list[str], separator: str = ", ", most: int = 5) -> str:
    rest = f" and {len(things) - most} more" if len(things) > most else ""
    return separator.join(things[:most]) + rest


class ClassNames:
    """A project's classes. The log holds their keys, so a class can be renamed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read()

    def add(self, uses: Iterable[tuple[str, str]]) -> None:
        self._store.answers.add_classes(check_names(uses, self.keys))
        self._read()

    def rename(self, old: str, new: str) -> None:
        key = self.key(old)
        others = [name for name, other in self.keys.items() if other != key]
        if not check_names([(new, "the new name")], others):
            raise InputError(f"there is already a class {new!r}: choose another name")
        self._store.answers.rename_class(key, canonical(new))

    def key(self, name: str) -> int:
        if canonical(name) not in self.keys:
            raise InputError(f"there is no class {name!r} (classes: {_listed(self.keys)})")
        return self.keys[canonical(name)]

    def key_with_example(self, name: str) -> int:
        shown = [self.names[key] for key in self._store.answers.class_counts()]
        if canonical(name) not in shown:
            raise InputError(
                f"no item is labelled {name!r}: label one example first "
                f"(classes with examples: {_listed(shown)})"
            )
        return self.key(name)

    def encode(self, labels: Labels) -> ClassKeys:
        return tuple(sorted({self.keys[canonical(name)] for name in labels}))

    def decode(self, classes: ClassKeys) -> Labels:
        return tuple(self.names[key] for key in classes)

    def _read(self) -> None:
        self.names = self._store.answers.classes()
        self.keys = {name: key for key, name in self.names.items()}


def _problem_with(name: str, spellings: dict[str, str]) -> str | None:
    if not name.strip():
        return "a class needs a name"
    if len(name) > LONGEST_NAME:
        return f"the label {name[:30]!r}... is over {LONGEST_NAME} characters long"
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        return f"the label {name!r} holds a control character or an undecodable byte"
    if twin := spellings.get(_folded(name)):
        return f"{name!r} differs from the class {twin!r} only by case or spaces: spell them alike"
    return None


def _listed(names: Iterable[str]) -> str:
    return some_of([repr(name) for name in names], most=10) or "none yet"


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).split()).casefold()
