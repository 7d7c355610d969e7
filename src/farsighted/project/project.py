"""`Project`: everything that the commands and the page do, from Python.

Methods import what they need when called, so that `status` starts without NumPy.
"""

from farsighted.project.batches.methods import BatchMethods
from farsighted.project.ingest.methods import IngestMethods
from farsighted.project.labels.methods import LabelMethods
from farsighted.project.results.methods import ResultMethods


class Project(IngestMethods, LabelMethods, BatchMethods, ResultMethods):
    """A folder that holds items, their embeddings and their labels.

    It is made by the first `add`. Several threads and processes may use one project at once.

    Parameters
    ----------
    path : path
    progress : callable, optional
        Called with a stage's name, the steps done and the steps in all.
    cluster : Cluster, optional
        Where embedding, search and passes over the pool run. By default, on this machine.
    """
