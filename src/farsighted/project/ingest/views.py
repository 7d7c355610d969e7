"""Choosing a project's views, and dropping them."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from farsighted import media
from farsighted.errors import InputError, UnreadableError
from farsighted.project.schema import Schema
from farsighted.project.store import Store
from farsighted.project.store.vector_file import VectorFile, delete_unused_files

_log = logging.getLogger(__name__)
TEXTS_SAMPLED = 300


def with_models(schema: Schema, names: Sequence[str], sample: Sequence[media.Media]) -> Schema:
    """The schema with a view for each named model or, if it has none, for the default ones.

    Slow default models are only awaited, so that the first batch does not wait for their download.
    """
    if names and schema.kind == "vector":
        raise InputError("bare vectors have nothing to embed, so leave out --model")
    if names:
        schema = replace(schema, awaited=())
    elif not schema.views:
        first, *others = media.default_models(schema.kind, _texts_of(sample, schema))
        names = [first, *(name for name in others if name == media.WORDS)]
        schema = replace(schema, awaited=tuple(name for name in others if name not in names))
    for name in sorted(names, key=lambda name: name == media.WORDS):
        if schema.view(name) is None:
            schema = schema.with_model(media.resolve_model(schema.kind, name, announce=_log.info))
    return schema


def drop_view(store: Store, name: str) -> None:
    """Delete a view's vectors. If it was the first, the next takes its place."""
    schema = Schema.of(store)
    assert schema is not None
    view = schema.view(name)
    if view is None:
        awaited = tuple(
            model for model in schema.awaited if name not in (model, model.split("/")[-1])
        )
        if awaited == schema.awaited:
            names = ", ".join([*(view.name for view in schema.views), *schema.awaited])
            raise InputError(f"the project has no view {name!r}: it has {names}")
        replace(schema, awaited=awaited).save(store)
        return
    if view.model is None:
        raise InputError("the vectors that you supplied cannot be dropped: start a new project")
    kept = sorted((other for other in schema.views if other != view), key=lambda v: v.is_words)
    if view != schema.views[0]:
        kept = [other for other in schema.views if other != view]
    if not kept:
        raise InputError(f"{name} is the project's only view: add another with --model first")
    with store.transaction():
        if view == schema.views[0]:
            VectorFile(store, kept[0].name).make_first()
        store.views.start_over(view.name, None)
        replace(schema, views=tuple(kept)).save(store)
    delete_unused_files(store)


def _texts_of(sample: Sequence[media.Media], schema: Schema) -> list[str]:
    texts = []
    for content in sample if schema.kind == "text" else ():
        with suppress(UnreadableError):
            texts.append(media.read_text(content, schema.encoding))
    return texts
