"""A batch as Label Studio tasks, with the labelling config that goes with them."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from farsighted import exchange, media
from farsighted.errors import InputError
from farsighted.project.records import Pick
from farsighted.project.results.destinations import check_destination
from farsighted.project.results.tables import describe_items
from farsighted.project.store import Store

_log = logging.getLogger(__name__)


def write_tasks(
    store: Store,
    picks: Sequence[Pick],
    destination: str | Path | BinaryIO,
    document_root: str | Path | None,
) -> None:
    """The config goes beside the tasks, or into the project's folder if they go to a stream."""
    file = Path(destination) if isinstance(destination, str | Path) else None
    by_kind = _items_by_kind(store, picks) or {store.setting("kind"): []}
    if len(by_kind) > 1 and file is None:
        raise InputError("images and videos need a file of tasks each: name the first with --out")
    paths = [item.path for group in by_kind.values() for item, _ in group if item.path]
    sources = [each.locate(".") for each in store.sources.all().values() if not each.is_remote]
    root = document_root or common_folder(sources, paths)
    classes = list(store.classes.names().values())
    for number, (kind, group) in enumerate(sorted(by_kind.items())):
        tasks = exchange.label_studio_tasks(
            [item for item, _ in group], [pick.suggestion for _, pick in group], kind, root
        )
        content = json.dumps(tasks, indent=1).encode() + b"\n"
        if file is None:
            destination.write(content)  # type: ignore[union-attr]
            config = store.folder / "label-studio.xml"
        else:
            target = file.with_stem(f"{file.stem}-{kind}") if number else file
            check_destination(store, target)
            with exchange.replace_file(target) as written:
                written.write(content)
            config = target.with_name(f"{target.stem}.config.xml")
        with exchange.replace_file(config) as written:
            written.write(exchange.label_studio_config(classes, kind, store.multilabel).encode())
        _log.info("The labelling config for the %s tasks is %s", kind, config)
    if root:
        _log.info("Start Label Studio with LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT=%s", root)
    if not classes:
        _log.warning("The config has no choices yet: add them there, or with 'farsighted classes'.")


def _items_by_kind(
    store: Store, picks: Sequence[Pick]
) -> dict[str, list[tuple[exchange.ExportItem, Pick]]]:
    groups: defaultdict[str, list] = defaultdict(list)
    for pick, item in zip(picks, describe_items(store, [pick.id for pick in picks]), strict=True):
        if (shown := item.media) is None:
            raise InputError(f"{item.id!r} has no file or text for Label Studio: use CSV for it")
        if shown.kind == "text":
            text = media.read_text(shown, store.setting("encoding"))
            sent = exchange.ExportItem(item.id, text=text, key=item.key)
        else:
            sent = exchange.ExportItem(
                item.id, (), shown.path, None, shown.start, shown.end, item.key
            )
        groups[shown.kind].append((sent, pick))
    return groups


def common_folder(sources: list[str], paths: list[str]) -> str | None:
    """The folder above the sources, since Label Studio's storage must lie inside its root."""
    if not (local := [path for path in paths if "://" not in path]):
        return None
    drives = {os.path.splitdrive(path)[0].casefold() for path in local}
    if len(drives) > 1:
        raise InputError(
            f"Label Studio serves files from one drive, not {' and '.join(sorted(drives))}: "
            "select from one of them with --where, or move a source and relocate it"
        )
    near = [path for path in sources if os.path.splitdrive(path)[0].casefold() in drives]
    return os.path.dirname(os.path.commonpath(near + local))  # noqa: PTH120
