"""Experiments on labelled arrays: what each strategy would have bought, and at what cost."""

from farsighted.simulation.dataset import Dataset
from farsighted.simulation.experiment import DEFAULT_STRATEGIES, simulate
from farsighted.simulation.report import write_report
from farsighted.simulation.results import Curve, Finish, Results, Run
from farsighted.simulation.scores import METRICS

__all__ = [
    "DEFAULT_STRATEGIES",
    "METRICS",
    "Curve",
    "Dataset",
    "Finish",
    "Results",
    "Run",
    "simulate",
    "write_report",
]
