"""A doubtful decision about marks asks first, on the pages and in a terminal."""

from contextlib import closing

import pytest

from simplerace_league.records import FlaggedPair
from tests.league import ops
from tests.league.harness import DAY, NOON, Course, on_day
from tests.support import simplerace
from tests.web.harness import ONE, ROSTER, ask, open_site

WHY = {"milestone": "One", "reason": "appeal"}
# The route, its body, the command's words, the question, and the line that the history gains.
CASES = pytest.mark.parametrize(
    ("verb", "body", "words", "question", "line"),
    [
        pytest.param(
            "override",
            WHY | {"who": "Aces", "points": 50},
            ["Aces", "One", 50, "--reason", "appeal"],
            "One is worth 5, and a mark of 50 is more.",
            "mark set to 50",
            id="override",
        ),
        pytest.param(
            "extend",
            WHY | {"team": "Aces", "until": on_day(1.25)},
            ["Aces", on_day(1.25), "--milestone", "One", "--reason", "appeal"],
            "and this shortens it.",
            "deadline extended",
            id="extend",
        ),
        pytest.param(
            "release",
            {"milestone": "One"},
            ["One"],
            "Aces (version 1) drives like Bolts (version 1)",
            "marks for One released",
            id="release",
        ),
    ],
)


@pytest.fixture
def league(tmp_path):
    with closing(Course(tmp_path / "league", ONE, steps=5)) as made:
        made.roster(ROSTER)
        ids = [made.hand_in(0.5, team, n).entry.id for team, n in (("Aces", 7), ("Bolts", 8))]
        made.do(ops.extend, "Aces", NOON + 1.5 * DAY, milestone="One", reason="ill")
        made.go_to(2)
        with made.db.writing():
            key = made.status().milestones[0].key
            made.write.save_comparison(key, ids, [FlaggedPair(*ids, 0.99)])
        yield made


@CASES
async def test_a_page_asks_first(league, verb, body, words, question, line):
    boss = league.do(ops.add_staff, "Teacher", role="organiser").token
    before = league.do(ops.history_of)
    async with open_site(league) as (http, _, _):
        status, asked = await ask(http, f"/api/staff/{verb}", boss, **body)
        assert status == 409 and question in " ".join(asked["will"])
        assert league.do(ops.history_of) == before
        assert (await ask(http, f"/api/staff/{verb}", boss, **body, confirm=True))[0] == 200
    assert line in league.do(ops.history_of)[len(before)].what


@CASES
def test_a_command_asks_first(league, verb, body, words, question, line):
    before = league.do(ops.history_of)
    asked = simplerace("league", verb, league.folder, *words, check=False)
    assert asked.returncode == 1 and question in " ".join(asked.stderr.split())
    assert "--yes" in asked.stderr and league.do(ops.history_of) == before
    simplerace("league", verb, league.folder, *words, "--yes")
    assert line in league.do(ops.history_of)[len(before)].what
