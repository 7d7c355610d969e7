"""What the audits say, stored so that `status` only has to read it."""

from farsighted.project.store import Store
from farsighted.quality.accuracy import Audit, estimate_accuracy

_OUTLOOKS = {True: "pays", False: "flat", None: "unknown"}


def summarise_audits(store: Store, labels_version: int) -> None:
    """Store the figures, unless they already take in ``labels_version``."""
    if not store.audits.exist() or store.setting("audit", {}).get("as_of", 0) >= labels_version:
        return
    audits = [Audit(*row) for row in store.audits.scored()]
    figures: dict = {"as_of": labels_version}
    if audits and (accuracy := estimate_accuracy(audits, store.answers.counts()["labelled"])):
        figures["recall"] = {key: share._asdict() for key, share in accuracy.recall.items()}
        figures["accuracy"] = accuracy.overall._asdict() | {
            "more_labelling": _OUTLOOKS[accuracy.pays],
            "gain_from_doubling": accuracy.gain,
            "curve": [{"spent": spent, **share._asdict()} for spent, share in accuracy.curve],
        }
    store.set(audit=figures)
