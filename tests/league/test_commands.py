"""A teacher's and an organiser's way through the real commands."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import msgpack
import pytest

from simplerace_league.contest.verify import verify
from simplerace_league.sandbox.doctor import duration
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import (
    CHASER,
    SENSIBLE,
    edit_results,
    make_folder,
    needs_sandbox,
    standings,
    write_settings,
)
from tests.support import ROOT, SCRIPTS, server_process, simplerace


def league(*arguments, **options):
    return simplerace("league", *arguments, **options)


@pytest.mark.slow
def test_from_a_class_list_to_marks_and_an_archive(tmp_path, monkeypatch):
    needs_sandbox()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class.csv").write_text(
        "ID;Name;Group\n1;Student One;Red\n2;Student Two;Red\n3;Student Three;\n4;Student Four;Idle"
    )
    (tmp_path / "bot.py").write_text("print('private words')" + SENSIBLE)
    announced = league("init", "course", "--seed", 1).stdout.split()[-1]
    write_settings(tmp_path / "course", steps=400, workers=1)
    tokens = list(csv.DictReader(league("roster", "course", "class.csv").stdout.splitlines()))
    assert [row["team"] for row in tokens] == ["Red", "Student Three", "Idle"]
    assert "version 1" in league("add", "course", "red", "bot.py").stdout
    league("add", "course", "Student Three", "gp")
    assert "provisional" in league("run", "course").stdout
    assert "Champion: " in league("finals", "course").stdout
    assert "the league closed" in league("add", "course", "Idle", "gp", check=False).stderr

    table = json.loads(league("standings", "course", "--json").stdout)
    assert table["qualifying"][0].keys() >= {"rank", "team", "score", "ci95", "trials", "verdict"}
    assert [sorted(each.keys() & {"rank", "team", "wins"}) for each in table["finals"]] == [
        ["rank", "team", "wins"]
    ] * 2
    marks = list(csv.DictReader(league("gradebook", "course").stdout.splitlines()))
    assert [row["verdict"] for row in marks] == ["ok", "ok", "ok", "no_entry"]
    league("publish", "course")
    league("report", "course", "--out", "reports")
    assert "private words" in (tmp_path / "reports/Red/report.txt").read_text()
    assert "Confirmed" in simplerace("replay", "reports/Red/best.replay").stdout

    league("export", "course", "public.zip")
    assert "2 closing scores" in league("verify", "public.zip", "--seed-hash", announced).stdout
    assert league("verify", "public.zip", "--seed-hash", "0" * 64, check=False).returncode == 1
    assert "64" in league("verify", "public.zip", "--seed-hash", announced[:20], check=False).stderr
    shutil.unpack_archive("public.zip", "public")
    everything = b"".join(p.read_bytes() for p in (tmp_path / "public").rglob("*") if p.is_file())
    for private in ("Student", "private words", "def chase", tokens[0]["token"]):
        assert private.encode() not in everything


async def test_an_appeal_says_what_it_changed_and_what_it_could_not(season):
    season.configure(steps=1000)
    season.enter("a", "greedy")
    season.enter("b", "1 / 0")
    season.enter("c", "combined")
    await season.finals()
    assert "did not start" in league("choose", season.folder, "b", 1, check=False).stderr
    league("extend", season.folder, "c", "2999-01-01T12:00")
    assert "c may still hand in" in league("publish", season.folder).stderr

    # As if the host had lacked something that b needs.
    season.db.rows("UPDATE entries SET kind = 'builtin', content = 'gp' WHERE id = 2")
    season.configure(steps=1000, step_ms=5)
    said = league("rejudge", season.folder, "b", "--reason", "our fault").stderr
    assert "and is now b" in said and "The close fixed step_ms for all teams" in said


def edit_replay(out, change):
    path = min((out / "replays").iterdir())
    replay = msgpack.unpackb(path.read_bytes())
    change(replay)
    path.write_bytes(msgpack.packb(replay))


def leave_out_the_finals(results):
    results["runs"].pop()
    results["standings"].update(pairings=[], champion=None)


ALL_FAILED = {str(trial): "closed" for trial in range(6)}
FORGERIES = {
    "score": (edit_results, lambda r: r["standings"]["qualifying"][0].update(score=99), "listed"),
    "seed": (edit_results, lambda r: r["standings"].update(seed="0x2"), "hash"),
    "interval": (edit_results, lambda r: r["standings"]["qualifying"][0].update(ci95=0), "ranks"),
    "no-finals": (edit_results, leave_out_the_finals, "not those that"),
    "never-started": (edit_results, lambda r: r["entries"][0].update(failed=True), "but it played"),
    "late-entry": (
        edit_results,
        lambda r: r["runs"][0].update(seed="0x5", replays=[], faults=[ALL_FAILED]),
        "does not follow",
    ),
    "order": (edit_results, lambda r: r["standings"]["qualifying"].reverse(), "ranks"),
    "champion": (edit_results, lambda r: r["standings"].update(champion="nobody"), "finals"),
    "pairing": (edit_results, lambda r: r["standings"]["pairings"][0].update(wins=[2, 2]), "pair"),
    "lost-replay": (edit_results, lambda r: r["runs"][0]["replays"].pop(), "no replay"),
    "outside": (edit_results, lambda r: r["runs"][0]["replays"].append("../x"), "outside"),
    "damage": (edit_results, lambda r: r.pop("runs"), "damaged"),
    "trial": (edit_replay, lambda r: r["trials"][0]["seats"][0].update(score=50), "really"),
    "easy-seed": (edit_replay, lambda r: r.update(seed="0x5"), "another seed"),
}


@pytest.mark.parametrize(("edit", "change", "cause"), FORGERIES.values(), ids=FORGERIES)
async def test_verify_names_a_forgery(season, tmp_path, edit, change, cause):
    season.configure(steps=100, trials=2)
    season.enter("a", "gp")
    season.enter("b", "combined")
    await season.finals()
    (out := tmp_path / "out").mkdir()
    season.do(ops.export, out)
    with ThreadPoolExecutor(1) as executor:
        assert verify(out, executor).standings == standings(season)
        edit(out, change)
        with pytest.raises(UserError, match=cause):
            verify(out, executor)


@pytest.mark.parametrize("as_of_release_1", [False, True])
async def test_verify_derives_the_finalists_from_the_scores(season, tmp_path, as_of_release_1):
    season.configure(steps=100, trials=2, finalists=2)
    for bot in ("gp", "greedy", "combined"):
        season.enter(bot, bot)
    await season.finals()
    best = standings(season).qualifying[0].team
    exports = {}
    for undo in (False, True):
        season.do(ops.disqualify, best, reason="private reason", undo=undo)
        season.do(ops.rejudge, best, reason="private reason")
        await season.play()
        out = exports[undo] = tmp_path / f"undo-{undo}"
        out.mkdir()
        season.do(ops.export, out)
    without, after = exports.values()
    said = league("verify", after).stdout
    assert f"{best} was disqualified at" in said and "and reinstated at" in said
    assert said.count(f"{best} was rejudged") == 2
    assert "private reason" not in (after / "results.json").read_text()

    def put_in_the_finals(results):
        other = json.loads((without / "results.json").read_text())
        for key in ("finals", "pairings", "champion"):
            results["standings"][key] = other["standings"][key]
        results["runs"][-1] = other["runs"][-1]
        for key in [*results.keys() - {"format", "version", "standings", "runs"}] * as_of_release_1:
            del results[key]

    shutil.copytree(without / "replays", after / "replays", dirs_exist_ok=True)
    edit_results(after, put_in_the_finals)
    with ThreadPoolExecutor(1) as executor:
        assert best not in [row.team for row in verify(without, executor).standings.finals]
        with pytest.raises(UserError, match=f"finalists do not follow .* give {best}"):
            verify(after, executor)


def test_a_server_runs_its_league_by_the_deadline_while_commands_work_on_it(tmp_path):
    keys = {"entry": "both", "sandbox": "none", "steps": 50, "step_ms": 5000}
    folder = make_folder(tmp_path / "league", **keys)
    (tmp_path / "bot.py").write_text(CHASER + "import sys; run(chase, mode=sys.argv[1])")

    def connect(mode):
        variables = {"SIMPLERACE_SERVER": server.address, "SIMPLERACE_TOKEN": token}
        command = [sys.executable, tmp_path / "bot.py", mode]
        subprocess.run(command, env=os.environ | variables, check=True, timeout=60)

    with server_process("--league", folder) as server, closing(League(folder)) as opened:
        token = league("token", folder, "caller").stdout.split(",")[-1].strip()
        league("add", folder, "hosted", "gp")
        connect("qualify")
        league("run", folder)
        assert [row.trials for row in standings(opened).qualifying] == [6, 6]
        league("backup", folder, tmp_path / "copy")
        write_settings(folder, **keys, updates_close=datetime.now(UTC).isoformat())
        while not opened.status().closed:
            time.sleep(0.02)
        connect("qualify")
        connect("standby")
        assert [pairing.verdicts for pairing in standings(opened).pairings] == [["ok", "ok"]]
    assert server.returncode == 0
    with closing(League(tmp_path / "copy")) as copy:
        assert (standings(copy).phase, len(standings(copy).qualifying)) == ("open", 2)


def test_without_a_sandbox_code_is_refused_and_the_demo_still_runs(tmp_path):
    folder = make_folder(tmp_path / "league")
    (tmp_path / "bot.py").write_text(SENSIBLE)
    bare = {"env": os.environ | {"PATH": str(tmp_path)}}
    refused = league("add", folder, "a", tmp_path / "bot.py", check=False, **bare)
    assert refused.returncode == 1
    assert "no working sandbox" in refused.stderr and 'sandbox = "none"' in refused.stderr
    shown = league("demo", "--trials", 2, **bare).stdout
    assert "Champion: " in shown and "The ladder" in shown


@pytest.mark.slow
def test_doctor_tries_the_sandbox_and_estimates_the_close(season):
    needs_sandbox()
    season.configure(steps=1000, trials=500, step_ms=1, workers=2, finalists=0)
    for number in range(120):
        season.team(str(number))
    output = league("doctor", season.folder, check=False).stdout
    for line in ("The league's files are out of sight", "The memory limit stops a bot"):
        assert f"ok  {line}" in output
    assert re.search(r"Languages that build here: Python \(python 3\.", output)
    assert "take 30 hours on 2 workers" in output  # 120 × 1500 × 1.2 s, on two


@pytest.mark.slow
def test_the_commands_of_the_manual_lead_from_nothing_to_marks(tmp_path):
    needs_sandbox()
    script = (ROOT / "docs/league.md").read_text().split("```sh\n")[1].split("```")[0]
    (tmp_path / "class.csv").write_text("team\nRed\nBlue\n")
    (tmp_path / "bot.py").write_text(SENSIBLE)
    (tmp_path / "course").mkdir()
    write_settings(tmp_path / "course", workers=1)
    script = script.replace("doctor course", "doctor --help")  # it judges this machine
    variables = os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=variables, check=True)
    marks = list(csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines()))
    assert marks[0]["score"] == marks[1]["score"] != ""
    assert (tmp_path / "reports/Blue/best.replay").exists()


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(5, "1 minute"), (144, "3 minutes"), (9000, "2.5 hours"), (108_000, "30 hours")],
)
def test_doctor_words_a_short_close_in_minutes(seconds, words):
    assert duration(seconds) == words
