"""The options for reading tables, and the usual names of the columns that no option names.

A field here is a keyword of the library and an option of the commands.
"""

# ruff: noqa: RUF009

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from farsighted.errors import InputError

# Best first. Case, spaces and punctuation do not count.
IDS = ("farsighted_id", "id", "item_id", "image_id", "video_id", "doc_id", "uid", "uuid")
KEYS = ("farsighted_key", "key")
PATHS = (
    *("path", "file_path", "file_name", "file", "relative_path"),
    *("image_path", "img_path", "video_path", "image", "video", "photo"),
)
URLS = ("image_url", "video_url", "url")
TITLES = ("title", "subject", "headline")
TEXTS = ("text", "sentence", "content", "body", "document", "abstract")
VECTORS = ("vector", "embedding", "vectors", "embeddings", "emb", "vec")
COSTS = ("cost", "costs", "seconds")
SEQUENCES = ("sequence_id", "seq_id")
STARTS = ("start", "start_time", "start_seconds")
ENDS = ("end", "end_time", "end_seconds")
LABELS = ("label", "labels", "class", "category", "target")
SECONDS = ("seconds", "lead_time", "WorkTimeInSeconds")
ANNOTATORS = ("annotator", "labeller", "labeler", "Turkle.Username", "WorkerId")
TIMES = ("made_at", "labelled_at", "updated_at", "SubmitTime")
SKIPS = ("was_cancelled", "skipped")

NOT_TEXT = "it is not text, or is UTF-16 that needs --encoding utf-16-le"


def option(metavar: str, help: str, *, many: bool = False, choices: Sequence[str] = ()) -> Any:
    """A field that is None until it is given. With ``many``, it may be given several times."""
    facts = {"metavar": metavar, "help": help, "many": many, "choices": choices}
    return field(default=None, metadata=facts)


@dataclass(frozen=True)
class Reading:
    """What the readers of items and of labels share."""

    id_column: str | None = option("NAME", "A table's column of ids.")
    label_column: str | None = option("NAME", "Its column of labels.")
    encoding: str | None = option("NAME", "How text that is not UTF-8 is encoded, as in cp1252.")
    decimal: str | None = option(
        "MARK",
        "The decimal mark, '.' or ',', where the numbers do not show it.",
        choices=(".", ","),
    )
    date_order: str | None = option(
        "ORDER", "dmy or mdy, where the dates do not show it.", choices=("dmy", "mdy")
    )

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Check options by name. One value of a repeatable option becomes a list."""
        known, checked = {each.name: each.metadata for each in fields(cls)}, {}
        for name, value in options.items():
            if name not in known:
                raise InputError(f"there is no option {name!r}: choose from {', '.join(known)}")
            if value is not None and (choices := known[name]["choices"]) and value not in choices:
                raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
            if value is not None and known[name]["many"] and not isinstance(value, Mapping):
                value = ([value] if isinstance(value, str) else list(value)) or None
            checked[name] = value
        try:
            "a".encode(encoding := checked.get("encoding") or "utf-8")
        except LookupError:
            raise InputError(
                f"there is no encoding {encoding!r}: give one such as cp1252"
            ) from None
        return cls(**checked)

    def given(self) -> dict[str, Any]:
        """The options that are set."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def named_columns(self) -> list[str]:
        """Every column that an option names."""
        values = (value for name, value in self.given().items() if name.endswith("_column"))
        return [str(one) for each in values for one in (each if type(each) is list else [each])]


@dataclass(frozen=True)
class ItemReading(Reading):
    """How a table of items is read."""

    path_column: str | None = option("NAME", "Its column of files.")
    text_column: list[str] | None = option(
        "NAME", "Its column of texts. Repeat it to join several.", many=True
    )
    vector_column: str | None = option(
        "NAME", "Its column of vectors, or the prefix of their numbered columns."
    )
    feature_column: list[str] | None = option(
        "NAME", "A column of numbers to learn from. Repeat it for each.", many=True
    )
    metadata_column: list[str] | None = option(
        "NAME", "A column only to show and filter by. May be repeated.", many=True
    )
    cost_column: str | None = option("NAME", "Its column of costs.")
    sequence_column: str | None = option("NAME", "Its column that names each item's sequence.")
    start_column: str | None = option("NAME", "Its column of the times at which clips start.")
    end_column: str | None = option("NAME", "Its column of the times at which clips end.")


@dataclass(frozen=True)
class LabelReading(Reading):
    """How a table of labels is read."""

    seconds_column: str | None = option("NAME", "Its column of the seconds taken.")
    annotator_column: str | None = option("NAME", "Its column of annotators' names.")
    where: Mapping[str, Any] | list[str] | None = option(
        "COLUMN=VALUE", "Take only these rows. May be repeated.", many=True
    )
