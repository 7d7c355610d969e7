"""Budgets and durations as people write them."""

import math
import re
from numbers import Real
from typing import Any, Literal, NamedTuple

from farsighted.errors import BudgetError

Unit = Literal["seconds", "items", "money"]

_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_CURRENCY = r"(?:[$€£¥₹]|usd|eur|gbp)"
_SECONDS_IN = {
    **dict.fromkeys(["ms"], 0.001),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
}


class Budget(NamedTuple):
    """An amount to spend, in seconds, items or money."""

    amount: float
    unit: Unit


def check_amount(value: Any, name: str) -> float:
    """Return a budget that was given as a number."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise BudgetError(f"{name} must be a finite number above zero, not {value!r}")
    return float(value)


def affordable(budget: float) -> float:
    """The most that costs may add up to: in binary, 0.1 + 0.1 + 0.1 is a little over 0.3."""
    return budget * (1 + 1e-12)


def is_bare_number(text: str) -> bool:
    """Whether a budget was written with no unit."""
    return text.strip().replace(".", "", 1).isdecimal()


def parse_budget(text: str) -> Budget:
    """Read ``90s``, ``10min``, ``1h30m``, ``50items``, ``$20`` or ``20eur``."""
    written = text.strip().lower()
    if match := re.fullmatch(r"(\d+) *items?", written):
        budget = Budget(float(match[1]), "items")
    elif match := re.fullmatch(rf"{_CURRENCY} *{_NUMBER}|{_NUMBER} *{_CURRENCY}", written):
        budget = Budget(float(match[1] or match[2]), "money")
    elif (seconds := _seconds(written)) is not None:
        budget = Budget(seconds, "seconds")
    else:
        raise BudgetError(
            f"cannot read the budget {text!r}: give an amount and its unit, "
            "as in 90s, 10min, 1h30m, 50items or 20usd"
        )
    if not 0 < budget.amount < math.inf:
        raise BudgetError(f"the budget must be a finite amount above zero, not {text!r}")
    return budget


def parse_duration(text: str) -> float:
    """Read ``50ms``, ``10s`` or ``1h30m`` as seconds."""
    seconds = _seconds(text.strip().lower())
    if seconds is None or not 0 < seconds < math.inf:
        raise BudgetError(f"cannot read the time {text!r}: write it as in 50ms, 10s or 1h30m")
    return seconds


def format_duration(seconds: float) -> str:
    """Write seconds as ``42s``, ``9m30s`` or ``1h05m``."""
    if seconds < 59.95:
        return f"{seconds:.1f}".removesuffix(".0") + "s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m{rest:02}s" if rest else f"{minutes}min"
    return f"{minutes // 60}h{minutes % 60:02}m"


def _seconds(written: str) -> float | None:
    part = rf"{_NUMBER} *([a-z]+) *"
    if not re.fullmatch(rf"(?:{part})+", written):
        return None
    parts = re.findall(part, written)
    if any(unit not in _SECONDS_IN for _, unit in parts):
        return None
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts)


def seconds_in(time: str | float | None) -> Any:
    """A duration given as text or as a number of seconds; None stays None."""
    return None if time is None else parse_duration(time if isinstance(time, str) else f"{time:f}s")
