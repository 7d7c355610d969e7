"""From what a user gives as ``method`` to the finder that carries it out."""

import logging
from typing import Any

from farsighted.errors import InputError
from farsighted.search.finder import Arrays, Finder
from farsighted.search.spaces import HyperplaneSpace, KernelSpace, Space

SIMILARITY_METHODS = ("partitions", "scan", "lsh", "lsh-tables", "lsh-permutations", "klsh")
HYPERPLANE_METHODS = ("partitions", "scan", "h-hash", "eh-hash", "bilinear")

# Smaller pools are scanned. A hash is asked for in order to study it, so it is used on almost any.
SMALL_POOL = 20_000
_SMALL_HASHED_POOL = 256
# Finding principal axes takes time cubic in the width.
_WIDEST = 4096


def check_method(method: Any, names: tuple[str, ...]) -> None:
    if method is None or (isinstance(method, str) and method in names):
        return
    if not hasattr(method, "get_params"):
        raise InputError(
            f"method must be one of {', '.join(names)} or a hash object, not {method!r}"
        )
    from farsighted.search.hashed import check_hash

    check_hash(method, for_hyperplanes=names is HYPERPLANE_METHODS)


def make_finder(space: Space, method: Any, seed: int, saved: Arrays | None) -> Finder | None:
    """Build a finder, or restore one from its arrays. None means that the pool is scanned."""
    if method == "scan":
        return None
    if method not in (None, "partitions"):
        if len(space) < _SMALL_HASHED_POOL:
            return None
        from farsighted.search.hashed import HashedCandidates
        from farsighted.search.reranking import Reranker

        return Reranker(space, HashedCandidates(space, method, seed, saved), seed)
    if len(space) < SMALL_POOL or (space.width > _WIDEST and not isinstance(space, KernelSpace)):
        return None
    if saved is None:
        logging.getLogger(__name__).info(f"Building the search index of {len(space):,} items")
    if isinstance(space, HyperplaneSpace):
        from farsighted.search.cascade import Cascade

        return Cascade(space, seed, saved)
    from farsighted.search.quantised import QuantisedCandidates
    from farsighted.search.reranking import Reranker

    return Reranker(space, QuantisedCandidates(space, seed, saved), seed)


def describe_method(method: Any) -> Any:
    """The method as JSON."""
    if method is None or isinstance(method, str):
        return method
    from farsighted.hashing.description import describe

    return {"hash": describe(method)}


def restore_method(description: Any, given: Any) -> Any:
    """The method that was saved, or the one ``given`` if it was code."""
    if not isinstance(description, dict):
        return description
    if description["hash"] is not None:
        from farsighted.hashing.description import restore

        return restore(description["hash"])
    if given is None:
        raise InputError("this index's hash could not be saved: pass it to load again as method")
    return given
