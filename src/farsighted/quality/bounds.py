"""An upper bound on the errors among unlabelled items, valid however often it is read.

An error is whatever a label reveals and removes: a frozen prediction that is wrong, or a member
of a class that is being hunted. Audits are drawn without replacement, each with a chance in
proportion to a weight above 1, and a draw advances a clock by one over the sum of the weights.
With ``R`` errors left at a draw, ``exp(R * step) * (1 - wrong / weight)`` has a mean of at most
1, so the product over draws is a supermartingale, and Ville's inequality bounds it at all times
at once. This is a betting confidence sequence (Waudby-Smith and Ramdas 2024) whose stakes are
the sampling weights, and its bound has a closed form. Weights may depend on anything known
before the draw, and any other items may be labelled meanwhile.

Nothing here needs NumPy, so that `status` can work the bound out afresh each time.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from farsighted.errors import InputError

CONFIDENCE = 0.95
_FIRST_SHARE_OF_RISK = 0.8


class Draw(NamedTuple):
    """One audit. Its chance of being drawn was ``weight * step``."""

    item: int
    weight: float
    step: float


class Evidence(NamedTuple):
    """After some draws, at most ``debt / clock + unknown`` errors are left."""

    debt: float
    clock: float = 0.0
    unknown: int = 0

    @property
    def errors(self) -> float:
        return max(0.0, self.debt / self.clock + self.unknown) if self.clock else math.inf


def risk_of(attempt: int) -> float:
    """The chance of a false bound that the first, second, ... proof may take. They sum to 5%."""
    later = (1 - _FIRST_SHARE_OF_RISK) / max(1, attempt * (attempt - 1))
    return (1 - CONFIDENCE) * (_FIRST_SHARE_OF_RISK if attempt == 1 else later)


def check_share(share: float | str, name: str) -> float:
    """Read 0.95 or "95%"."""
    try:
        is_percent = isinstance(share, str) and share.strip().endswith("%")
        value = float(str(share).strip()[:-1] + "e-2") if is_percent else float(share)
    except (TypeError, ValueError):
        value = math.nan
    if not 0 < value < 1:
        raise InputError(f"{name} must be above 0 and below 1, as in 0.95 or 95%, not {share!r}")
    return value


def errors_allowed(accuracy: float, items: int) -> int:
    return math.floor((1 - accuracy) * items + 1e-9)


def weigh(
    draws: Sequence[Draw],
    exits: Mapping[int, int],
    wrong: Collection[int],
    unknown: Collection[int],
    risk: float,
    gone: Collection[int] = (),
) -> list[Evidence]:
    """The evidence before any draw and after each. All of them hold at once.

    Parameters
    ----------
    draws : in the order drawn
    exits : for each item that can no longer be drawn, how many draws it took part in
    wrong : items whose label showed an error. Those not in ``exits`` took part in every draw.
    unknown : unlabelled items that are in ``exits``. Each counts as an error that is still there.
    risk : the chance that any of the bounds is false
    gone : items that left the pool without a label
    """
    suspects = {*wrong, *unknown}
    leaving = Counter(exits.get(item, len(draws)) for item in suspects)
    present, debt, clock = len(suspects), -math.log(risk), 0.0
    history = [Evidence(debt, clock, len(unknown))]
    for place, draw in enumerate(draws):
        present -= leaving[place]
        # Errors that were found later were there at this draw, beside those that are left now.
        debt -= present * draw.step
        clock += draw.step
        if draw.item in suspects or draw.item in gone:
            debt -= math.log1p(-1 / draw.weight)
        history.append(Evidence(debt, clock, len(unknown)))
    return history


def most_errors(history: Sequence[Evidence], unlabelled: int) -> int:
    """The tightest of the bounds, and never more than the items that have no label."""
    return math.floor(min(unlabelled, *(evidence.errors for evidence in history)))
