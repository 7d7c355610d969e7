"""Reading Label Studio's exports. Its full JSON is first flattened to the shape of the others."""

import json
from typing import Any

from farsighted.exchange import column_names as usual
from farsighted.exchange.table import Table, name_key

_ITEM_FIELDS = (*usual.IDS, *usual.PATHS, *usual.URLS, "text")
# A flat export's "id" is Label Studio's own task number.
ITEM_COLUMNS = (
    *(f"data.{name}" for name in _ITEM_FIELDS),
    *(name for name in _ITEM_FIELDS if name != "id"),
)
LABEL_COLUMNS = ("label", "choice")

_ANNOTATION_COLUMNS = ("annotation_id", "annotator", "lead_time", "updated_at", "was_cancelled")
_NEVER_LABELS = (
    *(*_ANNOTATION_COLUMNS, *ITEM_COLUMNS),
    *("id", "created_at", "agreement", "suggestion", "segment", "start", "end"),
)


def is_full_export(table: Table) -> bool:
    """Whether the table is a list of tasks, as in the JSON export."""
    return "data" in table.names and bool({"annotations", "predictions"} & {*table.names})


def is_flat_export(table: Table) -> bool:
    """Whether the table has a row for each annotation, as in JSON-MIN and CSV."""
    return {"annotationid", "leadtime"} <= {name_key(name) for name in table.names}


def flatten(tasks: Table) -> Table:
    """One row for each annotation. Predictions and drafts are left out."""
    if "annotations" not in tasks.names:
        raise tasks.error("these tasks have no annotations: export them from Label Studio first")
    records, rows = [], []
    has_results = has_choices = False
    pairs = zip(tasks.values("data"), tasks.values("annotations"), strict=True)
    for index, (data, annotations) in enumerate(pairs):
        try:
            # The prefix keeps a task's own fields from passing for answers.
            fields = {f"data.{key}": value for key, value in data.items()}
            for annotation in annotations or []:
                choices = _choices_by_control(annotation)
                has_choices |= bool(choices)
                has_results |= bool(annotation.get("result"))
                records.append(fields | choices | _facts(annotation))
                rows.append(tasks.rows[index])
        except (AttributeError, KeyError, TypeError) as error:
            raise tasks.error("not a Label Studio task: export the project again", index) from error
    if not records:
        raise tasks.error("no task has been annotated yet: label some, and export again")
    names = list(dict.fromkeys(name for record in records for name in record))
    if has_results and not has_choices:
        raise tasks.error("the annotations hold no choices: label with a <Choices> tag")
    names += [] if has_choices else ["label"]
    columns = [[record.get(name) for record in records] for name in names]
    return Table(tasks.source, names, columns, rows, row_word="task")


def unknown_columns(table: Table, id_column: str) -> list[str]:
    """The columns that may hold the choices."""
    known = {name_key(name) for name in (*_NEVER_LABELS, id_column, "")}
    return [
        name for name in table.names if name_key(name) not in known and not name.startswith("data.")
    ]


def read_choices(table: Table, name: str, multilabel: bool) -> list[tuple[str, ...] | None]:
    """Labels from a column of choices: one is plain text, and several are JSON."""

    def read(cell: Any) -> tuple[str, ...] | None:
        if isinstance(cell, str) and cell.startswith('{"choices"'):
            cell = json.loads(cell)
        choices = cell.get("choices", cell) if isinstance(cell, dict) else cell
        return table.labels_of(choices if isinstance(choices, list) else [choices], multilabel)

    # An annotation with nothing ticked means "none of them"; a task with none means nothing.
    annotations = table.texts(table.find("annotation_id"))
    labels = table.convert(name, read)
    return [each if done else None for each, done in zip(labels, annotations, strict=True)]


def _choices_by_control(annotation: dict[str, Any]) -> dict[str, list[str]]:
    choices: dict[str, list[str]] = {}
    for result in annotation.get("result") or []:
        if "choices" in result.get("value", {}):
            choices.setdefault(str(result["from_name"]), []).extend(result["value"]["choices"])
    return choices


def _facts(annotation: dict[str, Any]) -> dict[str, Any]:
    person = annotation.get("completed_by")
    if isinstance(person, dict):
        person = person.get("email") or person.get("id")
    return {
        "annotation_id": annotation.get("id") or "unnumbered",
        "annotator": person,
        "lead_time": annotation.get("lead_time"),
        "updated_at": annotation.get("updated_at") or annotation.get("created_at"),
        "was_cancelled": annotation.get("was_cancelled"),
    }
