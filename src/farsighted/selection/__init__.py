"""Strategies that choose a batch, by name. Importing this loads none of them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from farsighted.errors import InputError

if TYPE_CHECKING:
    from farsighted.selection.contract import Strategy

_STRATEGIES = {
    "farsighted": "default:Farsighted",
    "random": "baselines:Random",
    "cheapest": "baselines:Cheapest",
    "myopic": "myopic:Myopic",
    "doubt-per-cost": "baselines:DoubtPerCost",
    "herding": "coverage:Herding",
    "bbal": "bbal:BBAL",
    "bmal-qp": "batch_mode:BMALQP",
    "bmal-greedy": "batch_mode:BMALGreedy",
    "angle-diversity": "batch_mode:AngleDiversity",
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
