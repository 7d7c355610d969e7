"""Locality-sensitive hash families, and the structures that look their codes up."""

from farsighted.hashing.base import BitHash
from farsighted.hashing.hyperplane import BilinearHash, EHHash, HHash, HyperplaneHash
from farsighted.hashing.kernelised import KernelHash
from farsighted.hashing.lookups import HammingRanking, Lookup
from farsighted.hashing.permutations import SortedPermutations
from farsighted.hashing.random_hyperplane import RandomHyperplaneHash
from farsighted.hashing.semi_supervised import SemiSupervisedHash
from farsighted.hashing.tables import HashTables, table_sizes

__all__ = [
    "BilinearHash",
    "BitHash",
    "EHHash",
    "HHash",
    "HammingRanking",
    "HashTables",
    "HyperplaneHash",
    "KernelHash",
    "Lookup",
    "RandomHyperplaneHash",
    "SemiSupervisedHash",
    "SortedPermutations",
    "table_sizes",
]
