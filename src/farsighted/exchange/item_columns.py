"""Telling which of a table's columns hold its items, and which say something about them."""

import re
from dataclasses import replace
from statistics import fmean

from farsighted.exchange import reading as usual
from farsighted.exchange.cells import name_key
from farsighted.exchange.notation import numeral
from farsighted.exchange.raw_table import RawTable, is_text
from farsighted.exchange.reading import ItemReading
from farsighted.exchange.records import KEY, ItemColumns, listed
from farsighted.exchange.vector_columns import ID_NAME, find_embedding, find_features

INDEX = "__index_level_0__"  # As pandas passes on an index that has no name.

# Scripts without spaces have about two characters to a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{2}|(?<!\S)\W?[^\W\d_]")
_SENTENCE = re.compile(r"\S+ \S+ \S|[.!?]$|.{30}|[\u3040-\u9fff]{7}")
_WORDS_IN_PROSE, _WORDS_IN_TITLE = 4, 1.5


def find_columns(table: RawTable, asked: ItemReading, like: ItemColumns | None) -> ItemColumns:
    """Give roles: as ``asked``, or as they were in ``like``, or by usual names and contents."""
    former = like or ItemColumns()
    taken = {table.find(name) for name in asked.named_columns() if name != asked.vector_column}
    kept_aside = {name_key(name) for name in former.metadata if name != former.sequence}
    taken |= {name for name in table.names if name_key(name) in kept_aside}

    def find(chosen: str | None, *names: str | None) -> str | None:
        taken.add(found := table.find(chosen, names, taken))
        return found

    features = [find(name) or "" for name in asked.feature_column or ()]
    id = find(asked.id_column, former.id, *usual.IDS)
    cost = find(asked.cost_column, former.cost, *usual.COSTS)
    label = find(asked.label_column, former.label, *usual.LABELS)
    sequence = find(asked.sequence_column, former.sequence, *usual.SEQUENCES)
    texts = [find(name) or "" for name in asked.text_column or ()]
    path = find(asked.path_column, *() if texts else (former.path, *usual.PATHS))
    if not (path or texts) and (like is None or former.texts or id is None):
        texts = _usual_texts(table, like, taken)
    free = [name for name in table.names if name not in taken and name not in texts]
    vector, is_bare = None, not (path or texts)
    may_be_vectors = like is None or former.has_vectors
    if not features:
        # Beside a text, "features" may be words.
        names = [former.vector, *usual.VECTORS, "features" if is_bare and may_be_vectors else None]
        vector, features = find_embedding(table, free, asked.vector_column, names)
    if former.features and former.vector is None:
        is_chosen = asked.vector_column is not None or bool(asked.feature_column)
        vector, features = None, _same_features(table, former, features if is_chosen else None)
    elif vector is None and not features and is_bare and (like is None or former.width):
        features = [] if former.vector is not None else find_features(table, free, former.width)
    if like is None and is_bare and not asked.feature_column:
        texts = _prose(table, [name for name in free if name not in features], vector, features)
    first = next((name for name in free if name_key(name) == "recordid"), table.names[0])
    if like is None and not (id or path) and first in free and ID_NAME.search(first):
        id = first if _is_unique(table, first) else None
    if not (id or path) and INDEX in free and is_text(table.column(INDEX)):
        id = INDEX if _is_unique(table, INDEX) else None
    found = ItemColumns(
        id, path, tuple(texts), vector, tuple(features), None, cost, label, sequence
    )
    if path:
        start = find(asked.start_column, former.start, *usual.STARTS)
        found = replace(found, start=start, end=find(asked.end_column, former.end, *usual.ENDS))
    if found.has_vectors or (found.has_items and not former.has_vectors):
        return found
    if like is None:
        raise table.error(
            f"no column of paths, text or vectors is among {listed(table.names, 40)}: "
            "name one with --path-column, --text-column or --vector-column"
        )
    key = table.find(None, usual.KEYS) if asked.id_column is None else None
    if key and all(KEY.fullmatch(cell or "") for cell in table.texts(key)):
        # The ids beside keys may be stale, or mangled by a spreadsheet.
        stale = tuple(filter(None, [id, path]))
        return ItemColumns(key, cost=cost, label=label, sequence=sequence, unread=stale)
    if not (id or path):
        raise like.missing_from(table.source)
    return ItemColumns(id or path, cost=cost, label=label, sequence=sequence)


def _is_unique(table: RawTable, name: str) -> bool:
    values = table.texts(name)
    return None not in values and len(set(values)) == len(values)


def _usual_texts(table: RawTable, like: ItemColumns | None, taken: set[str | None]) -> list[str]:
    former = [table.find(None, [name], taken) for name in like.texts] if like else []
    if like and any(former):
        if not all(former):
            raise like.missing_from(table.source)
        return list(filter(None, former))
    text = table.find(None, usual.TEXTS, taken)
    title = table.find(None, usual.TITLES, taken) if like is None or len(former) > 1 else None
    if text and title and (name_key(text) == "abstract" or _words(table, title) >= _WORDS_IN_TITLE):
        return [title, text]
    return [text] if text else []


def _prose(table: RawTable, free: list[str], vector: str | None, features: list[str]) -> list[str]:
    """The text under an unusual name. Where more than one thing could be meant, ask."""
    prose = [name for name in free if name != vector and _words(table, name) >= _WORDS_IN_PROSE]
    titles = [name for name in free if name_key(name) in usual.TITLES][:1]
    if len(body := [name for name in prose if name not in titles]) == 1:
        prose = [name for name in titles if _words(table, name) >= _WORDS_IN_TITLE] + body
    if vector is not None:
        return prose if len(body) < 2 else []
    if prose and features:
        raise table.error(
            f"there is prose in {listed(prose)}, and there are numbers in {listed(features)}: "
            f"to learn from the prose, pass --text-column {prose[0]!r}; "
            f"to learn from the numbers, pass --metadata-column {prose[0]!r}"
        )
    looks_like_data = any(_SENTENCE.search(name) for name in prose) or any(map(numeral, free))
    if prose and table.is_sheet and looks_like_data:
        raise table.error(
            "the first row may be an item: add a header row, "
            f"or pass --text-column {prose[0][:80]!r}"
        )
    if len(body) > 1:
        problem = f"there is prose in {listed(prose)}: give --text-column for each to learn from"
        raise table.error(problem)
    return prose


def _words(table: RawTable, name: str) -> float:
    """How many words a cell of this column holds, on average."""
    cells = [cell[:500] for cell in table.sample(name) if isinstance(cell, str)]
    return fmean(len(_WORD.findall(cell)) for cell in cells) if cells else 0


def _same_features(table: RawTable, like: ItemColumns, chosen: list[str] | None) -> list[str]:
    """The project's features in its order; none if the table has none of them."""
    found = [table.find(None, [name]) for name in like.features]
    if chosen is not None and set(chosen) != set(found):
        raise table.error(f"this project's features are {listed(like.features)}: name no others")
    if any(found) and not all(found):
        lacking = [name for name, here in zip(like.features, found, strict=True) if not here]
        raise ItemColumns(features=tuple(lacking)).missing_from(table.source)
    return list(filter(None, found))
