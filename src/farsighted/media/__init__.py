"""Finding, decoding and embedding images, videos and texts."""

from farsighted.media.batches import Embedded, failed_batch, join_batches
from farsighted.media.embedding import Embedder, embed
from farsighted.media.fingerprints import match_appearances, same_appearance
from farsighted.media.images import open_image
from farsighted.media.items import Kind, Media
from farsighted.media.kinds import (
    KINDS,
    Handler,
    capture_time,
    content_hash,
    default_models,
    fingerprint,
    handler_for,
    kind_of,
    thumbnail,
)
from farsighted.media.model_files import (
    can_embed_phrases,
    is_downloaded,
    is_outdated,
    resolve_model,
)
from farsighted.media.model_names import PREPROCESSING, WORDS, ModelSpec, view_name
from farsighted.media.scanning import FoundFile, Scan, scan_folder
from farsighted.media.texts import read_text, reading_cost
from farsighted.media.transcoding import copy_media
from farsighted.media.videos import clip_spans
from farsighted.media.words import WORDS_WIDTH, apply_idf, count_words, fit_idf

__all__ = [
    "KINDS",
    "PREPROCESSING",
    "WORDS",
    "WORDS_WIDTH",
    "Embedded",
    "Embedder",
    "FoundFile",
    "Handler",
    "Kind",
    "Media",
    "ModelSpec",
    "Scan",
    "apply_idf",
    "can_embed_phrases",
    "capture_time",
    "clip_spans",
    "content_hash",
    "copy_media",
    "count_words",
    "default_models",
    "embed",
    "failed_batch",
    "fingerprint",
    "fit_idf",
    "handler_for",
    "is_downloaded",
    "is_outdated",
    "join_batches",
    "kind_of",
    "match_appearances",
    "open_image",
    "read_text",
    "reading_cost",
    "resolve_model",
    "same_appearance",
    "scan_folder",
    "thumbnail",
    "view_name",
]
