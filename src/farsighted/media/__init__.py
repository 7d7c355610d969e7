"""Finding, decoding and embedding images, videos and texts."""

from farsighted.media.batches import Embedded
from farsighted.media.copying import copy_media
from farsighted.media.embedding import embed
from farsighted.media.files import content_hash
from farsighted.media.images import open_image
from farsighted.media.kinds import Kind, Media, kind_of
from farsighted.media.model_files import ModelSpec, resolve_model
from farsighted.media.pictures import thumbnail
from farsighted.media.scanning import FoundFile, Scan, scan_folder
from farsighted.media.texts import read_text, reading_cost
from farsighted.media.videos import clip_spans

__all__ = [
    "Embedded",
    "FoundFile",
    "Kind",
    "Media",
    "ModelSpec",
    "Scan",
    "clip_spans",
    "content_hash",
    "copy_media",
    "embed",
    "kind_of",
    "open_image",
    "read_text",
    "reading_cost",
    "resolve_model",
    "scan_folder",
    "thumbnail",
]
