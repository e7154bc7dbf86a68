"""A league.toml of format 1 is upgraded, and a running league follows the maps that it names."""

import shutil
from contextlib import closing
from datetime import datetime

import pytest

from simplerace_league.settings import parse_settings, upgraded
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import erase
from tests.support import ROOT

EVERY_DEADLINE = """\
# Our course
entries_close = {0} # for new teams
updates_close = {0}
ladder.freeze = {0}
[[milestones]]
name = "One"
due = {0} # Friday
goals = [{{score = 1, points = 1}}]
"""


@pytest.mark.parametrize(
    ("tz", "typed", "meant"),
    [
        ("Europe/Berlin", '"2027-03-01 17:00"', "2027-03-01T16:00"),
        ("Europe/Berlin", '"2027-03-01T17:00Z"', "2027-03-01T17:00"),
        ("Europe/Berlin", "2027-03-01T17:00", "2027-03-01T16:00:59.999999"),
        ("Europe/Berlin", "2027-03-01T17:00:00.25", "2027-03-01T16:00:00.25"),
        ("Europe/Berlin", "2027-03-28", "2027-03-28T21:59:59.999999"),
        ("Europe/Berlin", "2027-10-31T02:30:00", "2027-10-31T00:30"),
        ("Europe/Berlin", '"2027-W09-1T17:00"', "2027-03-01T16:00"),
        ("Europe/Berlin", '"2027-03-01T17:00+01:00:30"', "2027-03-01T15:59:30"),
        ("Europe/Berlin", '"2027-03-01+01:00"', "2027-03-01T00:00"),  # the + is a separator
        ("America/Santiago", "2024-04-06", "2024-04-07T03:59:59.999999"),
        ("CET-1", "2027-03-01T17:00:00", "2027-03-01T16:00"),
        ("CET-1", "2027-03-01", "2027-03-01T22:59:59.999999"),
    ],
)
def test_no_deadline_moves(tz, typed, meant, set_tz):
    set_tz(tz)
    new = upgraded(EVERY_DEADLINE.format(typed).encode())
    assert all(comment in new for comment in (b"# Our course", b"# for new teams", b"# Friday"))
    set_tz("Asia/Tokyo")
    assert upgraded(new) == new
    read = parse_settings(new)
    moments = {read.entries_close, read.updates_close, read.ladder.freeze, read.milestones[0].due}
    assert moments == {datetime.fromisoformat(f"{meant}Z")}


def test_a_day_whose_midnight_is_skipped_ends_where_it_did(set_tz):
    set_tz("America/Santiago")
    as_before = datetime(2024, 9, 8).astimezone()  # the side of the gap depends on Python's version
    end = parse_settings(b"updates_close = 2024-09-07").updates_close
    assert (as_before - end).total_seconds() == 1e-6


def test_a_file_that_names_its_zone_changes_only_its_format():
    old = b'format = 1 # ours\r\ntimezone = "Asia/Tokyo"\r\nupdates_close = "2027-03-01 17:00"\r\n'
    assert upgraded(old) == old.replace(b"format = 1", b"format = 2")


def test_lines_that_format_2_refuses_keep_their_meaning():
    read = parse_settings(b"step_ms = 2.000\n[rules]\n# [finals_rules]\nsteps = 5")
    assert (read.step_ms, read.rules) == (2, {"steps": 5})


def test_a_stored_league_is_upgraded_once_and_keeps_a_copy(tmp_path, set_tz):
    file = shutil.copytree(ROOT / "tests/stored/v1/open-league", tmp_path / "old") / "league.toml"
    old = file.read_bytes()
    for tz in ("Europe/Berlin", "Asia/Tokyo"):
        set_tz(tz)
        with closing(League(file.parent)) as league:
            assert league.settings.zone.key == "Europe/Berlin"
            assert league.settings.updates_close.isoformat() == "2099-03-08T17:00:00+01:00"
        assert file.with_name("league.v1.toml").read_bytes() == old


def test_a_wrong_file_is_not_rewritten(season):
    file = season.folder / "league.toml"
    file.write_text('updates_close = "soon"')
    with pytest.raises(UserError, match="updates_close: 'soon' is no date"):
        League(season.folder)
    assert file.read_text() == 'updates_close = "soon"'


@pytest.mark.parametrize(("comment", "listed"), [("", []), ("# Ann Lee", ["league.v1.toml"])])
def test_an_erasure_lists_the_copy_only_if_it_names_the_student(season, comment, listed):
    (season.folder / "league.v1.toml").write_text(f"format = 1 {comment}")
    season.do(ops.import_roster, b"student id,name\n1001,Ann Lee\n", deliver=lambda _: None)
    assert erase(season, "1001").unchanged_files == listed


def test_an_edited_map_takes_effect_and_a_broken_one_does_not(season):
    ring, track = (ROOT / "tests/stored/v1/ring.json").read_text(), season.folder / "ring.json"
    track.write_text(ring)
    (season.folder / "league.toml").write_text('game = "circuit"\n[rules]\nmap = "ring.json"')
    season.reload_settings()
    first = season.settings
    season.reload_settings()
    assert season.settings is first

    track.write_text(wider := ring.replace("14", "16"))
    season.reload_settings()
    assert season.status().run_settings["closing"].rules["map"] == wider

    track.unlink()
    with pytest.raises(UserError, match="cannot read the map"):
        season.reload_settings()
    assert season.settings.rules["map"] == wider
