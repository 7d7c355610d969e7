"""The model's held-out opinion of each label, which shows the likely mistakes."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from farsighted.project.records import LabelNames

if TYPE_CHECKING:
    import numpy as np


class Opinion(NamedTuple):
    """What the model would say of a labelled item, had it not been taught it.

    ``doubt`` is above zero where it prefers other labels. It has no view of a class's only example.
    """

    labels: LabelNames
    suggestion: LabelNames | None
    confidence: float | None
    doubt: float


def form_opinions(
    labels: dict[str, LabelNames],
    ids: list[str],
    classes: list[str],
    probabilities: "np.ndarray",
    multilabel: bool,
) -> dict[str, Opinion]:
    """One for each labelled item, the most doubted first."""
    import numpy as np

    # An answer may have been undone since the probabilities were worked out.
    places = [place for place, id in enumerate(ids) if id in labels]
    if not places:
        return {}
    ids, chances = [ids[place] for place in places], probabilities[places]
    column = {name: number for number, name in enumerate(classes)}
    given = np.zeros(chances.shape, dtype=bool)
    for place, id in enumerate(ids):
        given[place, [column[name] for name in labels[id] if name in column]] = True
    if multilabel:
        likely = [np.flatnonzero(row).tolist() for row in chances > 0.5]
        confidence = np.maximum(chances, 1 - chances).prod(axis=1)
        doubt = np.abs(given - chances).max(axis=1) - 0.5
    else:
        likely, confidence = chances.argmax(axis=1)[:, None].tolist(), chances.max(axis=1)
        doubt = (chances * ~given).max(axis=1) - (chances * given).sum(axis=1)
    examples = Counter(name for names in labels.values() for name in names)
    opinions = {
        id: Opinion(labels[id], None, None, 0.0)
        if any(examples[name] == 1 for name in labels[id])
        else Opinion(labels[id], tuple(classes[number] for number in numbers), sure, doubted)
        for id, numbers, sure, doubted in zip(
            ids, likely, confidence.tolist(), doubt.tolist(), strict=True
        )
    }
    return dict(sorted(opinions.items(), key=lambda pair: -pair[1].doubt))
