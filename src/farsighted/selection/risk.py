"""Each row's chance of being predicted wrongly."""

import numpy as np

from farsighted.models.calibration import Calibration
from farsighted.models.interface import Classifier
from farsighted.models.labels import Labels
from farsighted.models.predictor import Predictor
from farsighted.pool.pool import Pool


def error_chances(
    pool: Pool, labels: Labels, classifier: Classifier, rows: np.ndarray | None = None
) -> np.ndarray:
    """For pool rows (all by default), the chance that the classifier's label is wrong."""
    predictor = Predictor(classifier.scores, Calibration.fit(classifier.held_out_scores, labels))
    return 1 - pool.apply(predictor.verdicts, rows)["confidence"]
