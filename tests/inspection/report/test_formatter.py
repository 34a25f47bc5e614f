import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktopic._report._formatter import (
    Axis,
    Formatter,
    format_number,
    format_percent,
    sanitize_label,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def read(text):
    digits, _, word = text.replace(",", "").replace("−", "-").partition(" ")
    return float(digits) * {"": 1, "million": 1e6, "billion": 1e9, "trillion": 1e12}[word]


@pytest.mark.parametrize(
    ("value", "precision", "expected"),
    [
        (-0.456, 0.04, "−0.46"),
        (-0.001, 0.04, "0.00"),
        (1234.5, 30, "1,230"),
        (2_460_000, 1e5, "2.5 million"),
        (1_000_000_002, 1, "1,000,000,002"),
        (3.2e-9, 1e-10, "3.2e-09"),
        (np.nan, 1, "–"),
    ],
)
def test_numbers(value, precision, expected):
    assert format_number(value, precision) == expected


@seeded
@given(st.integers(-20, 20), st.floats(-1e4, 1e4), st.floats(1, 10))
def test_ticks_are_few_short_and_true_at_any_scale(exponent, start, span):
    axis = Axis.from_values(10.0**exponent * np.array([start, start + span]))
    assert 2 <= len(axis.ticks) <= 7
    for value, label in axis.ticks:
        assert axis.to_percent(read(label)) == pytest.approx(axis.to_percent(value), abs=0.11)
        assert 0 <= axis.to_percent(value) <= 100
        assert len(label) <= 20


def test_a_few_and_nearly_all_are_not_rounded_away():
    fractions = 0, 0.0002, 0.034, 0.0996, 0.5, 0.997, 0.9999, 1
    expected = ["0%", "<0.1%", "3.4%", "10%", "50%", "99.7%", ">99.9%", "100%"]
    assert list(map(format_percent, fractions)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [("stars", "0.50 stars"), ("NPS", "0.50 in NPS"), ("cleanliness", "0.50 in cleanliness")],
)
def test_only_plurals_are_units(name, expected):
    assert Formatter("reviews", name, has_labels=False, spread=1).format_amount(-0.5) == expected


def test_names_cannot_turn_their_line_round():
    assert sanitize_label("a\u202eb\u2069\n c") == "ab c"
    assert sanitize_label("חדר") == "\u2068חדר\u2069"
