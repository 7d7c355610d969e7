"""A project's stored figures. Nothing here trains, or reads a vector."""

from typing import Any

from farsighted.project.batches.figures import read_figures
from farsighted.project.store import Store


def read_status(store: Store) -> dict[str, Any]:
    with store.transaction(write=False):
        items, skipped = store.items.counts(), store.sources.skipped()
        counts, work = store.answers.class_counts(), store.answers.work_by_annotator()
        figures = read_figures(store)
        recalls = figures.pop("recall")
        return {
            "kind": store.setting("kind"),
            "model": store.setting("model"),
            "views": store.views.summary(),
            "multilabel": store.multilabel,
            "sources": [source.location for source in store.sources.all().values()],
            "metadata": store.metadata.columns(),
            **items,
            "embedded": items["items"] - items["pending"],
            **store.answers.counts(),
            "reserved": len({held.item for held in store.reservations.active()}),
            "skipped": len(skipped),
            "skipped_files": [{"id": id, "reason": reason} for id, reason in skipped],
            "classes": {
                name: {"labelled": counts[key], **recalls[key]}
                for key, name in store.classes.names().items()
            },
            "cost_unit": store.cost_unit,
            "spent": sum(spent for _, _, spent in work),
            "annotators": {name: {"labelled": n, "spent": spent} for name, n, spent in work},
            **figures,
        }
