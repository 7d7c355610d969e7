"""Reading and writing the files of spreadsheets and other tools.

A module is imported when one of its names is first used, as the readers need Arrow.
"""

# ruff: noqa: F401

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from farsighted.exchange.folders import write_class_folders, write_imagefolder
    from farsighted.exchange.id_matching import IdMatcher
    from farsighted.exchange.item_tables import read_items
    from farsighted.exchange.label_studio import label_studio_config, label_studio_tasks
    from farsighted.exchange.label_tables import read_classes, read_labels
    from farsighted.exchange.reading import ItemReading, LabelReading, option
    from farsighted.exchange.records import (
        ExportItem,
        ItemColumns,
        ItemTable,
        LabelRow,
        label_check,
    )
    from farsighted.exchange.table_reading import is_frame
    from farsighted.exchange.table_writing import (
        as_arrow,
        as_list,
        metadata_columns,
        replace_file,
        write_table,
    )

_NAMES = {
    "folders": "write_class_folders write_imagefolder",
    "id_matching": "IdMatcher",
    "item_tables": "read_items",
    "label_studio": "label_studio_config label_studio_tasks",
    "label_tables": "read_classes read_labels",
    "reading": "ItemReading LabelReading option",
    "records": "ExportItem ItemColumns ItemTable LabelRow label_check",
    "table_reading": "is_frame",
    "table_writing": "as_arrow as_list metadata_columns replace_file write_table",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return value
