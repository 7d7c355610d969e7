"""A project's stored figures. Nothing here trains, or reads a vector."""

from typing import Any

from farsighted.project.store import Store


def read_status(store: Store) -> dict[str, Any]:
    with store.transaction(write=False):
        items, skipped = store.items.counts(), skipped_files(store)
        counts, audit = store.answers.class_counts(), store.setting("audit", {})
        recalls = audit.get("recall", {})
        work = store.answers.work_by_annotator()
        return {
            "kind": store.setting("kind"),
            "model": store.setting("model"),
            "multilabel": store.multilabel,
            "sources": [source.location for source in store.sources.all().values()],
            **items,
            "embedded": items["items"] - items["pending"],
            **store.answers.counts(),
            "reserved": len({held.item for held in store.reservations.active()}),
            "skipped": len(skipped),
            "skipped_files": [{"id": id, "reason": reason} for id, reason in skipped],
            "classes": {
                name: {"labelled": counts[key], **_recall(recalls.get(str(key)))}
                for key, name in store.classes.names().items()
            },
            "cost_unit": store.cost_unit,
            "spent": sum(spent for _, _, spent in work),
            "annotators": {name: {"labelled": n, "spent": spent} for name, n, spent in work},
            "accuracy": audit.get("accuracy"),
        }


def _recall(share: dict[str, Any] | None) -> dict[str, Any]:
    return {
        "recall": share and share["value"],
        "recall_interval": share and [share["low"], share["high"]],
        "audits": share["audits"] if share else 0,
    }


def skipped_files(store: Store, source: int | None = None) -> list[tuple[str, str]]:
    """Each file that could not be read, with the reason, in one source or in all."""
    skipped = store.items.unreadable() + [
        (key, found.prefix + path, reason)
        for key, found in store.sources.all().items()
        for path, reason in found.skipped
    ]
    return sorted((id, reason) for key, id, reason in skipped if source in (None, key))
