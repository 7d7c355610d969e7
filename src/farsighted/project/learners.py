"""Setting up an `ActiveLearner` on a project's views. Its classes are the store's class keys."""

from typing import Any

from farsighted.cluster import Cluster
from farsighted.learner import ActiveLearner
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store


def make_learner(
    store: Store, snapshot: Snapshot, cluster: Cluster | None, **method: Any
) -> ActiveLearner:
    """``method`` holds any of ``strategy``, ``model`` and ``kernel`` that is not the default."""
    return ActiveLearner(
        snapshot.X,
        snapshot.costs,
        multilabel=store.multilabel,
        learn_costs=~snapshot.cost_given,
        random_state=0,
        cache=None if method.get("kernel") else store.cache / "learner",
        cluster=cluster,
        **method,
    )
