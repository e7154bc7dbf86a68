"""Leagues that release 1.0.0 made still say what it printed for them, and can be played on.

Each `NAME-league` has its `NAME-printed` beside it. They were made one hour east of Greenwich,
which matters because their `updates_close` has no offset.
"""

import csv
import json
import os
import re
import shutil
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from tests.stored.harness import assert_same, decisions, with_readable_extensions
from tests.support import server_process, simplerace

V1 = Path(__file__).with_name("v1")
ZONE = "Africa/Lagos"  # one hour east all year
CODE_LEAGUES = ["open", "closed", "published"]


class Stored:
    """A copy of one of the leagues, and what the release printed for it."""

    def __init__(self, name, scratch):
        self.name = name
        self.folder = shutil.copytree(V1 / f"{name}-league", scratch / "league")

    def run(self, command, *arguments):
        env = os.environ | {"TZ": ZONE, "COLUMNS": "200"}
        return simplerace("league", command, self.folder, *arguments, env=env).stdout

    def standings(self):
        return json.loads(self.run("standings", "--json"))

    def printed(self, file):
        return (V1 / f"{self.name}-printed" / file).read_text(encoding="utf-8-sig")


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def with_zone(text):
    """Every league has a time zone now, and names it after each time."""
    return text.replace("+01:00", f"+01:00 ({ZONE})")


def receipts(report):
    return re.findall(r"(?m)^Receipt: .*", report)


@pytest.mark.parametrize("name", [*CODE_LEAGUES, "rover"])
def test_a_league_says_what_the_release_said(name, tmp_path):
    league = Stored(name, tmp_path)
    assert_same(league.standings(), json.loads(league.printed("standings.json")))
    assert_same(rows(league.run("gradebook")), rows(league.printed("gradebook.csv")))

    report, before = league.run("report"), league.printed("report.txt")
    assert receipts(report) == receipts(with_zone(before)) != []
    for log_line_or_reason in re.findall(
        r"(?m)(?:^  \| |rejudged: |Disqualified: )([^)\n]+)", before
    ):
        assert log_line_or_reason in report

    history = decisions(league.run("history"))
    for cells in decisions(with_readable_extensions(with_zone(league.printed("history.txt")))):
        assert any(set(cells) <= set(row) for row in history), cells


@pytest.mark.parametrize("name", CODE_LEAGUES)
def test_the_code_that_counts_is_there(name, tmp_path):
    league = Stored(name, tmp_path)
    league.run("sources", tmp_path / "out")
    listed = (tmp_path / "out/entries.csv").read_text(encoding="utf-8-sig")
    assert_same(rows(listed), rows(league.printed("sources.csv")))
    limit = 3 if name == "published" else 7
    assert f"SPEED_LIMIT = {limit}" in (tmp_path / "out/Red/bot.py").read_text()


@pytest.mark.parametrize("name", ["closed", "published", "rover"])
def test_a_finished_league_plays_nothing_more(name, tmp_path):
    league = Stored(name, tmp_path)
    report = league.run("report")
    league.run("run")
    assert league.run("report") == report
    assert_same(league.standings(), json.loads(league.printed("standings.json")))


def test_the_open_league_is_played_on_to_the_champion_that_the_release_found(tmp_path):
    league = Stored("open", tmp_path)
    league.run("finals")
    table = league.standings()
    assert table["champion"]
    assert_same(table, json.loads(league.printed("standings-after-finals.json")))


def test_the_closed_league_can_be_published_and_confirmed(tmp_path):
    league = Stored("closed", tmp_path)
    league.run("publish")
    league.run("export", tmp_path / "out")
    seed_hash = json.loads(league.printed("standings.json"))["seed_hash"]
    simplerace("league", "verify", tmp_path / "out", "--seed-hash", seed_hash)


def test_the_published_league_is_exported_as_it_was_and_both_exports_are_confirmed(tmp_path):
    """Its champion handed in again after `publish`, so another version played the finals."""
    Stored("published", tmp_path).run("export", tmp_path / "out")
    exports = tmp_path / "out", V1 / "published-export"
    today, before = (json.loads((each / "results.json").read_text()) for each in exports)
    assert_same(today["standings"], before["standings"])
    for export in exports:
        simplerace("league", "verify", export, "--seed-hash", before["standings"]["seed_hash"])


def test_tokens_still_work(tmp_path):
    league = Stored("closed", tmp_path)
    champion = json.loads(league.printed("standings.json"))["champion"]
    with server_process("--league", league.folder, "--web-port", 0) as server:

        def get(path, token=None):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            with urlopen(Request(server.url.rstrip("/") + path, None, headers), timeout=30) as page:
                return page.read().decode()

        for row in rows(league.printed("tokens.csv")):
            assert json.loads(get("/api/team", row["token"]))["team"] == row["team"]
        assert champion in get("/league/stage", league.printed("stage-token.txt").strip())
        with pytest.raises(HTTPError, match="401"):
            get("/league/stage")
