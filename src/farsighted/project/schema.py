"""The space that a project's vectors live in, and getting entries into it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from farsighted import media
from farsighted.cluster import Cluster
from farsighted.errors import InputError
from farsighted.project.ingest.listing import Listing
from farsighted.project.records import Progress
from farsighted.project.store import Store

_NOUNS = {"image": "pictures", "video": "pictures", "text": "text", "vector": "bare vectors"}


@dataclass(frozen=True)
class Space:
    """What the items are, and the model that embeds them; None where users bring vectors."""

    kind: str
    model: media.ModelSpec | None
    width: int | None = None

    @classmethod
    def of(cls, store: Store | None) -> "Space | None":
        if store is None or not (kind := store.setting("kind")):
            return None
        model = store.setting("model")
        width = store.setting("vectors", {}).get("width")
        return cls(kind, model and media.ModelSpec(**model), width)

    @classmethod
    def for_listing(cls, listing: Listing, current: "Space | None", model: str | None) -> "Space":
        """The space once this listing has joined it. Embeddings never mix."""
        if listing.width and model:
            raise InputError("this source brings its own vectors, so leave out --model")
        if current is None:
            chosen = None if listing.width else media.resolve_model(listing.kind, model)
            return cls(listing.kind, chosen, listing.width)
        current.check_accepts(listing)
        if model and current.model and model != current.model.name:
            asked = media.resolve_model(listing.kind, model)
            if asked != current.model:
                raise InputError(
                    f"this project is embedded with {current.model.name}, and embeddings cannot "
                    f"mix: leave out --model, or start a new project for {model}"
                )
        kind = "video" if (current.kind, listing.kind) == ("image", "video") else current.kind
        return cls(kind, current.model, current.width)

    def check_accepts(self, listing: Listing) -> None:
        if self.model and listing.width:
            problem = f"is embedded with {self.model.name}, but this source brings its own vectors"
        elif not self.model and not listing.width:
            problem = "holds vectors that you supplied, but this source has none"
        elif listing.width and self.width not in (None, listing.width):
            problem = f"holds vectors of {self.width} numbers, but these have {listing.width}"
        elif self.model and _NOUNS[self.kind] != _NOUNS[listing.kind]:
            problem = f"holds {_NOUNS[self.kind]}, but this source holds {_NOUNS[listing.kind]}"
        else:
            return
        raise InputError(f"this project {problem}: embeddings cannot mix, so use another project")

    def save(self, store: Store) -> None:
        model = self.model and {"name": self.model.name, "revision": self.model.revision}
        store.set(kind=self.kind, model=model)

    def embed(
        self, items: Sequence[media.Media], progress: Progress, cluster: Cluster | None = None
    ) -> Iterator["media.Embedded"]:
        if not items:
            return
        if self.model is None:
            raise InputError("this project holds vectors that you supplied, so it has no model")
        done = 0
        progress("Embedding", done, len(items))
        for batch in media.embed(items, self.model, cluster):
            yield batch
            done += len(batch.positions) + len(batch.failures)
            progress("Embedding", done, len(items))

    def embed_all(
        self, items: Sequence[media.Media], progress: Progress, cluster: Cluster | None = None
    ) -> tuple[dict[int, np.ndarray], dict[int, str]]:
        """The vectors, and the reasons for failure, by position."""
        vectors: dict[int, np.ndarray] = {}
        failures: dict[int, str] = {}
        for batch in self.embed(items, progress, cluster):
            vectors.update(zip(map(int, batch.positions), batch.vectors, strict=True))
            failures.update(batch.failures)
        return vectors, failures
