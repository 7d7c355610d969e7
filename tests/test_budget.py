import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farsighted.budget import format_duration, parse_budget, parse_duration
from farsighted.errors import BudgetError

seeded = settings(derandomize=True, max_examples=200, deadline=None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("90s", (90, "seconds")),
        ("10min", (600, "seconds")),
        ("1h30m", (5400, "seconds")),
        (" 1.5 Hours ", (5400, "seconds")),
        ("50items", (50, "items")),
        ("1 item", (1, "items")),
        ("$12.50", (12.5, "money")),
        ("20 EUR", (20, "money")),
    ],
)
def test_budgets_as_people_write_them(text, expected):
    assert parse_budget(text) == expected


@pytest.mark.parametrize(
    "text",
    ["", "10", "0s", "-5min", "1h30", "ten min", "1,5h", "nan s", "2.5items", "9" * 400 + "s"],
)
def test_unreadable_budgets_are_refused(text):
    with pytest.raises(BudgetError):
        parse_budget(text)


@seeded
@given(st.integers(0, 99), st.integers(0, 59), st.integers(1, 59), st.sampled_from(["", " "]))
def test_parts_add_up(hours, minutes, seconds, gap):
    text = gap.join([f"{hours}h", f"{minutes}min", f"{seconds}s"])
    assert parse_budget(text) == (3600 * hours + 60 * minutes + seconds, "seconds")


@seeded
@given(st.text(alphabet="0123456789.,-$€ hmsinte٣²", max_size=12) | st.text(max_size=8))
def test_any_text_is_a_positive_budget_or_a_budget_error(text):
    try:
        budget = parse_budget(text)
    except BudgetError as error:
        assert "budget" in str(error)
    else:
        assert 0 < budget.amount < float("inf")


@seeded
@given(st.floats(0.1, 1e6))
def test_formatted_durations_read_back(seconds):
    assert parse_duration(format_duration(seconds)) == pytest.approx(seconds, rel=0.02, abs=0.051)
