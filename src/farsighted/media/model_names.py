"""The default models, and how a project names a model."""

from typing import NamedTuple

DINOV2 = "facebook/dinov2-small"
SIGLIP2 = "google/siglip2-base-patch16-224"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WORDS = "words"
# Tests show that plain pooling gives these the vectors of Sentence Transformers, a slow import.
MEAN_POOLED = MINILM, E5, MULTILINGUAL

# Raise this whenever the same item and model come to give another vector; see `is_outdated`.
PREPROCESSING = 2


class ModelSpec(NamedTuple):
    """A hub name and its commit, or a folder's absolute path and a hash of its weights."""

    name: str
    revision: str
    preprocessing: int = 1


def view_name(model: ModelSpec) -> str:
    """The last part of a model's name or path."""
    return model.name.replace("\\", "/").rpartition("/")[2]
