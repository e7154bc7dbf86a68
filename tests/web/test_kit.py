"""The wheels and the starters that a student downloads."""

import asyncio
import io
import json
import os
import re
import subprocess
import sys
from contextlib import closing
from html import unescape
from pathlib import Path
from zipfile import ZipFile

import pytest

from simplerace_league.wheels import offered_wheels
from simplerace_server.launch.starters import LANGUAGES
from simplerace_web.league_pages import handout_page
from tests.installing import install, template  # noqa: F401
from tests.league.harness import Season
from tests.support import needs, simplerace
from tests.web.harness import open_site

TOOLS = {"java": "javac", "javascript": "node", "c": "cc", "rust": "rustc", "go": "go"}


async def fetch_zip(http, path):
    response = await http.get(path)
    assert response.status == 200, await response.text()
    return ZipFile(io.BytesIO(await response.read()))


def install_lines(page):
    return [unescape(each) for each in re.findall(r"<code>([^<]*pip install[^<]*)</code>", page)]


def test_the_task_page_gives_whole_addresses_or_says_what_to_replace(season):
    name = offered_wheels(None)[0].file_name
    unix, windows = install_lines(handout_page(season, "https://example.edu/race"))
    for line in (unix, windows):
        assert line.endswith(f'"simplerace[fast,web] @ https://example.edu/race/wheels/{name}"')
    assert r" && .venv\Scripts\activate.bat && " in windows
    page = handout_page(season, None, home="file")
    assert "replace <code>ADDRESS</code>" in page
    assert page.index("ADDRESS/editor") < page.index(f"ADDRESS/wheels/{name}")


@pytest.mark.parametrize("is_shown", [False, True])
async def test_a_plug_in_is_served_only_if_its_source_is_shown(install, tmp_path, is_shown):  # noqa: F811
    install("sumo", template("sumo"))
    module = Path(os.environ["PYTHONPATH"], "sumo_game.py")
    (package := module.with_suffix("")).mkdir()
    module.rename(package / "__init__.py")
    (package / ".env").write_text("secret")
    path = "/wheels/sumo_game-1.0-py3-none-any.whl"
    keys = {"game": "sumo", "sandbox": "none", "show_game_source": is_shown}
    with closing(Season(package / "course", **keys)) as league:
        async with open_site(league) as (http, _, _):
            assert (path in await (await http.get("/league/handout")).text()) == is_shown
            assert (await http.get(path)).status == (200 if is_shown else 404)
            if is_shown:
                names = (await fetch_zip(http, path)).namelist()
                assert [n for n in names if "dist-info" not in n] == ["sumo_game/__init__.py"]
            own = await fetch_zip(http, f"/wheels/{offered_wheels(None)[0].file_name}")
            assert not [n for n in own.namelist() if "sumo" in n or "__pycache__" in n]
            starter = await fetch_zip(http, "/starters/c.zip?game=hockey")
            assert b"--game sumo" in starter.read("bot.c")


async def test_a_starter_that_does_not_exist_is_refused():
    async with open_site() as (http, _, _):
        assert "bot.toml" in (await fetch_zip(http, "/starters/python.zip?game=rover")).namelist()
        assert (
            "has a starter for rover" in await (await http.get("/starters/c.zip?game=rover")).text()
        )
        assert (await http.get("/starters/game.zip")).status == 404
        assert (await http.get("/starters/c.zip?game=chess")).status == 400


@pytest.mark.slow
@pytest.mark.parametrize("game", ["simplerace", "circuit"])
async def test_every_starter_builds_as_downloaded_and_drives_as_pythons_does(tmp_path, game):
    needs(*TOOLS.values())
    async with open_site() as (http, _, _):
        for language in LANGUAGES:
            starter = await fetch_zip(http, f"/starters/{language}.zip?game={game}")
            source, toml = sorted(starter.namelist(), key="bot.toml".__eq__)
            assert toml == "bot.toml" and b"msgpack" not in starter.read(source)
            starter.extractall(tmp_path / language)
    flags = f"--game {game} --seed 3 --trials 2 --rule steps=300 --csv".split()
    scores = {each: simplerace("race", str(tmp_path / each), *flags).stdout for each in LANGUAGES}
    assert scores == dict.fromkeys(LANGUAGES, scores["python"])


@pytest.mark.slow
async def test_a_student_installs_from_the_task_page_and_hands_in_a_starter(season, tmp_path):
    (home := tmp_path / "home").mkdir()
    (tools := tmp_path / "tools").mkdir()
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    env = os.environ | {"PATH": f"{tools}:{os.defpath}", "PIP_NO_COMPILE": "0", "PYTHONPATH": ""}
    env |= {"SIMPLERACE_TOKEN": season.token("one"), "XDG_CONFIG_HOME": str(tmp_path)}

    async def run(line):
        keys = {"cwd": home, "env": env, "capture_output": True, "text": True, "shell": True}
        done = await asyncio.to_thread(subprocess.run, line, **keys)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    async with open_site(season) as (http, _, _):
        page = await (await http.get("/league/handout")).text()
        await run(install_lines(page)[0])
        (await fetch_zip(http, "/starters/python.zip")).extractall(home / "mybot")
        score = await run(".venv/bin/simplerace score mybot --trials 2 --seed 1 --json")
        assert json.loads(score)["competition_score"] > 5
        await run(".venv/bin/" + re.search(r"<code>(simplerace submit[^<]*)", page)[1])
        team = await http.get(
            "/api/team", headers={"Authorization": f"Bearer {env['SIMPLERACE_TOKEN']}"}
        )
        assert len((await team.json())["versions"]) == 1

        # What was installed from a wheel offers the same wheel, and has the manual.
        wheel = offered_wheels(None)[0]
        served = await fetch_zip(http, f"/wheels/{wheel.file_name}")
    (home / "again.py").write_text(
        "from pathlib import Path\n"
        "from simplerace_league import wheels\n"
        "from simplerace_web import manual\n"
        "Path('again.whl').write_bytes(wheels.pack_wheel(*wheels.offered_wheels(None)))\n"
        "assert all((manual.ROOT / each).exists() for each in manual._files().values())\n"
    )
    await run(".venv/bin/python again.py")
    with ZipFile(home / "again.whl") as again:
        assert sorted(again.namelist()) == sorted(served.namelist())
