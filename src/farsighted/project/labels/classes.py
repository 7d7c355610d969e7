"""Class names: what is allowed, which class a name means, and renaming, merging and deleting."""

import re
import unicodedata
from collections.abc import Iterable

from farsighted.errors import InputError
from farsighted.project.consensus import ClassKeys, as_merged
from farsighted.project.records import LabelNames
from farsighted.project.store import Store

MOST_CLASSES = 10_000
LONGEST_NAME = 200
LONGEST_DESCRIPTION = 5_000

# A column of whole numbers with a blank in it comes back from pandas as 1.0, 2.0.
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


def canonical(name: str) -> str:
    if not isinstance(name, str):
        raise InputError(f"a class's name must be text, not {name!r}")
    return unicodedata.normalize("NFC", str(name))


def negated(name: str) -> str:
    """The name of the class that holds the misses of a hunt for this one."""
    return f"not {name}"


def some_of(things: list[str], separator: str = ", ", most: int = 5) -> str:
    rest = f" and {len(things) - most} more" if len(things) > most else ""
    return separator.join(things[:most]) + rest


class ClassNames:
    """A project's classes; none, without a store. The log holds their keys, not their names.

    A name means the class that has it, or else the class that last had it, so that an answer
    given before a rename or merge still lands in the right class.
    """

    def __init__(self, store: Store | None) -> None:
        self._opened = store
        self._read()

    def find(self, name: str) -> int | None:
        name = canonical(name)
        return self.keys.get(name) or self._aliases.get(name) or self._aliases.get(_plain(name))

    def key(self, name: str) -> int:
        if (key := self.find(name)) is None:
            raise InputError(f"there is no class {name!r} (classes: {_listed(self.keys)})")
        return key

    def key_with_example(self, name: str) -> int:
        shown = self._store.answers.class_counts()
        if self.find(name) not in shown:
            raise InputError(
                f"no item is labelled {name!r}: label one example first "
                f"(classes with examples: {_listed(self.names[key] for key in shown)})"
            )
        return self.key(name)

    def spellings(self) -> set[str]:
        """Every name that a class has or had."""
        return {*self._every_name.values(), *self._aliases}

    def negation(self, key: int) -> str | None:
        """The class "not otter" beside "otter", whichever of them has been renamed since."""
        names = [self.names[key], *(name for name, now in self._aliases.items() if now == key)]
        found = (self.find(negated(name)) for name in names)
        return next((self.names[other] for other in found if other and other != key), None)

    def encode(self, labels: LabelNames) -> ClassKeys:
        return tuple(sorted({self.key(name) for name in labels}))

    def decode(self, classes: ClassKeys) -> LabelNames:
        """Their names; for a retired class, the name that it last had."""
        return tuple(self._every_name[key] for key in classes)

    def as_now(self, classes: ClassKeys | None) -> LabelNames | None:
        """The present names of classes stored earlier; None if they have all been deleted."""
        if classes is None or (classes and not as_merged(classes, self.successors)):
            return None
        return self.decode(as_merged(classes, self.successors))

    def check_keys(self, keys: Iterable[int]) -> ClassKeys:
        """The classes in use that these keys stand for."""
        for key in (keys := tuple(keys)):
            if key not in self._every_name:
                raise InputError(f"the project has no class with the key {key!r}")
            if self.successors.get(key, key) is None:
                raise InputError(f"the class {self._every_name[key]!r} has been deleted")
        return as_merged(tuple(sorted(set(keys))), self.successors)

    def new_among(self, uses: Iterable[tuple[str, str]]) -> list[str]:
        """Check each ``(name, where it was used)``, and return the names that mean no class yet."""
        return _checked((use for use in uses if self.find(use[0]) is None), self.keys)

    def add(self, uses: Iterable[tuple[str, str]]) -> list[str]:
        """Make the classes that labels need, and return their names."""
        return self._insert(self.new_among(uses))

    def create(self, uses: Iterable[tuple[str, str]]) -> list[str]:
        """Make classes on purpose. Unlike a label, this may take a name that another class had."""
        return self._insert(_checked(uses, self.keys))

    def describe(self, name: str, description: str | None) -> None:
        text = " ".join((description or "").split())
        if len(text) > LONGEST_DESCRIPTION or _has_control_character(text):
            raise InputError(
                f"the description of {name!r} must be plain text "
                f"of up to {LONGEST_DESCRIPTION:,} characters"
            )
        self._store.classes.describe(self.key(name), text or None)

    def rename(self, old: str, new: str) -> None:
        key = self._present_key(old)
        others = [name for name, other in self.keys.items() if other != key]
        if not _checked([(new, "the new name")], others):
            raise InputError(
                f"there is already a class {new!r}: choose another name, or merge the two"
            )
        self._store.classes.rename(key, canonical(new))
        self._read()

    def retire(self, name: str, into: str | None) -> None:
        """Merge a class into another, or delete it. The log keeps what people said."""
        key = self._present_key(name)
        successor = None if into is None else self._present_key(into)
        if key == successor:
            raise InputError(f"{name!r} cannot be merged into itself: name another class")
        merged_earlier = [old for old, now in self.successors.items() if now == key]
        self._store.classes.retire(key, successor)
        self._store.answers.recount(self._store.answers.items_ever_given([key, *merged_earlier]))
        self._read()

    def _present_key(self, name: str) -> int:
        """Run twice, a command that names a class must not reach the one that took it over."""
        key = self.key(name)
        if _plain(self.names[key]) != _plain(canonical(name)):
            raise InputError(f"there is no class {name!r}: it has become {self.names[key]!r}")
        return key

    @property
    def _store(self) -> Store:
        assert self._opened is not None
        return self._opened

    def _insert(self, names: list[str]) -> list[str]:
        if names:
            self._store.classes.add(names)
            self._read()
        return names

    def _read(self) -> None:
        table = self._opened.classes if self._opened else None
        self.successors = table.successors() if table else {}
        self._every_name = table.names(or_retired=True) if table else {}
        self.names = {k: name for k, name in self._every_name.items() if k not in self.successors}
        self.keys = {name: key for key, name in self.names.items()}
        self._aliases = table.former_names() if table else {}
        self._aliases |= {_plain(name): key for name, key in self.keys.items()}


def agreed_labels(store: Store) -> dict[str, LabelNames]:
    """The class names of each labelled item, by id."""
    with store.transaction(write=False):
        agreed = sorted(store.answers.consensus().items())
        ids, names = store.items.ids_of(key for key, _ in agreed), ClassNames(store)
    return {ids[key]: names.decode(one.classes) for key, one in agreed if one.classes is not None}


def _checked(uses: Iterable[tuple[str, str]], classes: Iterable[str]) -> list[str]:
    spellings = {_folded(name): name for name in classes}
    known = set(map(_plain, classes))
    new: dict[str, str] = {}
    problems: dict[str, list[str]] = {}
    for name, place in uses:
        name = canonical(name)
        if (plain := _plain(name)) in known:
            if name == plain and plain in new:
                new[plain] = name
        elif problem := _problem_with(name, spellings):
            problems.setdefault(problem, []).append(place)
        else:
            known.add(plain)
            new[plain] = spellings[_folded(name)] = name
            if len(known) > MOST_CLASSES:
                raise InputError(
                    f"that makes over {MOST_CLASSES:,} classes: is it the label column?"
                )
    if problems:
        listed = [f"{problem} ({some_of(places)})" for problem, places in problems.items()]
        raise InputError(some_of(listed, "; "))
    return list(new.values())


def _problem_with(name: str, spellings: dict[str, str]) -> str | None:
    if not name.strip():
        return "a class needs a name"
    if len(name) > LONGEST_NAME:
        return f"the label {name[:30]!r}... is over {LONGEST_NAME} characters long"
    if _has_control_character(name):
        return f"the label {name!r} holds a control character or an undecodable byte"
    if twin := spellings.get(_folded(name)):
        return f"{name!r} differs from the class {twin!r} only by case or spaces: spell them alike"
    return None


def _has_control_character(text: str) -> bool:
    return any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text)


def _listed(names: Iterable[str]) -> str:
    return some_of([repr(name) for name in names], most=10) or "none yet"


def _plain(name: str) -> str:
    if name in ("TRUE", "FALSE", "True", "False"):  # As Excel and pandas write them.
        return name.lower()
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(name)) else name


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).split()).casefold()
