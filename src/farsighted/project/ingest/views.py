"""Choosing a project's views, filling them, and dropping them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from farsighted import media
from farsighted.errors import FarsightedError, InputError, UnreadableError
from farsighted.project.ingest.embedding import Embedding
from farsighted.project.schema import Schema, View, stored_schema
from farsighted.project.store import Store
from farsighted.project.store.vector_file import VectorFile, delete_unused_files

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
            schema = schema.with_model(media.resolve_model(schema.kind, name))
    return schema


def embed_new_items(job: Embedding) -> int:
    """Run together every model that needs no download. Returns how many items were embedded."""
    store, schema = job.store, stored_schema(job.store)
    before = store.items.count_embedded()
    for name in schema.awaited:
        if media.is_downloaded(schema.kind, name):
            with suppress(FarsightedError):  # Its own turn reports the failure.
                schema = _with_awaited(store, schema, name)
    slow = [view for view in schema.views[1:] if not view.is_words]
    try:
        _embed_with_or_without(job, slow)
    except FarsightedError:
        if not store.views.layouts():  # The project is free to take another first model.
            replace(schema, views=(), awaited=()).save(store)
        raise
    return store.items.count_embedded() - before


def _embed_with_or_without(job: Embedding, slow: Sequence[View]) -> None:
    """A slow model that fails must not keep the items out."""
    if slow:
        with suppress(FarsightedError):
            return job.embed_new_items(slow)
    return job.embed_new_items()


def _with_awaited(store: Store, schema: Schema, name: str) -> Schema:
    schema = replace(with_models(schema, [name], ()), awaited=schema.awaited)
    schema.save(store)
    return schema


def embed_slow_views(job: Embedding) -> None:
    """A default model is awaited until it has worked, so that none is given up silently."""
    store, schema = job.store, stored_schema(job.store)
    if len(schema.views) > 2:
        with suppress(FarsightedError):  # Each is then tried alone, which shows the one at fault.
            job.embed_slow_views(schema.views[1:])
    for view in schema.views[1:]:
        if view.model and view.model.name not in schema.awaited:
            _embed_or_drop(job, view)
    for name in schema.awaited:
        try:
            schema = _with_awaited(store, schema, name)
            _embed_or_drop(job, schema.view(name) or schema.views[-1])
        except FarsightedError as error:
            raise InputError(
                f"{error}. The items are added, and can be labelled without that model; to stay "
                f"so, run 'farsighted add PROJECT --drop-model {name}'"
            ) from error
        schema = replace(schema, awaited=schema.awaited[1:])
        schema.save(store)


def _embed_or_drop(job: Embedding, view: View) -> None:
    try:
        job.embed_slow_views([view])
    except FarsightedError:
        if view.name not in job.store.views.layouts():
            schema = stored_schema(job.store)
            replace(schema, views=tuple(v for v in schema.views if v != view)).save(job.store)
        raise


def drop_view(store: Store, name: str) -> None:
    """Delete a view's vectors. If it was the first, the next takes its place."""
    before = stored_schema(store)
    awaited = tuple(model for model in before.awaited if name not in (model, model.split("/")[-1]))
    schema, view = replace(before, awaited=awaited), before.view(name)
    if view is None and schema == before:
        names = ", ".join([*(view.name for view in schema.views), *awaited])
        raise InputError(f"the project has no view {name!r}: it has {names}")
    if view is None:
        schema.save(store)
        return
    if view.model is None:
        raise InputError("the vectors that you supplied cannot be dropped: start a new project")
    kept = [other for other in schema.views if other != view]
    if not kept:
        raise InputError(f"{name} is the project's only view: add another with --model first")
    with store.transaction():
        if view == schema.views[0]:
            kept.sort(key=lambda other: other.is_words)
            VectorFile(store, kept[0].name).make_first()
        store.views.start_over(view.name, None)
        first = kept[0].model
        awaited = tuple(model for model in awaited if model != (first and first.name))
        replace(schema, views=tuple(kept), awaited=awaited).save(store)
    delete_unused_files(store)


def _texts_of(sample: Sequence[media.Media], schema: Schema) -> list[str]:
    texts = []
    for content in sample if schema.kind == "text" else ():
        with suppress(UnreadableError):
            texts.append(media.read_text(content, schema.encoding))
    return texts
