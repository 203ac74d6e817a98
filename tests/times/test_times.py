"""Times as people write them, true values, and windows."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from warploom.doubts import collecting
from warploom.errors import InputError
from warploom.params.timing import Timing
from warploom.readers.tables.marks import read_times, read_truths
from warploom.times import settling
from warploom.times.moments import TIME
from warploom.times.settling import settled

WRITTEN = {
    "2015-01-01 00:00": ["2015", "2015.0", " 2015 ", "2015-Q1", "Q1 2015", "2015Q1"],
    "1968-02-23 00:00": ["23/2/68", "23-Feb-68"],
    "2068-02-23 00:00": ["23/2/2068"],
    "2015-02-01 00:00": ["2015-02", "201502", "Feb 2015", "02/2015", "2015 February"],
    "2015-02-23 00:00": [
        *("2015-02-23", "2015/2/23", "20150223", "23.02.2015", "2/23/15", "23-Feb-15"),
        *("February 23rd, 2015", "Monday, 23 February 2015", "2015 Feb 23", "2015年2月23日"),
        *("23 Feb. 2015", "2015-W09-1", "15年2月23日", "Mon 23.2.2015", "2/23/2015 12:00 AM"),
    ],
    "2015-02-23 14:00": ["Feb 23, 2015 at 2pm", "14:00 23/02/2015", "2/23/15 2:00 p.m."],
    "2015-02-23 13:00": ["2015-02-23T14+01", "20150223T13Z", "2015-02-23T13"],
    "2015-02-23 14:05": [
        *("20150223T1405Z", "2015-02-23T1505+0100", "201502231405", "23/02/2015 14h05"),
    ],
    "2015-02-23 14:05:09": [
        *("2015-02-23T14:05:09Z", "2015-02-23 06:05:09 -0800", "2015-02-23T19:35:09+05:30"),
        *("Mon Feb 23 14:05:09 +0000 2015", "Mon, 23 Feb 2015 09:05:09 EST", "1424700309"),
        *("Mon Feb 23 2015 15:05:09 GMT+0100 (CET)", "23/Feb/2015:14:05:09 +0000"),
        *("1424700309000", "1424700309000000", "20150223T140509Z", "20150223140509"),
        *("2015-02-23 14:05:09 +0000 UTC", "2/23/2015 2:05:09 PM", "Mon Feb 23 14:05:09 2015"),
    ],
    "2015-02-23 14:05:09.25": ["2015-02-23 14:05:09,25", "1424700309.25", "1424700309250"],
}
NO_TIMES = ["soon", "7", "42058", "2015-02-30", "13/13/2015", "14:05", "Feb 23", "2015-02-23 25:00"]
NO_TIMES += ["20151341", "2015-02-23 10:00 XYZ", "2015.5", "-5", "in 2015", "9" * 30, "2015\0a"]
NO_TIMES += ["261201", "150101", "101507"]  # of six digits, only a year and a month


def times(*files, **options):
    read = [read_times(pa.array(cells), np.arange(len(cells)) + 2) for cells in files]
    assert not any(bad.any() for _, bad in read)
    found = settled([m for m, _ in read], "file {}, line {}".format, Timing.checked(options))
    return [time for file in found for time in file.to_pylist()]


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def test_each_spelling_is_read_alone_and_among_the_others():
    pairs = [(cell, utc(meant)) for meant, cells in WRITTEN.items() for cell in cells]
    assert [(cell, *times([cell])) for cell, _ in pairs] == pairs
    cells, meant = zip(*pairs, ("", None), (None, None), ("NA", None), strict=True)
    assert times(cells) == list(meant)


def test_milliseconds_of_1976_are_not_taken_for_a_date_and_a_clock():
    assert times([195955200000, 201502231405])[0] == utc("1976-03-18")


def test_typed_columns_are_read():
    noon = utc("2015-02-23 12:00")
    files = [noon, None], [noon.replace(tzinfo=None)], [noon.timestamp(), float("nan")], [2015]
    assert times(*files) == [noon, None, noon, noon, None, utc("2015-01-01")]


@pytest.mark.parametrize("cell", NO_TIMES)
def test_what_is_no_time_is_found(cell):
    assert read_times(pa.array([cell]), np.arange(1))[1].tolist() == [True]
    assert read_times(pa.array(["2015", cell]), np.arange(2))[1].tolist() == [False, True]


def test_other_dates_or_the_option_tell_whether_the_day_comes_first():
    april, march = utc("2015-04-03"), utc("2015-03-04")
    assert times(["03/04/2015", "13/04/2015"])[0] == april
    assert times(["03/04/2015"], ["04/13/2015"])[0] == march
    assert times(["03/04/2015", "13/04/2015"], ["03/04/2015", "04/13/2015"])[::2] == [april, march]
    assert times(["03/04/2015"], date_order="mdy") == [march]
    for others in ([], [["13/04/2015"], ["04/13/2015"]]):
        with pytest.raises(InputError, match=r"file 0, line 3: .*3 April 2015 or 4 March.*order"):
            times(["04/04/2015", "03/04/2015"], *others)


def test_the_year_may_come_first_where_it_has_two_digits(monkeypatch):
    monkeypatch.setattr(settling, "_now", lambda: int(utc("2026-06-01").timestamp() * 1e6))
    day_first, year_first = utc("2023-02-15"), utc("2015-02-23")
    for cells in (["15-02-23"], ["15.02.23 10:00", "16.02.24"], ["2015-02-23", "15/02/23"]):
        with pytest.raises(
            InputError, match=r"line \d: .*15 February 2023 or 23 February 2015.*ymd"
        ):
            times(cells)
    with pytest.raises(InputError, match="1 February 2003 or 2 January 2003 or 3 February 2001"):
        times(["01/02/03"])
    assert times(["15-02-23"], date_order="dmy") == [day_first]
    assert times(["15-02-23"], date_order="ymd") == [year_first]
    for other in ("{}-02-2023", "{}-2-23", "{}-02-99"):
        assert times(["15-02-23", other.format(1), other.format(2)])[0] == day_first
        with pytest.raises(InputError, match=r"file 0, line 2: the date could be"):
            times(["15-02-23"], [other.format(1)] * 3)
    for other in ("99-12-01", "15-3-1", "00-02-01"):
        for files in ([["15-02-23", other]], [["15-02-23"], [other]]):
            assert times(*files, date_order="ymd")[0] == year_first
            with pytest.raises(InputError, match="comes first only with --date-order ymd"):
                times(*files)
    assert times(["68-02-23", "1999-01-01"])[0] == utc("1968-02-23")
    with pytest.raises(InputError, match="could be 20 May 2026 or 26 May 2020"):
        times(["20/05/26", "25/05/26", "03/07/28"])  # the last is a due date
    assert times(["01/02/03", "12/25/03"])[0] == utc("2003-01-02")
    assert times(["30-01-23"], date_order="ymd") == [utc("2030-01-23")]
    for files, order in (([["15-02-23"], ["02/23/2015"]], None), ([["15-02-23"]], "mdy")):
        with pytest.raises(InputError, match="could be"):
            times(*files, date_order=order)
    with pytest.raises(InputError, match="could be"):
        times(["03/04/2015"], date_order="ymd")


@pytest.mark.parametrize(
    ("files", "order", "meant"),
    [
        ([["01/07/30"]], "dmy", "2030-07-01"),
        ([["15-02-23", "30-01-23"]], "ymd", "2015-02-23"),
        ([["07/04/19", "08/04/19", "10/04/19", "22/03/31"]], "dmy", "2019-04-07"),  # one typo
        ([[f"01/{m:02}/{y:02}" for y in range(5, 31) for m in (1, 7)]], "dmy", "2005-01-01"),
        (
            [[f"{y:02}/{m:02}/01" for y in range(2, 26) for m in (1, 7)]],
            "ymd",
            "2002-01-01",
        ),
        ([["31/12/18"], ["25/12/24", "25/12/25"]], "ymd", "2031-12-18"),
        ([["15/03/14", "30/01/02"], ["25/09/22", "25/09/30"]], "ymd", "2015-03-14"),
    ],
)
def test_a_date_far_ahead_does_not_settle_the_order_by_itself(files, order, meant, monkeypatch):
    monkeypatch.setattr(settling, "_now", lambda: int(utc("2026-06-01").timestamp() * 1e6))
    with pytest.raises(InputError, match=r"file 0, line 2: the date could be") as raised:
        times(*files)
    assert f"--date-order {order}" in raised.value.hint
    assert times(*files, date_order=order)[0] == utc(meant)


@pytest.mark.parametrize("form", ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y"])
@pytest.mark.parametrize("per_file", [1, 7, 365])
def test_files_of_a_day_a_week_or_a_year_need_no_order(form, per_file, monkeypatch):
    monkeypatch.setattr(settling, "_now", lambda: int(utc("2026-06-01").timestamp() * 1e6))
    days = [utc("2024-03-01") + timedelta(n) for n in range(3 * per_file + 30)]
    cells = [day.strftime(form) for day in days]
    assert times(*(cells[at : at + per_file] for at in range(0, len(cells), per_file))) == days
    year_first = [day.strftime("%y/%m/%d") for day in days]
    with pytest.raises(InputError, match="--date-order ymd if the year comes first"):
        times(year_first)
    assert times(year_first, date_order="ymd") == days


def test_a_date_far_ahead_follows_the_other_files(monkeypatch):
    monkeypatch.setattr(settling, "_now", lambda: int(utc("2026-06-01").timestamp() * 1e6))
    assert times(["01/12/30"], ["02/20/26", "11/14/25"])[0] == utc("2030-01-12")


def test_around_a_months_name_the_year_comes_first_only_on_request():
    day_first, year_first = utc("2023-02-15"), utc("2015-02-23")
    for cell in ("15-Feb-23", "15 February 23", "15/feb/23 00:00", "15 Feb. 23", "15FEB23"):
        assert times([cell]) == times([cell], date_order="dmy") == [day_first]
        assert times([cell], date_order="mdy") == [day_first]
        assert times([cell], date_order="ymd") == [year_first]
    assert times(["15-Feb-23"], ["99-03-31"]) == [day_first, utc("1999-03-31")]
    with pytest.raises(InputError, match=r"file 1, line 2: .* 15 March 2031 or 31 March 2015"):
        times(["15-Feb-23"], ["15-03-31"])
    assert times(["15-Mar-3", "00-Jan-05"], date_order="ymd") == [
        utc("2015-03-03"),
        utc("2000-01-05"),
    ]
    for other in ("16-Feb-68", "16-Feb-00", "16-Feb-30"):
        with pytest.raises(InputError, match="line 3: the date is no day if its year comes first"):
            times(["15-Feb-23", other], date_order="ymd")
        with pytest.raises(InputError, match=r"line 2: the date could be"):
            times(["15-03-04", other])
    assert times(["15-Feb-2023", "68-Feb-23"], date_order="ymd") == [day_first, utc("1968-02-23")]


def test_a_mistyped_date_does_not_overrule_the_given_order(monkeypatch):
    monkeypatch.setattr(settling, "_now", lambda: int(utc("2026-06-01").timestamp() * 1e6))
    with pytest.raises(InputError, match=r"line 3: .* no day if the year comes first.* year ahead"):
        times(["15-02-23", "15-04-31", "15-06-31"], date_order="ymd")
    for cells in (["03/04/2015", "03/13/2015"], ["03/04/2015", "03/24/2015"] * 2):
        with pytest.raises(InputError, match=r"line 3: .* day comes first, as --date-order says"):
            times(cells + ["03/04/2015"] * 9 * (len(cells) > 2), date_order="dmy")
    for odd in ("15-04-31", "16-02-99"):
        with pytest.raises(InputError, match=r"line 3: .* year comes first.* 1 other date in"):
            times(["15-02-23", odd], date_order="ymd")
    for odd, reason in (("00/03/26", "only with --date-order ymd"), ("14/03/26", "1 other date")):
        with pytest.raises(InputError, match=rf"line 3: .* if the month comes first.* {reason}"):
            times(["04/03/26", odd], date_order="mdy")
    with collecting() as warnings:
        assert times(["03/24/2015"], date_order="dmy") == [utc("2015-03-24")]
        assert not warnings
        cells = ["15-02-23", "16-02-99", "17-02-99"]
        assert times(cells, date_order="ymd")[0] == utc("2023-02-15")
    assert len(warnings) == 1
    assert warnings[0].endswith("see file 0, line 3.")


def test_a_mistyped_date_does_not_take_a_file_away_from_the_others_or_into_the_future(monkeypatch):
    monkeypatch.setattr(settling, "_now", lambda: int(utc("2026-06-01").timestamp() * 1e6))
    odd = ["03/04/2015"] * 9 + ["03/24/2015"]
    with pytest.raises(InputError, match=r"file 1, line 11: .* day comes first\. .* 9 other dates"):
        times(["31/03/2015"], odd)
    with pytest.raises(InputError, match=r"file 2, line 3: .* day comes first\. .* 1 other date "):
        times(["02/04/2015"], ["31/03/2015"], odd[-2:])
    for due in ("30/06/2028", "31/12/9999"):
        assert times(["03/04/2015"] * 9 + [due])[0] == utc("2015-04-03")
    with pytest.raises(InputError, match=r"line 11: .* no day if the day comes first"):
        times(["13/02/15"] * 9 + ["30/02/15"])
    # Alone, beside files of both orders, or with the option, it shows the order as any date does.
    march = utc("2015-03-04")
    assert times(odd)[0] == times(odd, ["31/03/2015"], ["03/31/2015"])[0] == march
    assert times(odd, ["31/03/2015"], date_order="mdy")[0] == march


@pytest.mark.parametrize("order", [None, "dmy"])
@pytest.mark.parametrize("slip", ["41/03/24", "21/03/2", "31/04/24"])
def test_a_slip_does_not_put_the_year_first(slip, order):
    march = [f"{day:02}/03/24" for day in range(1, 21)]
    with pytest.raises(InputError, match=r"file 0, line 22: .* no day if the day comes first"):
        times([*march, slip], date_order=order)
    with pytest.raises(InputError, match=r"file 20, line 2: .* no day if the day comes first"):
        times(*([day] * 3 for day in [*march, slip]), date_order=order)


def test_a_slip_in_a_file_of_its_own_does_not_put_the_year_last():
    nights = [[f"24/04/{day}"] * 3 for day in range(21, 32)]
    with pytest.raises(InputError, match=r"file 0, line 2: the date could be"):
        times(*nights)
    with pytest.raises(InputError, match=r"file 10, line 2: .* no day if the year comes first"):
        times(*nights, date_order="ymd")


def test_no_order_is_suggested_for_a_file_that_mixes_them():
    with pytest.raises(InputError, match="3 April 2015 or 4 March 2015") as raised:
        times(["13/02/2015", "02/14/2015", "03/04/2015"])
    assert "write them like 2015-02-23" in raised.value.hint


def test_a_file_that_mixes_orders_stops_though_one_is_given():
    plain = ["31/03/2015", "03/24/2015", "2015-03-04"]
    with pytest.raises(InputError, match=r"file 1, line 3: .* 24 March 2015, .* No one order fits"):
        times(["03/04/2015"], [*plain, "03/04/2015"], date_order="dmy")
    with pytest.raises(InputError, match=r"file 0, line 3: .* 24 March 2015, .* No one order fits"):
        times(plain, date_order="dmy")
    with pytest.raises(InputError, match=r"line 3: .* 24 March 2015, .* day of 1 other date"):
        times(["03/04/2015", "03/24/2015 10:00", "03/24/2015 11:00"], date_order="dmy")
    # Each of these files can be read in only one way.
    files = ["03/04/2015", "2015-03-24"], ["03/04/2015", "03/24/2015", "03/25/2015"]
    days = [f"{time:%m-%d}" for time in times(*files, date_order="dmy")]
    assert days == ["04-03", "03-24", "03-04", "03-24", "03-25"]
    assert [f"{time:%m-%d}" for time in times(plain)] == ["03-31", "03-24", "03-04"]


@pytest.mark.parametrize("command", ["topics", "triangles"])
@pytest.mark.parametrize("first", ["03/04/2015", "30/03/2015"])
def test_the_stop_for_mixed_orders_names_the_place_date_and_cure(command, first, cli, tmp_path):
    rows = (f"a,b,ants dig deep,{day}\n" for day in (first, "31/03/2015", "03/24/2015"))
    (path := tmp_path / "a.csv").write_text("source,target,text,day\n" + "".join(rows))
    stopped = cli(command, path, "--time-column", "day", "--date-order", "dmy", "--window", "99y")
    assert stopped.status == 2
    for part in ("a.csv, line 4", "24 March 2015", "write this file's dates like 2015-02-23"):
        assert part in stopped.err


@pytest.mark.parametrize("command", ["topics", "triangles"])
def test_a_slip_is_found_among_files_that_are_each_plain(command, cli, tmp_path):
    (folder := tmp_path / "days").mkdir()
    for name, day in (("a.csv", "30/04/2024"), ("b.csv", "31/04/24")):
        (folder / name).write_text(f"source,target,text,day\nu,v,ants dig deep,{day}\n")
    stopped = cli(command, folder, "--time-column", "day", "--as-of", "2040-01-01")
    assert stopped.status == 2
    assert "b.csv, line 2: the date reads as 24 April 2031" in stopped.err


def test_only_times_without_a_zone_are_in_the_pipelines():
    cells = ["2015-02-23", "2015-07-01 12:00", "2015-02-23T00:00Z", "1424649600"]
    meant = ["2015-02-23 05:00", "2015-07-01 16:00", "2015-02-23", "2015-02-23"]
    assert times(cells, timezone="America/New_York") == list(map(utc, meant))
    assert times([date(2015, 2, 23)], timezone="Asia/Tokyo") == [utc("2015-02-22 15:00")]


@pytest.mark.parametrize(
    ("options", "start", "end"),
    [
        ({"window": "3d", "as_of": "2015-02-23"}, "2015-02-21", "2015-02-24"),
        ({"window": "2 weeks", "as_of": date(2015, 2, 23)}, "2015-02-10", "2015-02-24"),
        ({"window": "1m", "as_of": "2015-02"}, "2015-02-01", "2015-03-01"),
        ({"window": "5y", "as_of": 2015}, "2011-01-01", "2016-01-01"),
        (  # the clocks go forward in it
            {"window": "1d", "as_of": "2015-03-29", "timezone": "Europe/Paris"},
            "2015-03-28 23:00",
            "2015-03-29 22:00",
        ),
    ],
)
def test_a_window_is_whole_days(options, start, end):
    assert Timing.checked(options).span() == tuple(utc(t).timestamp() * 1e6 for t in (start, end))


def test_a_window_ends_today_unless_told():
    now = datetime.now(UTC)
    start, end = Timing(window="2d").span()
    assert start < now.timestamp() * 1e6 < end <= (now + timedelta(days=1.1)).timestamp() * 1e6
    assert Timing().span() is None
    assert Timing(as_of="2015").span().start is Timing(window="99999y").span().start is None


@pytest.mark.parametrize("options", [{"window": "90"}, {"window": "0d"}, {"as_of": "2015-02-30"}])
def test_a_wrong_window_is_refused(options):
    with pytest.raises(InputError, match="such as"):
        Timing.checked(options)


def test_any_time_deletes_but_one_that_means_never():
    never = ["0000-00-00 00:00:00", "0001-01-01T00:00:00Z", "1970-01-01 00:00:00", "9999-12-31"]
    true, bad = read_truths(pa.array([*never, "1424700309", "2/23/2015", "3/4/2015"]))
    assert (true.tolist(), bad.any()) == ([False] * 4 + [True] * 3, False)
    assert read_truths(pa.array([utc("0001-01-01"), utc("2015-02-23")], TIME))[0].tolist() == [0, 1]


def test_true_values():
    cells = ["TRUE", "1", " yes", "2015-02-23 10:00", "false", "0", "", None, "NULL", "maybe"]
    true, bad = read_truths(pa.array(cells))
    assert (true.tolist(), bad.tolist()) == ([True] * 4 + [False] * 6, [False] * 9 + [True])
    for typed in ([True, False, None], [1, 0, None], [1.0, 0.0, float("nan")]):
        assert read_truths(pa.array(typed))[0].tolist() == [True, False, False]
