"""Spaces whose distances follow from one dot product with each row."""

from abc import abstractmethod

import numpy as np

from farsighted.search.spaces.base import Rows, Space, sums_over_candidates
from farsighted.search.spaces.sums import Summand
from farsighted.vectors import unit_rows

_CENTRE_SAMPLE = 256
_ROUNDING = 1e-14


class ProductSpace(Space):
    """Multiplies rows by one vector for each query, then finishes with `_from_products`."""

    takes_any_vector = True

    def all_distances(self, queries: np.ndarray, rows: Rows, dtype: type) -> np.ndarray:
        block = self.items[rows]
        block = block.astype(np.promote_types(block.dtype, dtype), copy=False)
        vectors = self._vectors(queries)
        products = vectors.astype(block.dtype) @ block.T
        return self._from_products(products, queries, vectors, rows)

    def _distances(self, queries: np.ndarray, candidates: np.ndarray, compiled: bool) -> np.ndarray:
        vectors = self._vectors(queries)
        products = sums_over_candidates(Summand.PRODUCT, self.items, vectors, candidates, compiled)
        return self._from_products(products, queries, vectors, candidates)

    @abstractmethod
    def _vectors(self, queries: np.ndarray) -> np.ndarray:
        """What to multiply rows by, in float64."""

    @abstractmethod
    def _from_products(
        self, products: np.ndarray, queries: np.ndarray, vectors: np.ndarray, rows: Rows
    ) -> np.ndarray:
        """Turn ``products`` into distances, in place."""


class CosineSpace(ProductSpace):
    """One minus the cosine. A zero vector is at distance 1 from everything."""

    def embed(self, items: np.ndarray) -> np.ndarray:
        return unit_rows(items)

    def reported(self, distances: np.ndarray) -> np.ndarray:
        return np.where(distances < _ROUNDING, 0, distances)

    def _terms(self, items: np.ndarray) -> np.ndarray:
        lengths = np.sqrt(_squares(items.astype(np.float64, copy=False)))
        return 1 / np.where(lengths > 0, lengths, np.inf)

    def _vectors(self, queries: np.ndarray) -> np.ndarray:
        return queries * -self._terms(queries)[:, None]

    def _from_products(
        self, products: np.ndarray, queries: np.ndarray, vectors: np.ndarray, rows: Rows
    ) -> np.ndarray:
        products *= self.terms[rows].astype(products.dtype, copy=False)
        products += 1
        return products


class EuclideanSpace(ProductSpace):
    """Squared distance, after the linear map ``components`` if a metric was learned.

    The rows are never mapped or copied: the map moves to the query's side of the product.
    """

    def __init__(
        self,
        items: np.ndarray,
        terms: np.ndarray | None = None,
        components: np.ndarray | None = None,
    ) -> None:
        self.components = components
        # Measuring from a point among the rows keeps precision when they are far from the origin.
        self._centre = items[:: -(-len(items) // _CENTRE_SAMPLE)].mean(axis=0, dtype=np.float64)
        super().__init__(items, terms)

    def embed(self, items: np.ndarray) -> np.ndarray:
        return self._mapped((items - self._centre).astype(np.float32))

    def reported(self, distances: np.ndarray) -> np.ndarray:
        return np.sqrt(distances)

    def _distances(self, queries: np.ndarray, candidates: np.ndarray, compiled: bool) -> np.ndarray:
        if self.components is None:
            return sums_over_candidates(Summand.SQUARED, self.items, queries, candidates, compiled)
        return super()._distances(queries, candidates, compiled)

    def _mapped(self, centred: np.ndarray) -> np.ndarray:
        if self.components is None:
            return centred
        return centred @ self.components.T.astype(centred.dtype, copy=False)

    def _terms(self, items: np.ndarray) -> np.ndarray:
        return _squares(self._mapped(items - self._centre))

    def _vectors(self, queries: np.ndarray) -> np.ndarray:
        mapped = -2 * self._mapped(queries - self._centre)
        return mapped if self.components is None else mapped @ self.components

    def _from_products(
        self, products: np.ndarray, queries: np.ndarray, vectors: np.ndarray, rows: Rows
    ) -> np.ndarray:
        own = np.einsum("ij,ij->i", queries - self._centre, vectors) / -2
        products += (own - vectors @ self._centre).astype(products.dtype)[:, None]
        products += self.terms[rows].astype(products.dtype, copy=False)
        if products.dtype == np.float64:
            products[products < _ROUNDING * own[:, None]] = 0
        return products


class HyperplaneSpace(ProductSpace):
    """``|w'x + b|``, where a query is the unit normal ``w`` followed by ``b``."""

    def made_up_queries(self, count: int, random: np.random.Generator) -> list[np.ndarray]:
        """Hyperplanes between two rows, square or at any angle, and ones at the pool's edge."""
        first, second = self.items[random.integers(len(self), size=(2, count))].astype(np.float64)
        across, anyhow = unit_rows(first - second), unit_rows(random.standard_normal(first.shape))
        middle = (first + second) / 2
        return [
            np.column_stack([normals, -np.einsum("ij,ij->i", normals, points)])
            for normals, points in [(across, middle), (anyhow, middle), (across, first)]
        ]

    def _vectors(self, queries: np.ndarray) -> np.ndarray:
        return queries[:, :-1]

    def _from_products(
        self, products: np.ndarray, queries: np.ndarray, vectors: np.ndarray, rows: Rows
    ) -> np.ndarray:
        products += queries[:, -1:].astype(products.dtype)
        return np.abs(products, out=products)


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", vectors, vectors)
