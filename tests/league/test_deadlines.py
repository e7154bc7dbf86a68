import os
from datetime import datetime
from math import nextafter

import pytest

from simplerace_league.settings import Settings, parse_settings
from simplerace_league.settings.deadlines import machine_zone
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import gradebook, report_of
from tests.support import simplerace

BERLIN = 'timezone = "Europe/Berlin"\n'


def utc(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


def just_before(text):
    return nextafter(utc(text), 0)


def deadline(typed, zone=BERLIN):
    settings = parse_settings(f"updates_close = {typed}\n{zone}".encode())
    return settings.deadline(settings.updates_close)


@pytest.mark.parametrize(
    ("typed", "last"),
    [
        ("2027-03-01", just_before("2027-03-01T23:00")),
        ('"2027-07-01"', just_before("2027-07-01T22:00")),
        ("2027-03-28", just_before("2027-03-28T22:00")),  # a day of 23 hours
        ("2027-03-01T23:59", just_before("2027-03-01T23:00")),
        ("2027-03-01 23:59 # Monday", just_before("2027-03-01T23:00")),
        ('"2027-03-01 17:00"', just_before("2027-03-01T16:01")),
        ("2027-03-01T17:00:00", utc("2027-03-01T16:00")),
        ("2027-03-01T17:00Z", just_before("2027-03-01T17:01")),
        ("2027-10-31T02:30+02:00", just_before("2027-10-31T00:31")),
        ("2027-03-28T01:59", just_before("2027-03-28T01:00")),
    ],
)
def test_a_deadline_is_read_in_the_leagues_zone(typed, last, set_tz):
    set_tz("Asia/Tokyo")
    assert deadline(typed) == last


def test_a_day_whose_last_hour_is_repeated_ends_after_both():
    last = deadline("2024-04-06", 'timezone = "America/Santiago"')
    assert last == just_before("2024-04-07T04:00")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("2027-03-28T02:30", "02:30 does not exist in Europe/Berlin, as the clocks go forward"),
        ("2027-10-31T02:30:00", r"occurs twice.*02:30\+02:00 for the first.*02:30\+01:00 for"),
        ('"2027-03-01+01:00"', "no date and time"),
        ('"2027-03-01 24:00"', "for the end of that day"),
        ('"2027-03-01 5:00 pm"', "no date and time"),
        ("23:59:00", "no date and time"),
    ],
)
def test_a_doubtful_time_is_refused(typed, cause):
    with pytest.raises(UserError, match=f"updates_close: .*{cause}"):
        deadline(typed)


@pytest.mark.parametrize(
    ("typed", "last"),
    [
        ('"2027-03-01 17:00"', "2027-03-01T16:00"),
        ('"20270301T17:00"', "2027-03-01T16:00"),
        ("2027-03-01T17:00:00", "2027-03-01T16:00"),
        ("2027-10-31T02:30:00", "2027-10-31T00:30"),
    ],
)
def test_a_league_with_no_zone_keeps_the_instants_of_the_first_release(typed, last, set_tz):
    set_tz("Europe/Berlin")
    assert deadline(typed, "format = 1") == utc(last)


def test_a_league_with_no_zone_still_takes_a_time_that_the_clocks_skip(set_tz):
    set_tz("Europe/Berlin")
    # Which side of the gap this is depends on the version of Python.
    as_before = datetime(2027, 3, 28, 2, 30).astimezone().timestamp()
    assert deadline("2027-03-28T02:30:00", "") == as_before


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("Europe/Berln", "did you mean Europe/Berlin"),
        ("New York", "did you mean America/New_York"),
        ("EST", "no summer time"),
        ("../../etc/passwd", "write one such as"),
    ],
)
def test_an_unknown_zone_gets_a_hint(typed, hint):
    with pytest.raises(UserError, match=hint):
        deadline("2027-03-01", f'timezone = "{typed}"')


@pytest.mark.parametrize(
    ("tz", "name"),
    [("Asia/Tokyo", "Asia/Tokyo"), (":UTC", "UTC"), ("CET-1", "UTC"), ("EST", "UTC")],
)
def test_the_machines_zone_is_named_or_else_utc(tz, name, set_tz):
    set_tz(tz)
    assert machine_zone() == Settings().zone.key == name


def test_the_last_instant_is_on_time_and_every_time_is_shown_in_the_zone(season, set_tz):
    set_tz("America/New_York")
    season.configure(timezone="europe/berlin", updates_close="2023-12-01T23:59")
    last = "2023-12-01T23:59:59+01:00"
    bot = ops.Bot("builtin", "sensible")

    season.time = just_before("2023-12-01T23:00")
    receipt = season.do(ops.add_entry, "Red", bot, season.time)
    assert f"{last} (Europe/Berlin)" in receipt.receipt
    assert report_of(season, "Red").receipts == [receipt.receipt]

    season.time = utc("2023-12-01T23:00")
    with pytest.raises(UserError) as refusal:
        season.do(ops.add_entry, "Red", bot, season.time)
    assert "closed at 1 Dec 2023, 23:59:59 (Europe/Berlin)" in str(refusal.value)

    assert gradebook(season)[0]["received"] == last


def test_init_writes_the_machines_zone_and_extend_reads_times_in_it(tmp_path):
    def run(tz, command, *arguments):
        env = os.environ | {"TZ": tz, "COLUMNS": "200"}
        return simplerace("league", command, tmp_path, *arguments, env=env).stdout

    run("Asia/Tokyo", "init")
    settings = parse_settings((tmp_path / "league.toml").read_bytes())
    assert (settings.format, settings.timezone) == (2, "Asia/Tokyo")
    run("UTC", "token", "Red")
    until = "10 Mar 2099, 23:59:59 (Asia/Tokyo)"
    assert until in run("UTC", "extend", "Red", "2099-03-10")
    assert f"deadline extended to {until}" in run("UTC", "history")
