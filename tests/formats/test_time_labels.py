"""Labels as people save them give the times that Python's calendar gives."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from gspcli.errors import InputError
from gspcli.formats.times.labels import are_timestamps, parse_distinct_times
from gspcli.model.signals import Axis

MOMENTS = [datetime(2023, 12, 20, tzinfo=UTC) + timedelta(minutes=int(m)) for m in (90, 0, 735, 20000, 103000, 60)]


def parse_labels(*labels, heading="time"):
    return parse_distinct_times(Axis("time", labels, heading))


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M:%S%z", "%Y%m%dT%H%M%S", "%Y%m%d%H%M"),
        *("%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M", "%d-%b-%Y %H:%M:%S", "%B %d, %Y %I:%M%p"),
        *("%a, %d %b %Y %H:%M:%S GMT", "%Y %m %d %H %M", "%d%b%Y %H:%M"),
    ],
)
def test_every_form_gives_the_same_nanoseconds(form):
    assert parse_labels(*(m.strftime(form) for m in MOMENTS)).tolist() == [int(m.timestamp()) * 10**9 for m in MOMENTS]


@pytest.mark.parametrize(
    ("labels", "hours"),
    [
        (("2024-10-27T02:30+02:00", "2024-10-27T02:30+01:00", "2024-10-27T02:30Z"), [1, 1]),
        (("2024-11-03 01:00 EDT", "2024-11-03 01:00 EST"), [1]),
        (("2024-10-27 01:30", "2024-10-27 02:00", "2024-10-27 02:30", "2024-10-27 02:00"), [0.5] * 3),
        (("23:00", "23:30", "00:30"), [0.5, 1]),
        (("2024-02-28", "2024-02-28 12:00", "2024-03-01"), [12, 36]),
        (("20240131", "20240201"), [24]),
        (("2020-W53", "2021-W01"), [168]),
        (("Jan 2024", "Feb 2024"), [31 * 24]),
        (("2023Q4", "2024Q1"), [92 * 24]),
        (("01/03/2024 22:00", "01/03/2024 23:00", "02/03/2024 00:00"), [1, 1]),
        (("01/03/2024 10:00", "01/03/2024 14:00"), [4]),
    ],
)
def test_steps(labels, hours):
    assert (np.diff(parse_labels(*labels)) / 3.6e12).tolist() == hours


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (("01/03/2024", "02/03/2024", "03/03/2024"), "'01/03/2024'.* ambiguous.* day first"),
        (("13/03/2024", "14/03/2024", "03/15/2024"), "'03/15/2024' is not a date"),
        (("2023-02-28", "2023-02-29"), "'2023-02-29' is not a date"),
        (("2024-03-01", "2024-03-02", "total"), "'total' is not written like"),
        (("2024-03-01 10:00", "2024-03-01 10:00"), "'2024-03-01 10:00' occurs twice"),
        (("1", "1.0"), "one time"),
    ],
)
def test_errors_name_the_label(labels, message):
    with pytest.raises(InputError, match=message):
        parse_labels(*labels)


def test_numbers_are_times_only_under_a_column_name():
    assert parse_labels("0.5", "1709251200", "-3").tolist() == [35, 17092512030, 0]
    assert parse_labels("3", "1", heading=None) is None and parse_labels("rest", "task") is None
    assert not are_timestamps(("1709251200", "1709254800")) and are_timestamps(("01/02/2024",))


@pytest.mark.parametrize(
    ("column_name", "labels", "steps"),
    [
        ("year quarter", "2023 4|2024 1|2024 Q2", [92, 91]),
        ("Quarter Year", "4 2023|1 2024|2 2024", [92, 91]),
        ("year week", "2020 52|2020 53|2021 1|2021 10", [1, 1, 9]),
        ("year week", "2021 51|2021 52|2022 1", [1, 1]),
        ("year epiweek", "2014 52|2014 53|2015 1", [1, 1]),
        ("year month", "2023 Dec|2024 Jan|2024 Feb", [1, 1]),
        ("year day", "2023 365|2024 1|2024 3", [1, 2]),
        ("year day of year", "2024 366|2025 1|2025 3", [1, 2]),
        ("year month day hour", "2024 2 28 23|2024 2 29 0|2024 3 1 0", [1, 24]),
        ("month day", "12 30|12 31|1 2", [1, 2]),
        ("day hour", "1 23|2 0|2 2", [1, 2]),
        ("date hour", "2024-01-01 23|2024-01-01 24|2024-01-02 2", [1, 2]),
        ("day time", "1 23:00|2 00:00|2 02:00", [1, 2]),
        ("date", "202311|202312|202401", [30, 31]),
        ("week", "202351|202352|202402", [1, 2]),
        ("step", "202311|202312|202401", [1, 89]),
        ("month", "November|December|February", [1, 2]),
        ("month", "11|12|1|3", [1, 1, 2]),
        ("month", "Mar|Jan|Feb", [-2, 1]),
        ("day", "Sat|Sun|Tue", [1, 2]),
        ("hour", "22|23|0|2", [1, 1, 2]),
        ("hour", "1|0|23|21", [-1, -1, -2]),
        ("hour", "0|1|24|48", [1, 23, 24]),
        ("time", "0 days 23:00:00|1 days 00:00:00|1 day, 2:00:00", [1, 2]),
        ("time", "23:00:00|1 day, 0:00:00|1 day, 2:00:00|2 days, 0:00:00", [1, 2, 22]),
        ("time", "-1 days +23:00:00|0 days|0 days 02:00:00", [1, 2]),
        ("time", "30 min|1h|2h", [1, 2]),
        ("time", "PT30M|PT1H|P1DT1H", [1, 48]),
        ("time", "day 2|day 3|day 10", [1, 7]),
        ("time", "2024-10-27 02:00 CEST+0200|2024-10-27 02:00 CET+0100|2024-10-27 04:00 CET+0100", [1, 2]),
        ("time", "2024-03-10 01:00 AST|2024-03-10 02:00 AST|2024-03-10 04:00 AST", [1, 2]),
        ("time", "2024-03-31 01:00 Europe/Paris|2024-03-31 03:00 Europe/Paris|2024-03-31 05:00 Europe/Paris", [1, 2]),
        ("time", "2024-05-01 12:00:00|2024-05-01 12:00:00.000000001|2024-05-01 12:00:00.000000003", [1, 2]),
        ("time", "13/05/2024 12:00:00|13/05/2024 12:00:00.00002|13/05/2024 12:00:00.00006", [1, 2]),
        ("time", "1714564800.00002|1714564800.00004|1714564800.00008", [1, 2]),
        ("time", "1714564800000000001|1714564800000000002|1714564800000000004", [1, 2]),
        ("date", "1659-01-01|1659-01-02|2024-01-01", [1, (date(2024, 1, 1) - date(1659, 1, 2)).days]),
    ],
)
def test_order_and_spacing_are_exact(column_name, labels, steps):
    actual = np.diff(parse_labels(*labels.split("|"), heading=column_name)).tolist()
    assert [step * abs(steps[0]) for step in actual] == [step * abs(actual[0]) for step in steps]


@pytest.mark.parametrize(
    ("column_name", "labels", "message"),
    [
        ("time", "2024-03-10 01:00 AST|2024-03-10 03:00 ADT", "AST.*time zone"),
        ("time", "2024-03-10 01:00|2024-03-10 03:00+02:00", "time zone"),
        ("hour", "23|1|22|0|21|2", "may start at '21'"),
        ("year month", "2024 12|2024 13", "'2024 13' is not a date"),
    ],
)
def test_ambiguous_order_is_an_error(column_name, labels, message):
    with pytest.raises(InputError, match=message):
        parse_labels(*labels.split("|"), heading=column_name)
