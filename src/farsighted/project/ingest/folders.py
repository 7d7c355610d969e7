"""Listing a folder of images, videos or text files."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from farsighted import media
from farsighted.errors import InputError, UnreadableError
from farsighted.project.ingest.listing import Listing, overall_kind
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
    entries = _of_one_family(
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
    return Listing(entries, overall_kind(entries), "paths", skipped=skipped)


def folder_labels(listing: Listing) -> dict[int, tuple[str, ...]]:
    """The top folder of each file, as its class."""
    tops = ((entry.path or "").partition("/") for entry in listing.entries)
    labels: dict[int, tuple[str, ...]] = {
        position: (folder,)
        for position, (folder, slash, _) in enumerate(tops)
        if slash and folder not in _UNLABELLED_FOLDERS
    }
    if not labels:
        raise InputError("there are no class folders to take labels from: use SOURCE/class/file")
    return labels


def _of_one_family(entries: list[Entry], asked: str | None, usual: str | None) -> list[Entry]:
    texts = [entry for entry in entries if entry.kind == "text"]
    visuals = [entry for entry in entries if entry.kind != "text"]
    if asked:
        chosen = [entry for entry in entries if entry.kind == asked]
    elif usual == "text" or (usual is None and len(texts) > _TEXT_LEAD * len(visuals)):
        chosen = texts or visuals
    else:
        chosen = visuals or texts
    if 0 < len(chosen) < len(entries) and not asked:
        _log.info(
            "Passed over %d %s file(s), since a project holds either pictures or text; "
            "--kind chooses.",
            len(entries) - len(chosen),
            "image and video" if chosen is texts else "text",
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
            spans = [(clip.start, clip.end) for clip in clips]
        else:
            try:
                spans = list(media.clip_spans(source.locate(video.name), seconds))
            except UnreadableError:
                return [video]  # Embedding will list it as skipped, with the reason.
        return [
            video._replace(name=f"{video.name}#t={_time(start)},{_time(end)}", start=start, end=end)
            for start, end in spans
        ]

    cut = []
    with ThreadPoolExecutor() as threads:
        for done, clips in enumerate(threads.map(clips_of, entries), 1):
            cut += clips
            progress("Measuring videos", done, len(entries))
    return cut


def _time(seconds: float | None) -> str:
    return f"{seconds:.3f}".rstrip("0").rstrip(".")
