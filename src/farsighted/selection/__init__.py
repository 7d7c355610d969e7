"""Strategies that choose a batch, by name. Importing this loads none of them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from farsighted.errors import InputError

if TYPE_CHECKING:
    from farsighted.selection.contract import Strategy

_STRATEGIES = {
    "farsighted": "coverage:Farsighted",
    "random": "random:Random",
    "cheapest": "cheapest:Cheapest",
    "myopic": "myopic:Myopic",
    "doubt-per-cost": "doubt_per_cost:DoubtPerCost",
    "herding": "herding:Herding",
    "bbal": "bbal:BBAL",
    "bmal-qp": "bmal:BMALQP",
    "bmal-greedy": "bmal:BMALGreedy",
    "angle-diversity": "angle_diversity:AngleDiversity",
}
STRATEGY_NAMES = tuple(_STRATEGIES)


def make_strategy(strategy: Any) -> "Strategy":
    """Resolve a strategy's name, or pass a strategy through."""
    if isinstance(strategy, str) and strategy in _STRATEGIES:
        return __getattr__(_STRATEGIES[strategy].partition(":")[2])()
    if hasattr(strategy, "select") and not isinstance(strategy, type):
        return strategy
    raise InputError(
        f"strategy must be one of {', '.join(STRATEGY_NAMES)} or a strategy object, "
        f"not {strategy!r}"
    )


def __getattr__(name: str) -> Any:
    for home in _STRATEGIES.values():
        if home.endswith(f":{name}"):
            return resolve_name(f"{__name__}.{home}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
