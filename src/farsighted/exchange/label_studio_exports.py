"""Reading Label Studio's exports. Its full JSON is first flattened to the shape of the others."""

from dataclasses import replace
from typing import Any

from farsighted.exchange import reading as usual
from farsighted.exchange.cells import name_key
from farsighted.exchange.raw_table import RawTable

_ITEM_FIELDS = (*usual.IDS, *usual.PATHS, *usual.URLS, "text")
# A flat export's "id" is Label Studio's own task number.
ITEM_COLUMNS = (
    *(f"data.{name}" for name in _ITEM_FIELDS),
    *(name for name in _ITEM_FIELDS if name != "id"),
)
LABEL_COLUMNS = ("label", "choice")

_ANNOTATION_COLUMNS = ("annotation_id", "annotator", "lead_time", "updated_at", "was_cancelled")
_NEVER_LABELS = (
    *(*_ANNOTATION_COLUMNS, *ITEM_COLUMNS, *usual.KEYS),
    *("id", "created_at", "agreement", "cost", "suggestion", "segment", "start", "end"),
)


def is_full_export(table: RawTable) -> bool:
    """Whether the table is a list of tasks, as in the JSON export."""
    return "data" in table.names and bool({"annotations", "predictions"} & {*table.names})


def is_flat_export(table: RawTable) -> bool:
    """Whether the table has a row for each annotation, as in JSON-MIN and CSV."""
    return {"annotationid", "leadtime"} <= {name_key(name) for name in table.names}


def flatten(tasks: RawTable) -> RawTable:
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
        raise tasks.error("the annotations hold no choices: label with <Choices> or <Taxonomy>")
    names += [] if has_choices else ["label"]
    columns = [[record.get(name) for record in records] for name in names]
    return replace(tasks, names=names, columns=columns, rows=rows, row_word="task")


def unknown_columns(table: RawTable, id_column: str | None) -> list[str]:
    """The columns that may hold the choices."""
    known = {name_key(name) for name in (*_NEVER_LABELS, id_column or "", "")}
    return [
        name for name in table.names if name_key(name) not in known and not name.startswith("data.")
    ]


def read_choices(table: RawTable, name: str, multilabel: bool) -> list[tuple[str, ...] | None]:
    """Labels from a column of choices: one is plain text, and several are JSON."""
    # An annotation with nothing ticked means "none of them"; a task with none means nothing.
    annotations = table.texts(table.find("annotation_id"))
    labels, blank = table.labels(name, multilabel, split=False), () if multilabel else None
    return [
        (each or blank) if done else None for each, done in zip(labels, annotations, strict=True)
    ]


def name_annotators(names: list[str | None], given: str) -> list[str | None]:
    """Every installation numbers its users from 1, so the name given must tell them apart."""
    if len(set(filter(None, names))) < 2:
        return [given] * len(names)
    return [f"{given}/{name}" if name and name.isdecimal() else name for name in names]


def _choices_by_control(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    choices: dict[str, list[Any]] = {}
    for result in annotation.get("result") or []:
        # Choices about one box or span come with its position.
        if set(result.get("value", {})) in ({"choices"}, {"taxonomy"}):
            choices.setdefault(str(result["from_name"]), []).append(result["value"])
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
