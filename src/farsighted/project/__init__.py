"""A project on disk: its items, their embeddings and every answer given about them."""

from farsighted.project.project import Project
from farsighted.project.records import AddReport, Answer, ImportReport, Item, LabelClass, Pick
from farsighted.project.results.table import Table

__all__ = ["AddReport", "Answer", "ImportReport", "Item", "LabelClass", "Pick", "Project", "Table"]
