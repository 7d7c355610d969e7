"""Indexes, and their tuning to recall or time."""

from farsighted.search.hyperplane_index import HyperplaneIndex
from farsighted.search.similarity_index import SimilarityIndex

__all__ = ["HyperplaneIndex", "SimilarityIndex"]
