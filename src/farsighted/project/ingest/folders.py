"""Listing a folder of images, videos or text files."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from farsighted import media
from farsighted.errors import InputError, UnreadableError
from farsighted.project.ingest.listing import Listing, of_files, segment_name
from farsighted.project.records import Progress
from farsighted.project.store.items import Entry, StoredItem
from farsighted.project.store.sources import Source

_log = logging.getLogger(__name__)
_UNLABELLED_FOLDERS = ("_unlabeled", "_unlabelled")
# Photos often come with a text file each (boxes, captions), so text must be far ahead to win.
_TEXT_LEAD = 5


def list_folder(
    source: Source,
    usual_kind: str | None,
    known: Iterable[StoredItem],
    progress: Progress,
) -> Listing:
    """``usual_kind`` is that of the project; ``known`` saves measuring videos again."""
    scan = media.scan_folder(source.location)
    entries = _of_one_modality(
        [
            Entry(file.path, file.kind, file.path, size=file.size, modified_ns=file.modified_ns)
            for file in scan.files
        ],
        source.options.get("kind"),
        usual_kind,
    )
    skipped = [(path, reason) for path, reason in scan.skipped]
    if clip := source.options.get("clip"):
        entries = _cut_into_clips(entries, source, clip, known, progress)
    return of_files(entries, skipped=skipped)


def folder_labels(listing: Listing, level: int) -> dict[int, tuple[str, ...]]:
    """Each file's folder at this level as its class. The top folder is level 1."""
    labels: dict[int, tuple[str, ...]] = {}
    for position, entry in enumerate(listing.files or ()):
        folders = (entry.path or "").split("/")[:-1]
        if len(folders) >= level and folders[level - 1] not in _UNLABELLED_FOLDERS:
            labels[position] = (folders[level - 1],)
    if not labels:
        layout = "SOURCE/" + "folder/" * (level - 1) + "class/file"
        raise InputError(f"there are no class folders to take labels from: use {layout}")
    return labels


def _of_one_modality(entries: list[Entry], asked: str | None, usual: str | None) -> list[Entry]:
    """The files of the kind asked for, or of the project's modality, or of the commonest."""
    if asked:
        return [entry for entry in entries if entry.kind == asked]
    groups = defaultdict(list)
    for entry in entries:
        groups[media.handler_for(entry.kind).modality].append(entry)
    weights = {
        name: len(group) / (_TEXT_LEAD if name == "text" else 1) for name, group in groups.items()
    }
    by_weight = sorted(groups, key=lambda name: (-weights[name], name == "text"))
    own = [media.handler_for(kind).modality for kind in media.KINDS if kind == usual]
    chosen = next((groups[name] for name in (*own, *by_weight) if name in groups), [])
    if len(chosen) < len(entries):
        kinds = sorted({entry.kind for entry in entries} - {entry.kind for entry in chosen})
        _log.info(
            "Passed over %d %s file(s), since a project holds either pictures or text; "
            "--kind chooses.",
            len(entries) - len(chosen),
            " and ".join(kinds),
        )
    return chosen


def _cut_into_clips(
    entries: list[Entry],
    source: Source,
    seconds: float,
    known: Iterable[StoredItem],
    progress: Progress,
) -> list[Entry]:
    earlier = defaultdict(list)
    for item in known:
        if not item.missing and item.entry.start is not None:
            earlier[item.entry.path, item.entry.size, item.entry.modified_ns].append(item.entry)

    def clips_of(video: Entry) -> list[Entry]:
        if video.kind != "video":
            return [video]
        if clips := earlier.get((video.path, video.size, video.modified_ns)):
            spans: list = [(clip.start, clip.end) for clip in clips]
        else:
            try:
                spans = list(media.clip_spans(source.locate(video.name), seconds))
            except UnreadableError:
                return [video]  # Embedding will list it as skipped, with the reason.
        return [
            video._replace(name=segment_name(video.name, start, end), start=start, end=end)
            for start, end in spans
        ]

    cut = []
    with ThreadPoolExecutor() as threads:
        for done, clips in enumerate(threads.map(clips_of, entries), 1):
            cut += clips
            progress("Measuring videos", done, len(entries))
    return cut
