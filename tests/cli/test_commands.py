"""`score`, `race`, `bots` and `replay` when all goes well."""

import csv
import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

import msgpack
import pytest
import trustme

from tests.cli.harness import JSON_BOT, SHORT
from tests.support import SCRIPTS, server_process, simplerace


def rows(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def test_bots_lists_the_house_bots(cli):
    names = [line.split()[0] for line in cli("bots").stdout.splitlines()]
    assert {"greedy", "sensible", "combined", "gp"} <= set(names)


def test_the_table_json_csv_and_one_trial_agree(cli, write_bot):
    write_bot("print('noise')")
    done = json.loads(cli(f"score bot.py --trials 3 {SHORT} --json").stdout)
    assert (done["type"], done["trials"], done["seed"]) == ("done", 9, "0x1")
    trials = rows(cli(f"score sensible --trials 3 {SHORT} --csv --lanes 2 --game simplerace"))
    assert [row["condition"] for row in trials[::3]] == ["solo", "sensible", "combined"]
    assert fmean(int(row["score"]) for row in trials) == pytest.approx(done["competition_score"])
    assert rows(cli(f"score sensible --trials 3 {SHORT} --csv --trial 4")) == [trials[4]]
    table = cli(f"score bot.py --trials 3 {SHORT}")
    assert f"CompetitionScore {done['mean']:.2f} ± {done['ci95']:.2f}" in table.stdout
    assert "not comparable" in table.stdout
    assert "Time a step" in table.stdout
    assert "Seed 0x1, rules version 1, simplerace " in table.stdout
    assert "differently" not in table.stderr


def test_a_race_of_two_is_replayed_and_a_changed_score_is_caught(cli, write_bot):
    write_bot(name="[red]a.py")
    Path("raw.py").write_text(JSON_BOT)
    race = cli(f"race [red]a.py raw.py --trials 4 {SHORT} --replay r").stdout
    assert race.split()[:3] == ["Trial", "[red]a", "raw"]
    assert "Difference" in race
    assert "Confirmed" in cli("replay r").stdout
    fields = msgpack.unpackb(Path("r").read_bytes())
    fields["trials"][2]["seats"][0]["score"] += 1
    Path("r").write_bytes(msgpack.packb(fields))
    assert "in trial 2" in cli("replay r", code=1).stderr


@pytest.mark.parametrize("where", ["", "--server {}"])
def test_real_time(cli, server, where):
    Path("raw.py").write_text(JSON_BOT + "    assert message.get('clock') in (None, 'realtime')")
    line = f"race raw.py gp --realtime --rule steps=4 --csv {where.format(server.address)}"
    assert [row["verdict"] for row in rows(cli(line))] == ["ok"]


@pytest.mark.parametrize("what", ["score gp", "race raw.py gp", "race bot.py raw.py"])
def test_another_server_gives_the_same_trials(cli, server, write_bot, what):
    write_bot()
    Path("raw.py").write_text(JSON_BOT)
    line = f"{what} --trials 3 {SHORT} --csv"
    assert rows(cli(f"{line} --server {server.address}")) == rows(cli(line)) != []


def test_a_bot_on_another_server_may_save_its_work_after_the_run(cli, server, write_bot):
    write_bot(after="time.sleep(0.1); open('saved', 'w')")
    cli(f"race bot.py {SHORT} --server {server.address}")
    assert Path("saved").exists()


def test_two_commands_meet_in_a_room(server):
    def join(bot):
        flags = f"--room cli --server {server.address} --trials 2 {SHORT} --json".split()
        return json.loads(simplerace("race", bot, *flags).stdout)

    with ThreadPoolExecutor() as pool:
        one, other = pool.map(join, ["gp", "greedy"])
    assert (one["mean"], one["opponent_mean"]) == (other["opponent_mean"], other["mean"])


def test_tls(cli, write_bot, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("server.pem")
    with server_process("--tls-cert", "server.pem") as server:
        line = f"race gp {SHORT} --json --server"
        assert "certificate" in cli(f"{line} tls://{server.address}", code=1).stderr
        assert "tls://" in cli(f"{line} {server.address}", code=1).stderr
        monkeypatch.setenv("SSL_CERT_FILE", str(Path("ca.pem").resolve()))
        assert json.loads(cli(f"{line} tls://{server.address}").stdout)["mean"] > 0


def test_debug_has_prints_and_a_breakpoint(write_bot):
    bot = write_bot("print('at', s.x); self.step or breakpoint()")
    flags = ["--rule", "steps=2", "--debug", "--json"]
    result = simplerace("race", bot, *flags, input="p s.y + 1\nc\n")
    assert json.loads(result.stdout)["late_steps"] == 0
    assert "(Pdb) 181.0" in result.stderr
    assert "at 200.4" in result.stderr


def test_a_folder_is_built_and_run(cli, write_bot):
    write_bot(name="team/source.txt")
    Path("team/bot.toml").write_text('build = "cp source.txt made.py"\nrun = "python made.py"')
    assert rows(cli(f"race team {SHORT} --csv")) == rows(cli(f"race sensible {SHORT} --csv"))


def test_a_zip_from_windows_by_way_of_a_mac(cli, write_bot):
    with zipfile.ZipFile("Team.ZIP", "w") as archive:
        archive.writestr("team\\bot.toml", 'run = "./go.sh"\r\n')
        archive.writestr("team\\go.sh", "#!/bin/sh\r\npython src/bot.py\r\n")
        archive.writestr("team\\src\\bot.py", write_bot().read_text())
        archive.writestr("__MACOSX/team/._go.sh", "")
    assert json.loads(cli(f"race Team.ZIP {SHORT} --json").stdout)["mean"] > 0


def test_a_field_races_on_a_track_from_a_file_and_its_replay_holds_the_track(cli, tmp_path):
    ring = '{"width": 20, "segments": [{"right": 360, "radius": 90}]}'
    (tmp_path / "ring.json").write_text(ring, encoding="utf-8-sig")
    line = "race driver cruiser driver --game circuit --rule steps=100 --trials 3"
    rows = cli(f"{line} --map ring.json --replay r").stdout.splitlines()[2:5]
    assert [row.split()[0] for row in rows] == ["driver", "cruiser", "driver"]
    assert rows[0].replace("(1)", "(2)") == rows[2]  # each had every place on the grid
    (tmp_path / "ring.json").write_text(ring.replace("360", "36"))
    assert "Confirmed" in cli("replay r").stdout
    assert "ring.json: in the map, the track is 57 m" in cli(f"{line} --map ring.json", 1).stderr
    assert "name a file, or speedway" in cli(f"{line} --map nowhere", 1).stderr
    assert "simplerace has no maps" in cli("race gp --map oval", 1).stderr
    assert "at most 2 bots" in cli("race gp gp gp", 1).stderr


@pytest.mark.parametrize(
    ("line", "unused"),
    [
        ("--version", {"typer", "rich", "pydantic", "simplerace_games"}),
        ("bots", {"simplerace_league", "simplerace_server", "numba"}),
        (
            "score gp --trials 1 --rule steps=2",
            {"simplerace", "simplerace_league", "rich.progress", "numba", "numpy"},
        ),
        ("submit --help", {"simplerace_league.operations", "numba", "numpy"}),
        ("--help", {"simplerace_league.operations", "simplerace_web", "numba", "numpy"}),
    ],
)
def test_a_command_imports_only_what_it_needs(line, unused):
    command = [sys.executable, "-X", "importtime", SCRIPTS / "simplerace", *line.split()]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in report.splitlines()}
    assert "simplerace_cli.main" in imported
    assert not unused & imported


def test_the_help_is_the_same_without_the_league_loaded(cli):
    assert cli("--help").stdout == cli("--help --help").stdout
