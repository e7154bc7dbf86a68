"""`submit`, `logout` and `check --league`, with a real server."""

import json
import stat
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from simplerace_cli import logins
from simplerace_cli.practice.launching import selection_of
from simplerace_league.store import erasing
from simplerace_server.launch import bundle
from simplerace_server.launch.starters import starter_files
from tests.league.harness import SENSIBLE, Season
from tests.support import server_process


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    folder = tmp_path_factory.mktemp("submitting") / "league"
    with (
        closing(Season(folder, sandbox="none", steps=5, step_ms=77)) as season,
        server_process("--league", folder, "--web-port", 0) as server,
    ):
        season.url = server.url.rstrip("/")
        yield season


@pytest.fixture
def where(league, request):
    return f"--url {league.url} --token {league.token(request.node.name[5:35])}"


def write(files, folder="bot"):
    for name, data in ({"bot.py": SENSIBLE} | files).items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())


def test_a_token_is_remembered_for_its_league_alone(cli, league, where):
    write({})
    cli(f"submit bot --url {league.url} --token sr_wrong", code=1)
    assert not logins.path().exists()
    cli(f"submit bot {where}")
    assert stat.S_IMODE(logins.path().stat().st_mode) == 0o600
    assert json.loads(cli("submit bot --json").stdout)["version"] == 2
    assert "token is missing" in cli(f"submit bot --url {league.url}/other", code=1).stderr
    logins.write(logins.Logins(league=league.url, tokens={league.url: "sr_ended"}))
    assert "no longer takes" in cli("submit bot", code=1).stderr
    for flags in (f"--url {league.url}", ""):
        cli(f"submit bot {where}")
        cli(f"logout {flags}")
        assert logins.read() == logins.Logins()


def test_in_ci_nothing_is_saved_and_the_commit_is_the_label(cli, league, monkeypatch):
    monkeypatch.setenv("SIMPLERACE_URL", league.url)
    monkeypatch.setenv("SIMPLERACE_TOKEN", league.token("CI"))
    write({})
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.edu"]
    for words in ("init -q", "add bot", "commit -qm first", "rev-parse --short=12 HEAD"):
        commit = subprocess.check_output([*git, *words.split()], text=True).strip()
    answer = json.loads(cli("submit bot --wait --json").stdout)
    assert answer["label"] == answer["team"]["versions"][0]["label"] == commit
    write({"bot.py": "import os\n1 / 0"})
    assert json.loads(cli("submit bot --wait --json", code=1).stdout)["label"] == f"{commit}-dirty"
    assert not logins.path().exists()


def test_a_league_without_a_ladder_says_so_to_a_challenger(cli, where):
    assert "has no ladder" in cli(f"challenge sensible {where}", code=1).stderr


def test_a_label_is_limited_and_erased(cli, league):
    write({})
    submit = f"submit bot --url {league.url} --token {league.token('Labels')} --label"
    assert "100" in cli(f"{submit} {'x' * 101}", code=1).stderr
    cli(f"{submit} <b>&é")
    assert [each.label for each in league.team("Labels").versions] == ["<b>&é"]
    team = league.team("Labels")
    with league.db.writing():
        erasing.erase_code(league.db, [team.id])
    assert [each.label for each in league.team("Labels").versions] == [""]


def test_ignored_files_stay_at_home_unless_they_are_asked_for(cli, league, where):
    code = f"open('weights.npz')\n{SENSIBLE}"
    files = {"bot.py": code, "weights.npz": "1", ".env": "KEY=1", "notes/a.md": ""}
    write(files | {".gitignore": "*.npz\nnotes/\n"})
    assert "!weights.npz" in cli(f"submit bot {where}", code=1).stderr
    assert "If .gitignore names it" in cli("score bot --trials 2", code=1).stderr
    write({"bot.py": code, ".simpleraceignore": "!weights.npz"})
    result = cli(f"submit bot {where} --json --wait")
    answer = json.loads(result.stdout)
    assert (answer["version"], answer["left_out"]) == (1, [".env", "notes/a.md"])
    assert "weights.npz" in answer["files"] and "out: .env, notes/ (1)." in result.stderr
    write({"bot.py": f"from dotenv import load_dotenv\n{SENSIBLE}"})
    assert "!.env" in cli(f"submit bot {where}", code=1).stderr
    write({".simpleraceignore": "!.env", ".gitignore": ".*"})
    answer = json.loads(cli(f"submit bot {where} --json").stdout)
    assert ".env" in bundle.read_zip(league.archive_path(answer["sha256"]))


def test_an_uploaded_zip_loses_its_secrets(league):
    files = {"bot.py": SENSIBLE.encode(), ".env": b"KEY=1", "lib/.env.local": b"KEY=2"}
    headers = {"Authorization": f"Bearer {league.token('Zipped')}"}
    with urlopen(Request(f"{league.url}/api/entries", bundle.pack(files).archive, headers)) as sent:
        answer = json.load(sent)
    assert {*bundle.read_zip(league.archive_path(answer["sha256"]))} == {"bot.py", "bot.toml"}
    assert "lib/.env.local" in answer["warnings"][0]


@pytest.mark.parametrize(
    ("files", "left_out"),
    [
        ({"../.git/HEAD": "", "../.gitignore": "*.csv", "a.csv": ""}, ["a.csv"]),
        ({"../.git/HEAD": "", "../.gitignore": "bot/", "a.csv": ""}, []),
        (
            {".gitignore": "*.csv\n!\n", "d/.gitignore": "!a.csv", "d/a.csv": "", "b.csv": ""},
            ["b.csv"],
        ),
        ({".gitignore": "*" * 60 + "v", "a.csv": "", "a_long_name_of_weights": ""}, ["a.csv"]),
        ({".gitignore": "node_modules", "node_modules/a/b.js": ""}, []),
        ({".gitignore": "*", "pyvenv.cfg": ""}, []),
        ({".gitignore": "a", "a": "", "bot.toml": 'build = "cc -o a a.c"\nrun = "./a"'}, ["a"]),
        ({"config/logins.json": "{}"}, ["config/logins.json"]),
    ],
)
def test_what_is_left_out(files, left_out, tmp_path, monkeypatch):
    monkeypatch.setenv("SIMPLERACE_CONFIG", str(tmp_path / "bot/config"))
    write(files, tmp_path / "bot")
    assert selection_of(tmp_path / "bot").left_out == left_out


@pytest.mark.parametrize("builds", [True, False])
def test_classes_are_handed_in_only_if_the_build_does_not_make_them(builds, tmp_path):
    files = {name: data.decode() for name, data in starter_files("simplerace", "java").items()}
    if not builds:
        files["bot.toml"] = 'run = "java -cp classes Bot"'
    classes = {"classes/Bot.class", "classes/Bot$1.class", "classes/NoSource.class"}
    write(files | dict.fromkeys(classes, ""), tmp_path / "bot")
    sent = selection_of(tmp_path / "bot").found.files()
    assert classes & sent.keys() == ({"classes/NoSource.class"} if builds else classes)


def test_unmet_requirements_warn_unless_the_bot_cannot_start(cli, league, where):
    frozen = "absent-one==1\npydantic==0.1\nwinonly; sys_platform == 'win32'\n-e .\nsimplerace\n"
    write({"requirements.txt": frozen.encode("utf-16")})
    for said in (cli(f"submit bot {where}").stdout, cli(f"check bot --league {league.url}").stdout):
        assert "lacks 'absent-one'." in said and "not ==0.1" in said and "'-e .'" in said
    assert "cap of 77 ms" in said
    write({"bot.py": f"try:\n import absent_one\nexcept ImportError:\n pass\n{SENSIBLE}"})
    cli("submit bot")
    write({"bot.py": f"import absent_one\n{SENSIBLE}"})
    assert "imports absent_one" in cli("submit bot", code=1).stderr
    assert "NO  packages" in cli(f"check bot --league {league.url}", code=1).stdout
    write({"bot.py": f"import absent_one\n{SENSIBLE}", "absent_one.py": ""})
    assert json.loads(cli("submit bot --json").stdout)["version"] == 3


def test_check_names_a_language_that_the_league_lacks(cli, league):
    with urlopen(f"{league.url}/api/environment") as answer:
        lacking = next(name for name, has in json.load(answer)["programs"].items() if not has)
    write({"bot.toml": f'run = "{lacking} bot"'})
    assert f"does not have {lacking}" in cli(f"check bot --league {league.url}", code=1).stdout


def test_the_task_lists_the_packages_for_students(league):
    with urlopen(f"{league.url}/league/handout") as answer:
        page = answer.read().decode()
    assert ", numpy " in page and "aiohttp" not in page and "pydantic" not in page
