"""Dropping and erasing students. The proof is a search through every byte of the folder."""

import io
import json
import shutil
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import pytest

from simplerace_league.contest import schedule
from simplerace_league.contest.verify import verify
from simplerace_league.people.callers import LEAGUE, ORGANISER, Caller, NotAllowed
from simplerace_league.people.mentions import Mentions, name_parts, spellings
from simplerace_league.people.students import Student
from simplerace_league.records import JobResult, SideResult, TrialScore
from simplerace_league.store import erasing
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import SENSIBLE, erase, report_of, standings
from tests.support import refused, server_process, simplerace

ROSTER = """id,name,email,team
7001234,Zelda Quixote,zq77@example.org,
7005678,Yorick Vandersloot,yv88@example.org,Pair
7009012,Xanthe Oyelaran,xo99@example.org,Pair
"""
ZELDA = ["7001234", "Zelda", "Quixote", "zq77"]
YORICK = ["7005678", "Yorick", "Vandersloot", "yv88"]
XANTHE = ["7009012", "Xanthe", "Oyelaran", "xo99"]
CODE = "# by Zelda Quixote\nprint('a private remark')\n" + SENSIBLE
LADDER = {"on": True, "matches": 1, "trials": 2, "bots": ["sensible"]}
V1 = Path(__file__).parents[1] / "stored" / "v1"


def enrol(league, roster=ROSTER):
    def deliver(tokens):
        with (league.folder / "tokens.csv").open("a") as file:
            file.write(tokens)

    league.do(ops.import_roster, roster.encode(), deliver=deliver)


def found_in(folder, texts):
    """Those that any file holds, also inside a zip."""
    contents = []
    for path in filter(Path.is_file, folder.rglob("*")):
        contents.append(data := path.read_bytes())
        if path.suffix == ".zip":
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                contents += map(archive.read, archive.namelist())
    everything = b"\n".join(contents).lower()
    return [text for text in texts if text.lower().encode() in everything]


def store(league, run, log):
    """The results of a bot that printed this."""
    for block in schedule.blocks_left(league.game, run):
        side = SideResult(
            [TrialScore(n, 1, 0, "closed") for n in block.trials], True, 1, log, log, log
        )
        ops.store_job(league, LEAGUE, run, JobResult([side] * len(run.entries), None))


def verified(league, out):
    out.mkdir()
    league.do(ops.export, out)
    with ThreadPoolExecutor(1) as executor:
        return verify(out, executor).standings


def figures(league):
    table = standings(league)
    return [(row.rank, row.score) for row in table.qualifying], [row.wins for row in table.finals]


@pytest.fixture(autouse=True)
def freed_pages_keep_their_bytes(season):
    """Some builds of SQLite wipe them, which would hide a missing VACUUM."""
    season.db.rows("PRAGMA secure_delete = OFF")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("by ZOË  van Dijk.", "by (erased)."),
        ("van Dijk, Zoe; zoe_van_dijk.py ZoeVanDijk", "(erased); (erased).py (erased)"),
        ("mail <z.d@example.org>, 001001 or 1001", "mail <(erased)>, (erased) or (erased)"),
        ("Dijk was ill", "(erased) was ill"),
        ("a van at 10:01, trial 11001", "a van at 10:01, trial 11001"),
        ("作者是王小明。", "作者是(erased)。"),
        ("version 7 for student 7", "version 7 for (erased)"),
    ],
)
def test_mentions(text, left):
    people = [
        Student(1, 1, "001001", "Zoë van Dijk", "z.d@example.org"),
        Student(2, 1, "7", "王小明", ""),
    ]
    assert Mentions(spellings(people), name_parts(people)).removed_from(text) == left


async def test_an_erased_student_is_in_no_byte_and_the_results_stay(season, tmp_path):
    season.configure(sandbox="none", trials=2, finals_trials=2, finalists=2, steps=100)
    enrol(season)
    season.enter("Zelda Quixote", CODE)
    season.enter("Pair", "sensible")
    season.do(ops.set_alias, "Zelda Quixote", "zelda_rocks")
    season.do(ops.rename_team, "Zelda Quixote", "7001234")
    season.do(ops.disqualify, "7001234", reason="a rare illness")
    season.do(ops.disqualify, "7001234", undo=True, reason="mail from zq77@example.org")
    season.do(ops.disqualify, "Pair", reason="copied from Quixote, Zelda")
    season.do(ops.disqualify, "Pair", undo=True, reason="it was the starter")
    await season.finals()
    season.do(ops.publish)
    secrets = [*ZELDA, "a private remark", "a rare illness"]
    before = figures(season)

    with refused("unconfirmed") as asked:
        season.do(ops.erase, "ZQ77@example.org")
    assert found_in(season.folder, secrets) == secrets
    plan = erase(season, "zelda quixote")
    assert (plan.code_erased, plan.versions, plan.token_files) == (["7001234"], 1, ["tokens.csv"])
    assert asked.value.will == (plan.question(), *plan.sentences(), "This cannot be undone.")
    assert found_in(season.folder, secrets) == []
    assert found_in(season.folder, [*YORICK, "it was the starter"]) == [
        *YORICK,
        "it was the starter",
    ]
    assert (season.folder / "tokens.csv").read_text().count("sr_") == 1

    erased = season.teams()[0]
    assert not erased.has_token
    with pytest.raises(UserError, match="was erased, so it cannot be played again"):
        season.do(ops.rejudge, erased.name, reason="appeal")
    season.do(ops.rejudge, None, reason="new host")
    await season.play()
    assert figures(season) == before
    assert len(verified(season, tmp_path / "export").pairings) == 1
    for query in (ops.backup, ops.write_sources):
        (out := tmp_path / query.__name__).mkdir()
        season.do(query, out)
    assert "(erased)" in report_of(season, erased.name).receipts[0]


def test_teammates_keep_their_code_until_the_last_is_erased(season):
    enrol(season)
    season.do(ops.rename_team, "Pair", "Yorick and friend")
    entry = season.enter("Yorick and friend", "# Yorick Vandersloot\n" + SENSIBLE)
    store(season, season.due()[0], "hello from Yorick, and the rest")
    plan = erase(season, "7005678")
    assert plan.code_kept == plan.code_that_names_them == plan.renamed == ["Yorick and friend"]
    assert any(each.endswith("that too: Yorick and friend.") for each in plan.sentences())
    team = season.team_with_id(entry.team)
    assert plan.tokens_revoked == ["Yorick and friend"] and not team.has_token
    assert report_of(season, team.name).latest.run_log == "hello from (erased), and the rest"
    assert season.archive_path(entry.content).exists()
    erase(season, "Oyelaran, Xanthe")
    assert found_in(season.folder, [*YORICK, *XANTHE, "and the rest"]) == []


def test_team_code_is_erased_on_request_and_a_shared_zip_stays_for_its_other_team(season):
    enrol(season)
    entry = season.enter("Pair", SENSIBLE)
    season.enter("Zelda Quixote", SENSIBLE)
    plan = erase(season, "7005678", team_code=True)
    assert (plan.code_erased, plan.same_code) == (["Pair"], ["Zelda Quixote"])
    assert not season.team_named("Pair").has_token
    assert season.archive_path(entry.content).exists()
    erase(season, "7001234")
    assert not season.archive_path(entry.content).exists()


def test_those_who_were_dropped_removed_corrected_or_merged_can_be_erased(season):
    enrol(season)
    season.enter("Zelda Quixote", CODE)
    season.do(ops.remove_team, "Zelda Quixote")
    enrol(season, "id,name,team\n7005678,Yorick Newname,Yorick Vandersloot\n")
    season.enter("Yorick Vandersloot", "sensible")
    season.do(ops.merge_teams, "Yorick Vandersloot", "Pair")
    assert "The token of Pair ends" in season.do(ops.drop_student, "7005678").message
    assert [each.name for each in season.people.students()] == ["Xanthe Oyelaran"]
    season.enter("Wilhelmina Nolist", "# hers\n" + SENSIBLE)
    for who in ("7001234", "Yorick Newname", "wilhelmina nolist"):
        erase(season, who)
    assert found_in(season.folder, [*ZELDA, *YORICK, "Newname", "Nolist", "# hers"]) == []
    assert found_in(season.folder, XANTHE) == XANTHE


def test_a_namesake_is_neither_guessed_nor_touched(season):
    enrol(season, "id,name\n7001,Sam Twin\n7002,Sam Twin\n")
    for command in (ops.drop_student, ops.erase):
        with pytest.raises(UserError, match="fits 2 students; give one of 7001, 7002"):
            season.do(command, "Sam Twin")
        with pytest.raises(NotAllowed):
            command(season, Caller("team", "team", 1), "7001")
    assert erase(season, "7001").renamed == ["Sam Twin (7001)"]
    assert season.team_named("Sam Twin (7002)").has_token


async def test_overrides_extensions_and_earlier_teams_go_with_the_student(season):
    with (season.folder / "league.toml").open("a") as file:
        file.write('[[milestones]]\nname = "One"\ndue = 2023-11-20T12:00:00Z\n')
        file.write("goals = [{score = 0, points = 2}]\n")
    season.reload_settings()
    enrol(season)
    season.enter("Zelda Quixote", CODE)
    season.do(
        ops.extend, "Zelda Quixote", season.time + 9e5, milestone="One", reason="a rare illness"
    )
    enrol(season, "id,team\n7001234,Pair\n")
    season.do(ops.override_mark, "7001234", "One", 1, reason="a funeral")
    season.do(ops.override_mark, "Pair", "One", 2, reason="Zelda helped")
    numbers = [each.number for each in season.people.students()]
    erase(season, "7001234")
    assert found_in(season.folder, [*ZELDA, "a rare illness", "a funeral"]) == []
    assert [each.number for each in season.people.students()] == numbers[1:]
    season.time += 1e6
    await season.play()
    erase(season)
    enrol(season, "id,name\n8000,New Comer\n")
    assert season.people.students()[0].number not in numbers
    assert [*season.people.teams_of_students()] == [season.people.students()[0].number]
    assert not season.db.rows("SELECT * FROM decisions WHERE student IS NOT NULL")


@pytest.mark.parametrize("keys", [{"entry": "both"}, {"finalists_from": "ladder"}])
async def test_erased_versions_hold_nothing_up(season, tmp_path, keys):
    season.configure(sandbox="none", steps=50, sparring=True, ladder=LADDER, **keys)
    enrol(season, ROSTER.replace("xo99@example.org,Pair", "xo99@example.org,Wired"))
    season.enter("Zelda Quixote", CODE)
    store(season, season.due()[0], "Zelda")
    assert [run.kind for run in season.due()] == ["ladder"]
    season.enter("Pair", "# never played\n" + SENSIBLE)
    wired = Caller("team", "team", season.team_named("Wired").id)
    if "entry" in keys:
        ops.begin_qualifying(season, wired, "laptop of xo99", season.time)
    else:
        season.enter("Wired", SENSIBLE)
    season.enter("House", "sensible")
    under_way = next(run for run in season.due() if run.entries[0].kind == "code")
    erase(season)
    store(season, under_way, "Yorick")
    assert found_in(season.folder, [*ZELDA, *YORICK, *XANTHE, "never played"]) == []
    assert ops.sparring_partner(season, LEAGUE, "Pair") is None
    assert [each.name for each in season.do(ops.bots_to_compare, None).bots] == ["House"]
    await season.finals()
    assert season.due() == []
    verdicts = [row.verdict for row in verified(season, tmp_path / "export").qualifying]
    assert sorted(verdicts) == ["absent", "absent", "absent", "ok"]
    with pytest.raises(UserError, match="erased code has closing scores"):
        season.do(ops.reopen, reason="why not")


def test_an_erase_that_a_reader_held_up_is_finished_later(season, monkeypatch):
    monkeypatch.setattr(erasing, "READERS_SECONDS", 0)
    enrol(season)
    with closing(sqlite3.connect(season.db.path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM people").fetchall()
        with pytest.raises(StorageError, match="run the same command again"):
            erase(season, "7001234")
    assert found_in(season.folder, ZELDA) == ZELDA
    assert season.do(ops.finish_erasing)
    assert found_in(season.folder, ZELDA) == []


def test_a_league_of_release_1_is_erased_under_its_running_server(tmp_path):
    folder = shutil.copytree(V1 / "published-league", tmp_path / "old")
    shutil.copy(V1 / "published-printed" / "tokens.csv", folder)
    (folder / "notes.txt").write_text("the teacher's own")
    (folder / ".languages.json").write_text("{}")
    secrets = ["Student One", "Student Twö", "@example.org", "Looks copied", "import ", "sr_f"]
    assert found_in(folder, secrets[:-1]) == secrets[:-1]
    with server_process("--league", folder, "--web-port", 0) as server:
        asked = simplerace("league", "erase", folder, "--all", check=False)
        assert asked.returncode == 1
        assert "add --yes" in asked.stderr
        for text in ("league.v1.sqlite", "notes.txt", "cannot reach backups"):
            assert text in asked.stderr
        assert ".languages.json" not in asked.stderr  # it is the league's own
        before = json.load(urlopen(f"{server.url}/api/standings"))
        assert "is taken off the list" in simplerace("league", "drop", folder, "s1").stdout
        simplerace("league", "erase", folder, "--all", "--yes")
        assert found_in(folder, secrets) == []
        assert json.load(urlopen(f"{server.url}/api/standings")) == before
        for page in ("league", "league/finals", "league/teams/3"):
            assert before["champion"] in urlopen(f"{server.url}/{page}").read().decode()
    kept = {path.name for path in folder.rglob("[!.]*") if not path.name.endswith(("-wal", "-shm"))}
    assert kept == {"entries", "league.sqlite", "league.toml", "league.v1.toml", "notes.txt"}
    with closing(League(folder)) as league:
        (out := tmp_path / "export").mkdir()
        ops.export(league, ORGANISER, out)
    with ThreadPoolExecutor(1) as executor:
        assert verify(out, executor).standings.champion == before["champion"]


def test_erasing_reaches_the_announcement_and_saved_links(season):
    enrol(season)
    links = season.folder / "links.csv"
    with links.open("w") as file:
        season.do(ops.issue_links, url="https://example.edu", deliver=file.write)
    heading, _, *others = links.read_text().splitlines()
    season.do(ops.announce, "Well done, Zelda Quixote and Xanthe Oyelaran")
    assert "links.csv" in erase(season, "7001234").token_files
    assert found_in(season.folder, ZELDA) == []
    assert links.read_text().splitlines() == [heading, *others]
    assert season.do(ops.announcement).text == "Well done, (erased) and Xanthe Oyelaran"
    erase(season)
    assert found_in(season.folder, YORICK + XANTHE) == []
    assert season.do(ops.announcement) is None and not links.exists()
