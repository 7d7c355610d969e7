"""Turning a budget as the user gave it into the unit of a project's costs."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from farsighted.budget import Unit, format_duration, is_bare_number, parse_budget
from farsighted.errors import BudgetError, InputError

MOST_ANNOTATORS = 1000


class Allowance(NamedTuple):
    """``amount`` is in the budget's ``unit``, and ``worth`` is that of one unit of cost.

    A budget in items has no worth: everything costs 1.
    """

    amount: float
    unit: Unit
    worth: float | None

    def describe(self, amount: float) -> str:
        if self.unit == "seconds":
            return format_duration(math.ceil(amount * 10 - 1e-9) / 10)
        return f"{amount:g} items" if self.unit == "items" else f"{amount:.4g}"


def allowances(
    budget: str | float | None,
    annotators: int | Sequence[str] | Mapping[str, str | float],
    cost_unit: str,
    rate: float | None,
) -> dict[str, Allowance]:
    """What each person may spend. A count of annotators numbers them from 1."""
    count = annotators if isinstance(annotators, int) else len(annotators)
    if not 1 <= count <= MOST_ANNOTATORS:
        raise InputError(f"a batch goes to between 1 and {MOST_ANNOTATORS} annotators, not {count}")
    if isinstance(annotators, int):
        annotators = [str(number + 1) for number in range(count)]
    if not isinstance(annotators, Mapping):
        if budget is None:
            raise BudgetError("give a budget, such as 10min")
        annotators = dict.fromkeys(annotators, budget)
    return {name: _allowance(own, cost_unit, rate) for name, own in annotators.items()}


def _allowance(budget: str | float, cost_unit: str, rate: float | None) -> Allowance:
    """A bare number is in the project's cost unit. ``rate`` is money for an hour."""
    if rate is not None and not 0 < rate < math.inf:
        raise BudgetError(f"the hourly rate must be above zero, not {rate}")
    if isinstance(budget, str):
        # With money in play, a number needs no currency sign, which shells make awkward.
        in_money = is_bare_number(budget) and (rate is not None or cost_unit == "money")
        amount, unit = parse_budget(f"${budget}" if in_money else budget)
    elif 0 < budget < math.inf:
        amount, unit = float(budget), "money" if cost_unit == "money" else "seconds"
    else:
        raise BudgetError(f"the budget must be a finite amount above zero, not {budget}")
    if unit == "items":
        return Allowance(amount, unit, None)
    if unit == cost_unit:
        return Allowance(amount, unit, 1.0)
    if rate is None:
        raise BudgetError(
            f"this project's costs are in {cost_unit} and the budget is in {unit}: "
            "give the hourly pay with --rate"
        )
    return Allowance(amount, unit, rate / 3600 if unit == "money" else 3600 / rate)
