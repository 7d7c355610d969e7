"""Reading and writing the files of spreadsheets and other tools."""

from farsighted.exchange.folders import write_class_folders, write_imagefolder
from farsighted.exchange.id_matching import IdMatcher
from farsighted.exchange.item_tables import ItemTable, read_items
from farsighted.exchange.label_studio import label_studio_config, label_studio_tasks
from farsighted.exchange.label_tables import read_labels
from farsighted.exchange.records import Entry, LabelRow, label_check
from farsighted.exchange.table_reading import TABLE_SUFFIXES
from farsighted.exchange.table_writing import TableFormat, write_table

__all__ = [
    "TABLE_SUFFIXES",
    "Entry",
    "IdMatcher",
    "ItemTable",
    "LabelRow",
    "TableFormat",
    "label_check",
    "label_studio_config",
    "label_studio_tasks",
    "read_items",
    "read_labels",
    "write_class_folders",
    "write_imagefolder",
    "write_table",
]
