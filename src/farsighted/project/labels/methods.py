"""`Project`'s methods for answers and classes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from farsighted.project.base import ProjectBase
from farsighted.project.consensus import ballot
from farsighted.project.labels import recording
from farsighted.project.labels.classes import ClassNames, agreed_labels
from farsighted.project.records import Answer, ImportReport, LabelClass, LabelNames


class LabelMethods(ProjectBase):
    def record(self, answers: Answer | Iterable[Answer]) -> int:
        """Log all of the answers or none.

        Returns
        -------
        int
            How many were new. They are on disk by then.
        """
        listed = [answers] if isinstance(answers, Answer) else list(answers)
        return recording.record(self._store, listed)

    def import_labels(
        self,
        file: Any,
        *,
        annotator: str = "",
        review: bool = False,
        skip_unknown: bool = False,
        accept_predictions: bool = False,
        ids: Literal["now", "earlier"] | None = None,
        **reading: Any,
    ) -> ImportReport:
        """Record the labels in a file or a data frame, all or none.

        Parameters
        ----------
        file : path or data frame
        annotator : str
            Who gave the labels, where the file does not say.
        review : bool
            Whether they overrule everyone's labels.
        skip_unknown : bool
            Leave out rows that name no item of the project.
        accept_predictions : bool
            In the output of `predict`, also take the rows that nobody changed.
        ids : {"now", "earlier"}, optional
            Which items a file means, if it lacks this project's keys and its ids leave doubt.
        **reading
            The other options of ``farsighted import``, such as ``label_column``.

        Returns
        -------
        ImportReport
        """
        from farsighted import exchange
        from farsighted.project.labels.importing import ImportOptions, Sheet, import_sheet

        store = self._store
        reading["encoding"] = reading.get("encoding") or store.setting("encoding")
        rows = exchange.read_labels(
            file, multilabel=store.multilabel, annotator=annotator, **reading
        )
        if isinstance(file, str | Path):
            sheet = Sheet(Path(file).name, str(Path(file).resolve()), rows)
        else:
            sheet = Sheet("the data frame", "", rows)
        options = ImportOptions(annotator, review, skip_unknown, accept_predictions, ids)
        report = import_sheet(store, sheet, options)
        if reading["encoding"] != store.setting("encoding") and not store.setting("encoding"):
            store.set(encoding=reading["encoding"])
        self._labels_changed()
        return report

    def labels(self) -> dict[str, LabelNames]:
        """The agreed labels.

        Returns
        -------
        dict
            A tuple of class names for the id of each labelled item.
        """
        return agreed_labels(self._store)

    def history(self, id: str) -> list[Answer]:
        """Every answer about an item, as logged, whether or not it still counts.

        Returns
        -------
        list of Answer
        """
        (item,) = self._store.find([id])
        log, names = self._store.answers.histories([item.key])[item.key], ClassNames(self._store)
        return [
            Answer(
                item.id, names.decode(one.classes), one.annotator, one.seconds, one.token,
                one.action, one.made_at, one.undoes,
            )
            for one in log
        ]  # fmt: skip

    def votes(self, id: str) -> dict[str, LabelNames]:
        """The labels that count towards an item's agreed label.

        Returns
        -------
        dict
            Class names by annotator; just the reviewer's, if it was reviewed.
        """
        store = self._store
        (item,) = store.find([id])
        log, names = store.answers.histories([item.key])[item.key], ClassNames(store)
        votes = ballot(log, store.multilabel, names.successors).votes
        return {who: names.decode(vote.classes) for who, vote in votes.items()}

    def disagreements(self) -> list[str]:
        """Ids to review: ties, then items someone was unsure of, then majority decisions."""
        keys = self._store.answers.disagreements()
        ids = self._store.items.ids_of(keys)
        return [ids[key] for key in keys]

    def reviewed(self) -> set[str]:
        """The ids whose label is that of a review."""
        return set(self._store.items.ids_of(self._store.answers.reviewed()).values())

    def set_aside(self) -> dict[str, str]:
        """The unlabelled items that someone passed over, each with "skip" or "unsure"."""
        passed = self._store.answers.passed_over()
        ids = self._store.items.ids_of(passed)
        return {ids[key]: "unsure" if unsure else "skip" for key, unsure in passed.items()}

    def annotator_name(self, name: str) -> str:
        """A person's name as the project writes it: "Ben" and "ben" are one person."""
        return self._store.annotators.register(name)

    @property
    def classes(self) -> list[str]:
        """Class names, oldest first."""
        return list(self._store.classes.names().values())

    @property
    def class_details(self) -> list[LabelClass]:
        """Each class's ``key``, ``name`` and ``description``, oldest first."""
        return self._store.classes.all()

    @property
    def class_successors(self) -> dict[int, int | None]:
        """For the key of each merged class, the key that it became; for a deleted one, None."""
        return self._store.classes.successors()

    def add_class(self, name: str, description: str | None = None) -> None:
        """Make a class, or describe one that exists."""
        self.add_classes({name: description})

    def add_classes(self, classes: Iterable[str] | Mapping[str, str | None]) -> list[str]:
        """Make all of these classes or none. A mapping gives their descriptions.

        Returns
        -------
        list of str
            The names that were new.
        """
        if not isinstance(classes, Mapping):
            classes = dict.fromkeys([classes] if isinstance(classes, str) else classes)
        with self._store.transaction():
            names = ClassNames(self._store)
            made = names.create((name, "a new class") for name in classes)
            for name, description in classes.items():
                if description is not None:
                    names.describe(name, description)
        return made

    def describe_class(self, name: str, description: str | None) -> None:
        """Say what belongs in a class, for annotators and for the model. None clears it."""
        with self._store.transaction():
            ClassNames(self._store).describe(name, description)

    def rename_class(self, old: str, new: str) -> None:
        """Rename a class everywhere. An answer that still gives the old name means this class."""
        with self._store.transaction():
            ClassNames(self._store).rename(old, new)

    def merge_classes(self, old: str, into: str) -> None:
        """Count every label of one class, past or future, as a label of another."""
        with self._store.transaction():
            ClassNames(self._store).retire(old, into)
        self._labels_changed()

    def delete_class(self, name: str) -> None:
        """Delete a class. Its labels stay in the history, and no longer count."""
        with self._store.transaction():
            ClassNames(self._store).retire(name, None)
        self._labels_changed()
