"""How good a learner is on the test set."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from farsighted.errors import InputError
from farsighted.pool.views import take
from farsighted.simulation.dataset import Dataset

if TYPE_CHECKING:
    from farsighted.learner import ActiveLearner

METRICS = {
    "accuracy": "Accuracy",
    "balanced-accuracy": "Balanced accuracy",
    "ap": "Average precision",
    "auroc": "AUROC",
}


class Evaluator:
    """Scores learners by one metric.

    AP and AUROC are means over classes, each against the rest, or those of ``positive`` alone.
    With sets of labels, accuracy wants the whole set right, and balanced accuracy is the mean
    over classes of their own balanced accuracies.
    """

    def __init__(self, data: Dataset, metric: str, positive: Hashable | None = None) -> None:
        if metric not in METRICS:
            raise InputError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
        if positive is not None and metric not in ("ap", "auroc"):
            raise InputError(f"only ap and auroc can score one class, not {metric}")
        self.metric = metric
        self.multilabel = data.multilabel
        self.items = take(data.X, data.test)
        self.labels = data.labels(data.test)
        names = data.members if positive is None else [positive]
        truths = {name: np.isin(data.test, data.members.get(name, [])) for name in names}
        self.truths = {name: truth for name, truth in truths.items() if 0 < truth.mean() < 1}
        if not self.truths:
            wanted = "any class" if positive is None else repr(positive)
            raise InputError(f"the test set needs items both in and out of {wanted}")

    def __call__(self, learner: "ActiveLearner") -> float:
        if self.metric in ("ap", "auroc"):
            return self._ranking(learner)
        predicted = learner.predict(self.items)
        right = np.array([a == b for a, b in zip(predicted, self.labels, strict=True)])
        if self.metric == "accuracy":
            return float(right.mean())
        if not self.multilabel:
            return float(np.mean([right[truth].mean() for truth in self.truths.values()]))
        rates = []
        for name, truth in self.truths.items():
            said = np.array([name in labels for labels in predicted])
            rates += [said[truth].mean(), 1 - said[~truth].mean()]
        return float(np.mean(rates))

    def _ranking(self, learner: "ActiveLearner") -> float:
        from sklearn.metrics import average_precision_score, roc_auc_score

        score = average_precision_score if self.metric == "ap" else roc_auc_score
        values = dict(zip(learner.classes_, learner.decision_function(self.items).T, strict=True))
        unmet = np.zeros(len(self.labels))
        scores = [score(truth, values.get(name, unmet)) for name, truth in self.truths.items()]
        return float(np.mean(scores))
