"""What release 1.1.0 stored: a course in database 3 and league.toml 2, and a plug-in's replay."""

import json
import shutil
from contextlib import closing
from datetime import datetime
from pathlib import Path
from urllib.request import Request, urlopen

from simplerace_league.store.folder import League
from simplerace_server.play.replay import Replay, recompute
from tests.league import ops
from tests.league.harness import as_json
from tests.stored.harness import assert_same, decisions, with_readable_extensions
from tests.support import server_process, simplerace

STORED = Path(__file__).with_name("v1.1")


def printed(file):
    return (STORED / "course-printed" / file).read_text("utf-8")


def printed_at_any_time(file):
    """Leave out `may_rise`, which ends with the late days. Commands go by the real clock."""
    return json.loads(
        printed(file), object_hook=lambda keys: {k: v for k, v in keys.items() if k != "may_rise"}
    )


def test_the_marks_are_the_same_in_every_key_at_the_time_when_they_were_printed(tmp_path):
    folder = shutil.copytree(STORED / "course-league", tmp_path / "league")
    then = datetime.fromisoformat("2026-12-29T07:00+01:00").timestamp()
    with closing(League(folder, lambda: then)) as league:
        marks = as_json(league, ops.marks(league, ops.ORGANISER))
    assert_same(marks, json.loads(printed("marks.json")))
    assert marks["differences"] == []


def test_a_course_says_what_the_release_said_and_plays_nothing_more(tmp_path):
    league = shutil.copytree(STORED / "course-league", tmp_path / "league")
    simplerace("league", "run", league)
    for command in ("standings", "ladder", "marks"):
        today = json.loads(simplerace("league", command, league, "--json").stdout)
        assert_same(today, printed_at_any_time(f"{command}.json"))
    history = decisions(simplerace("league", "history", league).stdout)
    for cells in decisions(with_readable_extensions(printed("history.txt"))):
        assert any(set(cells) <= set(row) for row in history), cells


def test_its_staff_token_still_works(tmp_path):
    league = shutil.copytree(STORED / "course-league", tmp_path / "league")
    headers = {"Authorization": f"Bearer {printed('staff-token.txt').strip()}"}
    with server_process("--league", league, "--web-port", 0) as server:
        request = Request(server.url.rstrip("/") + "/api/staff/marks", None, headers)
        with urlopen(request, timeout=30) as answer:
            assert_same(json.load(answer)["marks"], printed_at_any_time("marks.json")["marks"])


def test_its_export_is_confirmed():
    seed_hash = json.loads(printed("standings.json"))["seed_hash"]
    simplerace("league", "verify", STORED / "course-export", "--seed-hash", seed_hash)


def test_a_plug_in_of_that_release_loads_and_its_replay_gives_its_scores(install):
    install("sumo", (STORED / "sumo_game.py.txt").read_text("utf-8"))
    replay = Replay.from_bytes((STORED / "sumo.replay").read_bytes())
    recorded = [[seat.score for seat in trial.seats] for trial in replay.trials]
    assert [scores for _, scores in recompute(replay)] == recorded and len(recorded) == 4
