"""A term that release 1.1.0 stored, with stand-in scores, and what it said on day 21.

Elks were merged into Dots, Gus Holm was dropped, and Di Wong moved from Aces to Dots after the
milestone One, which is released. Two is not, and can still be handed in late.
"""

import csv
import json
import shutil
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

from simplerace_league.people.callers import ORGANISER, PUBLIC
from simplerace_league.store.folder import League
from tests.league import ops
from tests.league.harness import DAY, NOON, as_json
from tests.stored.harness import assert_same, with_readable_extensions

STORED = Path(__file__).with_name("v1.1")
GROUP = "Bo Park & Cy Moss"


def printed(name):
    return json.loads((STORED / "term-printed" / f"{name}.json").read_text("utf-8"))


def points(league):
    return {each.name: each.points for each in ops.marks(league, ORGANISER).marks}


def team_of(league, token):
    team = ops.caller_with_token(league, token).team
    return team and league.team_with_id(team).name


@pytest.fixture
def league(tmp_path):
    folder = shutil.copytree(STORED / "term-league", tmp_path / "league")
    with closing(League(folder, lambda: NOON + 21 * DAY)) as league:
        yield league


def test_it_has_the_same_marks_standings_and_history(league):
    marks = as_json(league, ops.marks(league, ORGANISER))
    assert_same(marks, printed("marks"))
    assert marks["differences"] == []
    assert_same(as_json(league, ops.standings(league, ORGANISER)), printed("standings"))
    history = [
        each | {"what": with_readable_extensions(each["what"])} for each in printed("history")
    ]
    assert [asdict(each) for each in ops.history_of(league, ORGANISER)] == history
    assert league.db.rows("PRAGMA foreign_key_check") == []


def test_no_mark_changes_when_the_late_days_end(league):
    before = points(league)
    league.now = lambda: NOON + 30 * DAY
    ops.advance(league, ops.LEAGUE)
    assert points(league) == before


def test_a_student_who_is_listed_later_has_the_late_marks_of_the_team(league):
    roster = f"team,id,name\n{GROUP},s9008,Hal Ibsen\n"
    ops.import_roster(league, ORGANISER, roster.encode(), deliver=lambda tokens: None)
    ops.advance(league, ops.LEAGUE)
    assert points(league)["Hal Ibsen"] == points(league)["Bo Park"] == {"One": 7, "Two": 8}


def test_the_group_that_is_named_after_its_students_is_not_public(league):
    public = {each.team for each in ops.standings(league, PUBLIC).qualifying}
    assert len(public) == 3 and public > {"Aces", "Dots"} and GROUP not in public


def test_tokens_and_links_still_work(league):
    for team, token in printed("tokens").items():
        assert team_of(league, token) == team
    with (STORED / "term-printed/links.csv").open(encoding="utf-8") as file:
        links = {row["name"]: row["token"] for row in csv.DictReader(file)}
    assert ops.caller_with_token(league, links.pop("Gus Holm")) == PUBLIC
    for each in printed("marks")["marks"]:
        token = links[each["name"]]
        assert ops.caller_with_token(league, token).name == each["name"]
        assert team_of(league, token) == each["team"]


def test_revoking_the_assistant_ends_the_token_that_they_issued(league):
    ops.revoke_staff(league, ORGANISER, "Assistant", confirm=True)
    working = [team for team, token in printed("tokens").items() if team_of(league, token)]
    assert working == ["Aces", GROUP]


@pytest.mark.parametrize(
    ("student_id", "name"), [("s9001", "Ann Lee"), ("s9002", "Bo Park"), ("s9007", "Gus Holm")]
)
def test_a_student_is_erased_from_every_file(league, student_id, name):
    def stored():
        files = (path for path in league.folder.rglob("*") if path.is_file())
        return b"".join(path.read_bytes() for path in files).lower()

    details = [each.lower().encode() for each in (student_id, name, name.replace(" ", "."))]
    assert all(each in stored() for each in details)
    others = {who: marks for who, marks in points(league).items() if who != name}
    ops.erase(league, ORGANISER, student_id, confirm=True)
    assert [each for each in details if each in stored()] == []
    assert points(league) == others
