"""Merging a picture's most alike tokens, so that later layers have fewer to work on.

This is token merging (Bolya et al. 2023), but done once, and by Ward's clustering (Ward 1963) of
the tokens themselves. That moves SigLIP's vectors less than matching their keys does.
"""

from typing import Any

import numpy as np
import torch


def merge_tokens(states: Any, count: int) -> tuple[Any, Any]:
    """The means of ``count`` groups of each picture's tokens, and the groups' sizes."""
    groups = np.stack([_groups(tokens, count) for tokens in states.float()])
    members = (torch.from_numpy(groups)[:, None] == torch.arange(count)[:, None]).to(states.dtype)
    sizes = members.sum(2)
    return members @ states / sizes[..., None], sizes


def _groups(tokens: Any, count: int) -> np.ndarray:
    """Exactly ``count``, even where tokens are equal and so no height would cut the tree there."""
    from scipy.cluster.hierarchy import ward

    n = len(tokens)
    distances = torch.cdist(tokens, tokens).numpy()[np.triu_indices(n, 1)]
    joined = ward(distances)[: n - count, :2].astype(int)
    roots = np.arange(n + len(joined))
    for step in reversed(range(len(joined))):
        roots[joined[step]] = roots[n + step]
    return np.unique(roots[:n], return_inverse=True)[1]
