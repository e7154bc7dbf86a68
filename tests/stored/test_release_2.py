"""What release 2.0.0 stored: a folder of leagues in database 4, a replay with notes, and logins."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from simplerace_cli import logins
from simplerace_league.contest.studying import own_replay, own_runs
from simplerace_league.course import sending
from simplerace_league.course.platform import platform_course
from simplerace_league.people.invitations import join
from simplerace_league.settings.host import read_host_settings
from simplerace_league.store.folder import League
from simplerace_server.play.replay import Replay
from simplerace_web.lti.platforms import Platforms
from tests.league import ops
from tests.stored.harness import assert_same
from tests.support import simplerace

STORED = Path(__file__).with_name("v2")


def printed(file):
    return (STORED / "printed" / file).read_text("utf-8")


def student(league, team):
    return ops.caller_with_token(league, json.loads(printed("tokens.json"))[team])


@pytest.fixture
def leagues(tmp_path):
    return shutil.copytree(STORED / "leagues", tmp_path / "leagues")


@pytest.fixture
def robots(leagues):
    with closing(League(leagues / "robots")) as league:
        yield league


@pytest.mark.parametrize("command", ["standings", "ladder", "marks"])
def test_a_league_says_what_the_release_said(leagues, command):
    today = json.loads(simplerace("league", command, leagues / "robots", "--json").stdout)
    assert_same(today, json.loads(printed(f"{command}.json")))


def test_the_server_keeps_its_settings_its_key_and_the_platform_of_a_league(leagues, robots):
    assert read_host_settings(leagues) == {"limits.memory_mb": 512}
    platforms, course = Platforms(leagues), platform_course(robots)
    assert platforms.find(course.issuer, course.client_id).deployments == [course.deployment]
    assert platforms.key.kid == json.loads((STORED / "leagues/lti.json").read_bytes())["key"]["kid"]


def test_marks_that_were_sent_are_not_sent_again(robots):
    assert sorted(robots.people.platform_ids().values()) == ["user-1", "user-2", "user-3"]
    assert sending.deliveries(robots, ops.ORGANISER).counts == {"sent": 3}
    assert sending.due_scores(robots) == []


def test_an_invitation_still_works(robots):
    code = json.loads(printed("tokens.json"))["invitation"]
    join(robots, student(robots, "Green"), code, confirm=True)
    assert student(robots, "Green").team == student(robots, "Red").team


def test_a_match_keeps_its_notes_in_the_league_and_in_a_file(robots):
    red = student(robots, "Red")
    [match] = (each for each in own_runs(robots, red).runs if each.kind == "ladder")
    downloaded = Replay.from_bytes(own_replay(robots, red, match.id).read())
    assert downloaded == Replay.from_file(STORED / "ladder.replay")
    today = simplerace("replay", STORED / "ladder.replay", "--notes", "--no-open").stdout
    assert "trial 1 step 59 Red: circle" in today
    assert today == printed("notes.txt")


def test_next_year_keeps_the_entries_of_the_year_before(leagues):
    words = "league", "erase-earlier", leagues / "next-year", "nobody"
    refusal = simplerace(*words, check=False).stderr  # which lists those that there are
    assert "Red (Robots" in refusal
    assert "Blue (Robots" in refusal


def test_a_login_is_remembered(monkeypatch):
    monkeypatch.setenv("SIMPLERACE_CONFIG", str(STORED))
    found = logins.read()
    assert found.tokens[found.league] == json.loads(printed("tokens.json"))["Red"]
