"""Listing a table of paths, texts or vectors."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

from farsighted import exchange, media
from farsighted.errors import InputError
from farsighted.project.ingest.arrays import check_storable
from farsighted.project.ingest.listing import Listing, overall_kind
from farsighted.project.store.items import Entry
from farsighted.project.store.sources import Source


def list_table(source: Source, multilabel: bool) -> Listing:
    file = Path(source.location)
    columns = {name: value for name, value in source.options.items() if name.endswith("_column")}
    table = exchange.read_items(file, multilabel=multilabel, **columns)
    vectors = None if table.vectors is None else check_storable(table.vectors, file.name)
    names = table.ids or table.paths or [str(number) for number in range(len(table.rows))]
    _refuse_repeats(names, table.rows, file)
    costs = [math.nan] * len(names) if table.costs is None else np.asarray(table.costs).tolist()
    entries = []
    for position, (name, cost) in enumerate(zip(names, costs, strict=True)):
        entry = Entry(name, given_cost=None if math.isnan(cost) else cost)
        if table.paths:
            entry = _with_file(entry, table.paths[position], source)
        elif table.texts:
            text = table.texts[position]
            content = xxh3_64_hexdigest(text.encode(errors="surrogatepass"))
            entry = entry._replace(kind="text", text=text, hash=content)
        if vectors is not None:
            entry = entry._replace(hash=xxh3_64_hexdigest(vectors[position].tobytes()))
        entries.append(entry)
    if table.paths and vectors is None:
        _check_files(entries, source)
    return Listing(
        entries,
        overall_kind(entries) if table.paths or table.texts else "vector",
        "given" if table.ids else "paths" if table.paths else "positions",
        vectors,
        {place: labels for place, labels in enumerate(table.labels or ()) if labels is not None},
    )


def _with_file(entry: Entry, path: str, source: Source) -> Entry:
    entry = entry._replace(kind=media.kind_of(path) or "image", path=path)
    try:
        status = Path(source.locate(path)).stat()
    except OSError:  # Remote, or missing; embedding lists it as skipped if it cannot be read.
        return entry
    return entry._replace(size=status.st_size, modified_ns=status.st_mtime_ns)


def _refuse_repeats(names: list[str], rows: Sequence[int], file: Path) -> None:
    first_rows: dict[str, int] = {}
    for name, row in zip(names, rows, strict=True):
        if first_rows.setdefault(name, row) != row:
            raise InputError(
                f"{file.name}: rows {first_rows[name]} and {row} both name {name!r}: "
                "give each item one row"
            )


def _check_files(entries: list[Entry], source: Source) -> None:
    first = source.locate(entries[0].path or "")
    if "://" not in first and all(entry.size is None for entry in entries):
        raise InputError(
            f"none of the table's files exists, {first} for one: "
            "write paths in full, or relative to the table's folder"
        )
    if len({entry.kind == "text" for entry in entries}) > 1:
        raise InputError("the table mixes text files with pictures: give each kind its own project")
