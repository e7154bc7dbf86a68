"""Renaming, merging and removing teams."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from simplerace_league.contest.verify import verify
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import load, report_of, standings
from tests.support import refused, simplerace


@pytest.fixture
def tokens(season):
    season.configure(steps=20)
    roster = b"id,name,team\n1,Student A,Red\n2,Student B,Rde\n3,Student C,Blue\n"
    tokens = load(season, roster)
    for team, bot in (("Red", "greedy"), ("Rde", "sensible"), ("Red", "combined"), ("Rde", "gp")):
        season.enter(team, bot)
    season.enter("Blue", "sensible")
    return tokens


def receipts(season, team):
    return report_of(season, team).receipts


def league(season, command, *arguments):
    return simplerace("league", command, season.folder, *arguments).stdout


def test_a_renamed_team_keeps_its_token_and_receipts(season, tokens):
    before = receipts(season, "Rde")
    assert "The public sees it as Green" in league(season, "rename", "rde", "Green")
    assert receipts(season, "Green") == before
    assert ops.caller_with_token(season, tokens["Rde"]).team == season.team("Green").id
    assert season.do(ops.history_of)[-1].what == "renamed from Rde to Green"
    season.do(ops.rename_team, "Green", "student b")
    assert season.team("student b").alias == "Green"
    with refused("name_taken") as refusal:
        season.do(ops.rename_team, "Blue", "RED")
    assert refusal.value.operation == "merge"


async def test_merged_versions_are_in_order_of_time_and_their_receipts_stay(
    season, tokens, tmp_path
):
    issued = receipts(season, "Red") + receipts(season, "Rde")
    await season.finals()
    assert "version 4 of 4 counts" in league(season, "merge", "Rde", "Red")
    team = season.team("Red")
    assert [each.content for each in team.versions] == ["greedy", "sensible", "combined", "gp"]
    assert sorted(each.partition(" (now")[0] for each in receipts(season, "Red")) == sorted(issued)
    assert receipts(season, "Red")[-1].endswith("(now version 4)")
    assert [each.team for each in season.people.students()] == [team.id, team.id, team.id + 2]
    assert [ops.caller_with_token(season, tokens[t]).role for t in ("Red", "Rde")] == [
        "team",
        "public",
    ]
    assert season.do(ops.history_of)[-1].what == "Rde merged into Red"
    await season.play()
    season.do(ops.export, tmp_path)
    with ThreadPoolExecutor(1) as executor:
        assert {row.team for row in verify(tmp_path, executor).standings.finals} == {"Red", "Blue"}
    season.do(ops.publish)
    with pytest.raises(UserError, match="results are public"):
        season.do(ops.merge_teams, "Blue", "Red")


async def test_a_removed_team_leaves_every_list_and_keeps_its_receipts(season, tokens):
    issued = receipts(season, "Rde")
    await season.play()
    assert "Student B (2) is no longer on the class list" in league(season, "remove", "Rde")
    assert {row.team for row in standings(season).qualifying} == {"Red", "Blue"}
    assert "Rde" not in league(season, "gradebook")
    assert ops.caller_with_token(season, tokens["Rde"]).role == "public"
    assert all(each in league(season, "report", "Rde") for each in issued)
    last = season.do(ops.history_of)[-1]
    assert (last.team, last.what) == ("Rde", "removed; students: 1, versions: 2")
    assert season.enter("Rde", "gp").version == 1  # the name is free again
    season.do(ops.close)
    with refused("closed") as refusal:
        season.do(ops.remove_team, "Red")
    assert refusal.value.operation == "disqualify"
