"""The template, installed with pip's own steps into a Python of its own, serves a whole course."""

import json
import subprocess
import sys
import sysconfig
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.league.harness import needs_sandbox
from tests.support import SCRIPTS, simplerace
from tests.web.browsing import (  # noqa: F401 (fixtures)
    engine,
    firefox_address,
    new_page,
    shared_browser,
    shared_playwright,
    wait_for_a_step_after,
)

PYTHON_BOT = """
from simplerace import run
from sumo_game import Action, Sensors

def act(s: Sensors) -> Action:
    x, y = s.opponent_x - s.x, s.opponent_y - s.y
    return Action((x > 0) - (x < 0), (y > 0) - (y < 0))

run(act)
"""
LINES_BOT = """
input()
for line in __import__("sys").stdin:
    _, _, x, y, opponent_x, opponent_y = map(float, line.split())
    print((opponent_x > x) - (opponent_x < x), (opponent_y > y) - (opponent_y < y), flush=True)
"""
LINES_TOML = """
run = "python bot.py"
protocol = "lines"
sensors = ["x", "y", "opponent_x", "opponent_y"]
"""
POLICY_BOT = """
from simplerace import from_policy, run
run(from_policy(lambda seen: 1 + ((seen[:, 4:6] > seen[:, :2]) * 2 - 1), game="sumo"))
"""
CURIOUS = """
import pathlib, sys
from simplerace_games import GAMES
places = [pathlib.Path(each) for each in sys.path if "site-packages" in each or "sdk" in each]
files = [file for place in places for file in place.glob("sumo_game/**/*") if file.is_file()]
print("SOURCE", any(b"Charges at" in file.read_bytes() for file in files))
print("HOUSE", list(GAMES["sumo"].house_bots))
try:
    from sumo_game import simple
except ImportError as error:
    print("REFUSED", error)
"""
SETTINGS = """
game = "sumo"
trials = 10
step_ms = 50
finalists = 2
finals_trials = 4
[ladder]
on = true
trials = 4
matches = 2
[late]
grace_days = 10
max_days = 10
[[milestones]]
name = "Week 4"
due = {due}
goals = [{{score = 0.05, points = 2}}]
"""
COMMAND = "from simplerace_cli.{} import main; main()"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    python = folder / "venv" / SCRIPTS.name / "python"

    def run(*command):
        result = subprocess.run([*map(str, command)], cwd=folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    simplerace("new", "game", folder / "sumo")
    run(SCRIPTS / "uv", "venv", "--python", sys.executable, "venv")
    run(SCRIPTS / "uv", "pip", "install", "--python", python, "./sumo")
    ours = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    (next(folder.glob("venv/**/site-packages")) / "ours.pth").write_text(ours)
    (folder / "lines").mkdir()
    for name, text in {
        "chaser.py": PYTHON_BOT,
        "policy.py": POLICY_BOT,
        "lines/bot.py": LINES_BOT,
        "lines/bot.toml": LINES_TOML,
    }.items():
        (folder / name).write_text(text)
    return SimpleNamespace(
        folder=folder,
        python=python,
        run=run,
        simplerace=lambda words: run(python, "-c", COMMAND.format("main"), *words.split()),
    )


@pytest.mark.slow
def test_it_passes_its_checks_and_its_own_tests(course):
    assert course.simplerace("check --game sumo").count("\nok  ") == 10
    assert "2 passed" in course.run(course.python, "-m", "pytest", "sumo")


@pytest.mark.slow
def test_a_python_bot_and_a_lines_bot_score_as_the_house_bot_that_they_copy(course):
    scores = [
        json.loads(course.simplerace(f"score {bot} --game sumo --trials 10 --seed 1 --json"))
        for bot in ("simple", "chaser.py", "lines")
    ]
    assert scores[0] == scores[1] == scores[2] and scores[0]["mean"] > 0


@pytest.fixture(scope="module")
def export(course):
    """Plays out the folder `league`, and exports it."""
    needs_sandbox()
    course.simplerace("league init league --game sumo")
    yesterday = date.today() - timedelta(days=2)
    (course.folder / "league/league.toml").write_text(SETTINGS.format(due=yesterday))
    for team, bot in (("Python", "chaser.py"), ("Lines", "lines"), ("Policy", "policy.py")):
        course.simplerace(f"league add league {team} {bot}")
    course.simplerace("league finals league")
    course.simplerace("league export league export")
    return course.folder / "export"


@pytest.mark.slow
def test_a_league_has_a_ladder_and_marks_and_its_export_verifies(course, export):
    standings = json.loads(course.simplerace("league standings league --json"))
    assert [row["verdict"] for row in standings["qualifying"]] == ["ok"] * 3
    assert standings["champion"] or standings["finals"]
    ladder = json.loads(course.simplerace("league ladder league --json"))["ladder"]
    assert {"Python", "Lines", "Policy"} <= {row["team"] for row in ladder if row["matches"]}
    marks = json.loads(course.simplerace("league marks league --json"))["marks"]
    assert [each["total"] for each in marks] == [2, 2, 2]
    course.simplerace(f"league verify {export.name}")


@pytest.mark.slow
def test_an_exported_replay_plays(export, new_page):  # noqa: F811
    page = new_page(next(export.glob("replay-*.html")).as_uri())
    wait_for_a_step_after(page, 3)


def test_a_hosted_bot_gets_the_source_only_if_the_league_shows_it(course):
    needs_sandbox()
    code = f"""if True:
        import asyncio, pathlib
        from simplerace_league.sandbox import bubblewrap, probe
        from simplerace_league.settings import Settings
        for shown in (False, True):
            settings = Settings.parse({{"game": "sumo", "show_game_source": shown}})
            host = bubblewrap.Host.of(settings, pathlib.Path("lines").resolve())
            print(asyncio.run(probe.try_script({CURIOUS!r}, host))[0], "---")
    """
    hidden, shown, _ = course.run(course.python, "-c", code).split("---")
    assert "SOURCE False\nHOUSE ['hidden']\nREFUSED this league gives its bots only" in hidden
    assert shown.strip() == "SOURCE True\nHOUSE ['simple', 'careful']"


def test_the_editor_gets_the_source_only_if_the_league_shows_it(course):
    code = f"""if True:
        import asyncio, io, pathlib, sys, zipfile
        sys.path.append({str(Path(__file__).parents[2])!r})
        from tests.league.harness import Season
        from tests.web.harness import open_site
        async def download(league):
            async with open_site(league) as (http, _, _):
                answer = await http.get("/editor/python/sumo.zip")
                print(answer.status)
                return await answer.read()
        asyncio.run(download(None))
        for shown in (False, True):
            folder = pathlib.Path(f"editor-{{shown}}").resolve()
            league = Season(folder, game="sumo", sandbox="none", show_game_source=shown)
            data = asyncio.run(download(league))
        zipfile.ZipFile(io.BytesIO(data)).extractall("unpacked")
    """
    assert course.run(course.python, "-c", code).split() == ["404", "404", "200"]
    request = {"action": "run", "game": "sumo", "rules": {}, "map": None, "seed": "1"}
    request |= {"code": PYTHON_BOT, "opponent": "simple"}
    code = f"""if True:
        import sys
        sys.path.append("unpacked")
        from simplerace._editor import answer
        print(answer({json.dumps(request)!r}))
    """
    played = json.loads(course.run(course.python, "-S", "-E", "-c", code))
    assert played["error"] is None and played["animation"]["frames"]["pictures"]


def disc(page, colour):
    """The mean x of that colour's pixels, once they are drawn."""
    script = """([r, g, b]) => {
        const canvas = document.querySelector("canvas"), { width, height } = canvas;
        const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
        let [sum, count] = [0, 0];
        for (let at = 0; at < data.length; at += 4) {
            if (data[at] === r && data[at + 1] === g && data[at + 2] === b) {
                [sum, count] = [sum + (at / 4) % width, count + 1];
            }
        }
        return count > 50 && sum / count;
    }"""
    return page.wait_for_function(f"({script})({[*bytes.fromhex(colour)]})").json_value()


def test_a_replay_is_drawn_with_no_script_of_the_games(course, new_page):  # noqa: F811
    course.simplerace("race chaser.py careful --game sumo --seed 1 --replay one.replay")
    course.simplerace("replay one.replay --html one.html")
    page = new_page((course.folder / "one.html").as_uri(), offline=True)
    wait_for_a_step_after(page, 3)
    assert disc(page, "d2303a") != disc(page, "1f62d6")
    page.get_by_role("slider").press("End")
    expect(page.locator(".ending")).to_contain_text("scored 1 point")


@pytest.mark.slow
def test_a_person_plays_it_with_the_keys(course, new_page):  # noqa: F811
    command = [course.python, "-c", COMMAND.format("serve"), "--port", "0", "--web-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.stdout.readline()
            page = new_page(f"{server.stdout.readline().split()[-1].rstrip('/')}/drive?game=sumo")
            page.get_by_role("button", name="Start").click()
            page.keyboard.down("ArrowRight")
            wait_for_a_step_after(page, 1)
            before = disc(page, "d2303a")
            wait_for_a_step_after(page, 12)
            assert disc(page, "d2303a") > before + 5
            page.close()
        finally:
            server.terminate()


def test_its_gymnasium_environment_passes_the_checker(course):
    code = """if True:
        import copy, gymnasium, simplerace.envs
        from gymnasium.utils.env_checker import check_env
        name = "simplerace/Sumo-v2"
        check_env(gymnasium.make(name, opponent="careful", render_mode="rgb_array").unwrapped)
        env = gymnasium.make_vec(name, 4, opponent="mix", discrete=True)
        env.reset(seed=1)
        env = copy.deepcopy(env)
        print(sum(env.step(env.action_space.sample())[2].sum() for _ in range(600)))
    """
    assert int(course.run(course.python, "-W", "error::UserWarning", "-c", code)) >= 8
