"""Ratings, labels and dates as people write them."""

import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktopic.cli._cells._dates import read_dates
from sktopic.cli._cells._labels import read_labels
from sktopic.cli._cells._ratings import read_ratings
from sktopic.cli._errors import InputError


def column(*cells):
    return pd.Series(cells, dtype=object)


def table(targets):
    return "text\tstars\n" + "".join(f"text {i}\t{cell}\n" for i, cell in enumerate(targets))


RATINGS = {
    4.5: ["4,5", " 4.50 ", "4.5/5", "4,5 von 5 Sternen", "4½", "★★★★½", "4.5e0", "4.5 stars"],
    4: ["4/5", "4.0 out of 5 stars", "Rated 4 out of 5 stars", "４", "★★★★☆", "4 - Good", "4星"],
    -1: ["-1", "−1", "-1,0"],
    1234.5: ["1,234.5", "1.234,5", "$1234.50"],
}


@pytest.mark.parametrize(("value", "cell"), [(v, c) for v, cs in RATINGS.items() for c in cs])
def test_ratings(value, cell):
    assert read_ratings(column(cell)).values.tolist() == [value]


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        *(
            (cell, "not a number")
            for cell in ["3-4", "3 or 4", "about 2", "5-Apr", "1e999", "1.2.3"]
        ),
        ("1,500", "decimals or thousands"),
        ("8/10", "scale of the others, out of 5"),
        ("7/5", "scale of the others"),
        ("99", "far outside the other values, 1 to 5"),
        ("-99", "far outside"),
    ],
)
def test_what_is_no_rating(cell, fault):
    values, faults = read_ratings(column(cell, *["1/5", "3", "5/5"] * 10))
    assert values.tolist() == [1, 3, 5] * 10
    assert fault in faults[0]


def test_rare_low_ratings_are_on_the_scale():
    assert read_ratings(column("0", "1", *["10"] * 200)).faults.empty
    assert read_ratings(column("80", "500", *["0"] * 200)).faults.empty


def test_the_other_cells_tell_decimals_from_thousands():
    assert read_ratings(column("1,500", "2,25")).values.tolist() == [1.5, 2.25]
    assert read_ratings(column("1,500", "900.25")).values.tolist() == [1500, 900.25]
    assert read_ratings(column("1.500", "900,25")).values.tolist() == [1500, 900.25]
    assert read_ratings(column("1.500", "2")).values.tolist() == [1.5, 2]


def test_labels_take_their_usual_spelling():
    cells = column("very  good ", "Very good", "Very good", "#N/A", "NA", "None", "1.0", "1")
    assert read_labels(cells).tolist() == [*["Very good"] * 3, "NA", "None", "1", "1"]


def test_numbers_are_ratings_unless_there_are_two_or_the_user_says_so(read):
    assert read(table("123123")).frame["target"].tolist() == [1, 2, 3] * 2
    assert read(request={"as_labels": True}).frame["target"].tolist() == list("123123")
    assert read(table(["0", "1.0", "1", "0", "NA"])).frame["target"].tolist() == list("0110")


def test_a_question_below_the_header_is_no_label(read):
    rows = read(table(["How was it?", *["good", "bad"] * 3, "Good", "rare"]))
    assert set(rows.frame["target"]) == {"good", "bad", "rare"}
    assert rows.skipped.causes[0].first_lines == [2]


@pytest.mark.parametrize(
    ("cells", "message"),
    [(list("abcdef"), "swapped"), (["4-May", "3-May"] * 3, "ratings like 4/5")],
)
def test_what_is_no_target(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(table(cells))


FORMS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y年%m月%d日", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%m %d, %Y"),
    *("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S -0800", "%Y-%m-%d %H:%M:%S+05:30"),
    *("%a %b %d %H:%M:%S +0000 %Y", "Reviewed in Peru on %B %d, %Y", "%B %d, %Y at %I:%M %p"),
]


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.datetimes(datetime.datetime(1990, 1, 1), datetime.datetime(2050, 1, 1))))
def test_dates_in_any_usual_form(moments):
    moments = [datetime.datetime(2024, 1, 31, 23, 59), *moments]
    seconds = [int(m.replace(tzinfo=datetime.UTC).timestamp()) for m in moments]
    columns = [[moment.strftime(form) for moment in moments] for form in FORMS]
    columns += [[str(s * unit) for s in seconds] for unit in (1, 1000, 10**9)]
    columns += [[str(s / 86_400 + 25_569) for s in seconds]]
    for cells in columns:
        days = read_dates(column(*cells), None).values
        assert [day.date() for day in days] == [moment.date() for moment in moments], cells


@pytest.mark.parametrize(
    "cell", ["2024-04", "April 2024", "Apr-24", "4/2024", "2024-Q2", "Q2 2024"]
)
def test_a_month_or_a_quarter_is_its_first_day(cell):
    assert read_dates(column(cell), None).values.tolist() == [pd.Timestamp("2024-04-01")]


def test_years_stay_numbers():
    assert read_dates(column("2023", "2024.0", ""), None).values.tolist() == [2023, 2024]


def test_short_years_are_last_if_that_keeps_the_dates_together():
    days = read_dates(column("31/01/24", "13/02/24", "01/03/24"), None).values
    assert days.astype(str).tolist() == ["2024-01-31", "2024-02-13", "2024-03-01"]


@pytest.mark.parametrize(
    ("cells", "order", "first"),
    [
        (["03/04/2024", "05/05/2024"], "day-first", "2024-04-03"),
        (["03/04/24", "01/12/24"], "month-first", "2024-03-04"),
        (["24/01/31", "24/02/13"], "year-first", "2024-01-31"),
    ],
)
def test_ambiguous_dates_need_their_order(cells, order, first):
    with pytest.raises(InputError, match=f"{cells[0]}.*--dates"):
        read_dates(column(*cells), None)
    assert read_dates(column(*cells), order).values[0] == pd.Timestamp(first)


def test_a_row_without_a_date_is_kept_unless_many_are_unreadable(read):
    def dated(dates):
        return "text,when\n" + "".join(f"a,{date}\n" for date in dates)

    rows = read(dated(["2024-01-31", "", "today", "Jan 5", "2024-02-30"]), target=None, time="when")
    assert rows.frame["time"].notna().tolist() == [True] + [False] * 4
    assert (rows.skipped.count, rows.incomplete.count) == (0, 4)
    with pytest.raises(InputError, match="'when' is not a date, such as '3 days ago'"):
        read(dated(["3 days ago"] * 9), target=None, time="when")
