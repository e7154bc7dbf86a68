"""A bot sees the same files at home as in a league."""

import zipfile
from contextlib import closing

import pytest

from simplerace_league.sandbox import bubblewrap
from simplerace_server.launch import bundle
from tests.league.harness import Season, play_hosted, verdicts
from tests.support import needs, refused

BOT = "from simplerace import run\nrun(lambda s: (1, 0))\n"
LINES = 'protocol = "lines"\nsensors = ["speed"]\n'
PACKAGE = {"racer/__init__.py": "", "racer/policy.py": "TOP = 7"}
DATA = {"data/top": "7", "report.pdf": ""}
PROJECTS = {
    "src-and-data": DATA | {"src/bot.py": "open('../data/top')\n" + BOT},
    "manifest-in-src": DATA
    | {"src/a.py": "open('../data/top')\n" + BOT, "src/bot.toml": 'run = "python a.py"'},
    "setup-py": PACKAGE | {"setup.py": "exit('racer')", "racer/bot.py": "import policy\n" + BOT},
    "package": PACKAGE | {"racer/__main__.py": "from .policy import TOP\n" + BOT},
    "package-and-data": PACKAGE
    | DATA
    | {"racer/bot.py": "from racer.policy import TOP\nopen('data/top')\n" + BOT},
    "flat-package": {"policy.py": "", "__main__.py": "from . import policy\n" + BOT},
}


def write_project(tmp_path, files):
    """Write the folder `project` and its zip, and return what the zip hands in."""
    bundle.write_files({name: text.encode() for name, text in files.items()}, tmp_path / "project")
    with zipfile.ZipFile(tmp_path / "project.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    found = bundle.read_bot((tmp_path / "project.zip").read_bytes())
    return {name: data.decode() for name, data in found.items()}


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
async def test_a_project_plays_in_a_league(tmp_path, files):
    handed_in = write_project(tmp_path, files)
    (side,) = await play_hosted(tmp_path, handed_in)
    assert verdicts(side) == {"ok"}, side.run_log
    assert "report.pdf" not in handed_in


@pytest.mark.parametrize("name", ["src-and-data", "package"])
def test_a_project_plays_at_home(cli, tmp_path, name):
    write_project(tmp_path, PROJECTS[name])
    cli("score project --trials 1 --rule steps=5")
    cli("race project --trials 1 --rule steps=5")


@pytest.mark.parametrize("command", ["score", "check"])
@pytest.mark.parametrize("bot", ["project/src", "project/src/bot.py"])
def test_a_file_that_would_be_left_behind_is_named(cli, tmp_path, command, bot):
    write_project(tmp_path, PROJECTS["src-and-data"])
    said = cli(f"{command} {bot}", code=1).stderr
    assert f"{tmp_path / 'project/data/top'} would not be handed in" in said
    assert f'File "{tmp_path / "project/src"}' in said


def test_debug_runs_the_authors_own_file(cli, write_bot):
    path = write_bot(before="print('I am', __file__)")
    assert f"I am {path}" in cli("score bot.py --trials 1 --rule steps=5 --debug").stderr


def test_what_a_bot_writes_is_kept_but_replaces_nothing_that_it_did_not_see(
    cli, write_bot, tmp_path
):
    (tmp_path / "weights").write_text("trained")
    write_bot(before="open('weights', 'w').write('blank'); open('notes', 'w').write('new')")
    assert "was not replaced" in cli("score bot.py --trials 1 --rule steps=5").stderr
    assert [(tmp_path / name).read_text() for name in ("weights", "notes")] == ["trained", "new"]


def test_a_full_path_is_warned_of(cli, write_bot, tmp_path):
    (tmp_path / "top").touch()
    write_bot(before=f"open({str(tmp_path / 'top')!r})")
    assert "a league does not have" in cli("score bot.py --trials 1 --rule steps=5").stderr


@pytest.mark.parametrize("folder", ["..", "/src", "missing"])
def test_the_folder_to_run_in_is_one_of_the_bots(tmp_path, folder):
    with refused("bad_folder"):
        write_project(tmp_path, {"bot.toml": f'run = "x"\nfolder = "{folder}"'})


async def test_a_warning_of_php_is_not_an_answer(tmp_path):
    needs("php")
    code = '<?php fgets(STDIN); while (fgets(STDIN)) { $steps++; echo "1 0\\n"; }'
    files = {"bot.php": code, "bot.toml": 'run = "php bot.php"\n' + LINES}
    (side,) = await play_hosted(tmp_path, write_project(tmp_path, files))
    assert verdicts(side) == {"ok"}
    assert "Undefined variable" in side.run_log


@pytest.mark.slow
async def test_maven_starts_and_is_told_that_there_is_no_network(tmp_path):
    needs("mvn")
    names = "<groupId>a</groupId><artifactId>b</artifactId><version>1</version>"
    files = {
        "pom.xml": f"<project><modelVersion>4.0.0</modelVersion>{names}</project>",
        "bot.toml": 'build = "mvn -q package"\nrun = "java Bot"\n' + LINES,
    }
    (side,) = await play_hosted(tmp_path, write_project(tmp_path, files))
    assert verdicts(side) == {"build_failed"}
    assert "have no network" in repr(side)


async def test_settings_are_shown_without_their_secrets(tmp_path, monkeypatch):
    settings = {
        "maven/m2.conf": b"shown",
        "maven/settings.xml": b"swordfish",
        "php/8/cli/php.ini": b"mysqli.default_pw =\n;a.key = example",
        "php/8/cli/conf.d/db.ini": b'mysqli.default_pw = "swordfish"',
    }
    etc = tmp_path / "etc"
    bundle.write_files(settings, etc)
    monkeypatch.setattr(bubblewrap, "ETC", etc)
    host = bubblewrap.Host(True, None, bubblewrap.Limits(), tmp_path / "league")
    words = " ".join(bubblewrap._read_only_files(bubblewrap.describe(None), host, any_bot=False))
    assert f"{etc}/maven/m2.conf" in words and f"{etc}/php/8/cli " in words
    assert f"/dev/null {etc}/php/8/cli/conf.d/db.ini" in words
    assert "settings.xml" not in words and "php.ini" not in words


@pytest.mark.parametrize("manifest", ['run = "cobolx a"', 'build = "cobolx a"\nrun = "./a"'])
def test_a_bot_whose_tool_the_league_lacks_gets_no_receipt(tmp_path, manifest):
    with closing(Season(tmp_path / "league")) as season:
        with refused("no_such_program"):
            season.enter("Red", {"bot.toml": manifest, "a": ""})
        assert not season.entries()
        assert season.enter("Red", {"bot.toml": 'run = "cd src && A=1 sh a"', "src/a": ""})
