"""What a project holds and how its sources are read. Every later source is checked against it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from farsighted import media
from farsighted.errors import InputError

if TYPE_CHECKING:
    from farsighted.project.store import Store

SUPPLIED = "vectors"


class View(NamedTuple):
    """One embedding of the items: by a ``model``, or supplied by the user with this ``width``."""

    name: str
    model: media.ModelSpec | None = None
    width: int | None = None

    @property
    def is_words(self) -> bool:
        return self.model is not None and self.model.name == media.WORDS

    def weigh(self, vectors: Any, idf: Any) -> Any:
        """Newly embedded vectors as the learner takes them: counts of words get their ``idf``."""
        return media.apply_idf(vectors, idf) if self.is_words and idf is not None else vectors

    def is_obsolete(self, kind: Any) -> bool:
        """Whether its model now gives other vectors even for the plainest of items."""
        plain = media.Media(kind, text="a") if kind == "text" else media.Media("image", "a.jpg")
        return self.model is not None and media.is_outdated(self.model, plain)


@dataclass(frozen=True)
class Schema:
    """A project's kind of item, its views with the quickest first, and how it reads sources.

    ``columns`` are those of its first table, as `ItemColumns.to_json` gives them, and ``reading``
    holds the options that apply to every source. ``awaited`` names default models that are yet
    to be fetched. With ``embed_all``, slow views cover every item however many there are.
    """

    kind: Any  # A kind of media, or "vector".
    views: tuple[View, ...] = ()
    columns: dict[str, Any] | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    sequence_gap: float | None = None
    sequence_column: str | None = None
    awaited: tuple[str, ...] = ()
    embed_all: bool = False

    @classmethod
    def of(cls, store: Store | None) -> Schema | None:
        stored = store and store.setting("schema")
        return cls.from_json(stored) if stored else None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Schema:
        views = tuple(
            View(view["name"], view["model"] and media.ModelSpec(**view["model"]), view["width"])
            for view in fields["views"]
        )
        return replace(cls(**fields), views=views, awaited=tuple(fields.get("awaited", ())))

    def to_json(self) -> dict[str, Any]:
        views = [v._asdict() | {"model": v.model and v.model._asdict()} for v in self.views]
        return asdict(self) | {"views": views, "awaited": list(self.awaited)}

    def save(self, store: Store) -> None:
        first = self.views[0].model if self.views else None
        model = first and {"name": first.name, "revision": first.revision}
        with store.transaction():
            if Schema.of(store) != self:
                store.views.mark_changed()
            store.set(schema=self.to_json(), kind=self.kind, model=model)
            if self.encoding:
                store.set(encoding=self.encoding)

    @property
    def width(self) -> int | None:
        """The length of the vectors, if users supply them."""
        return self.views[0].width if self.views else None

    @property
    def features(self) -> tuple[str, ...] | None:
        return tuple((self.columns or {}).get("features") or ()) or None

    @property
    def encoding(self) -> str | None:
        return self.reading.get("encoding")

    @property
    def has_sequences(self) -> bool:
        return self.sequence_gap is not None or self.sequence_column is not None

    def view(self, name: str) -> View | None:
        """A view, by its own name or its model's."""
        return next((v for v in self.views if name in (v.name, v.model and v.model.name)), None)

    def with_model(self, model: media.ModelSpec) -> Schema:
        """The schema with a view by this model, if it has none."""
        if any(view.model and view.model[:2] == model[:2] for view in self.views):
            return self
        short = media.view_name(model)
        names = (f"{short}-{number}" if number > 1 else short for number in count(1))
        name = next(name for name in names if name not in (view.name for view in self.views))
        return replace(self, views=(*self.views, View(name, model)))

    def check_accepts(self, kind: Any, width: int | None) -> None:
        """Refuse items of another kind, or with vectors of another ``width``."""
        if width and not self.width:
            problem = "embeds its items itself, but this source brings its own vectors"
        elif self.width and not width:
            problem = "holds vectors that you supplied, but this source has none"
        elif width != self.width:
            problem = f"holds vectors of {self.width} numbers, but these have {width}"
        elif (not width or len(self.views) > 1) and _modality(kind) != _modality(self.kind):
            problem = f"holds {self.kind}s, but this source holds {kind}s"
        else:
            return
        raise InputError(f"this project {problem}: embeddings cannot mix, so use another project")


def stored_schema(store: Store) -> Schema:
    if (schema := Schema.of(store)) is None:
        raise InputError("the project is empty: add a source first")
    return schema


def _modality(kind: Any) -> str:
    return kind if kind == "vector" else media.handler_for(kind).modality
