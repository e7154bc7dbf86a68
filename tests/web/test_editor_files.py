"""Behind the editor: the zip in a Python with no packages, and the worker in a browser."""

import io
import json
import subprocess
import sys
import zipfile
from io import BytesIO

import pytest
from aiohttp import web

from simplerace import _editor, evaluate
from simplerace_games import GAMES
from simplerace_games.rover.worlds import generated_fields
from simplerace_league import wheels
from simplerace_server.clock import Clock
from simplerace_server.play.match import Block, Match, Player, play
from simplerace_server.play.replay import Recorder
from simplerace_web import editor_files
from simplerace_web.editor_files import python_zip, runner_config
from simplerace_web.viewer_frames import animation_of
from tests.web.harness import open_site

RACE = GAMES["simplerace"]
TRACK = '{"width": 12, "segments": [{"left": 360, "radius": 100, "straight": null}]}'
ANSWER = "import sys; from simplerace._editor import answer; print(answer(sys.stdin.read()))"


def house_bot(game):
    return (
        "from simplerace import run\nfrom simplerace_games import GAMES\n"
        f"if __name__ == '__main__':\n"
        f"    run(GAMES['{game.name}'].house_bots['{game.sample_bots[0]}'], game='{game.name}')"
    )


def bot(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f"from simplerace import run\ndef act(s):\n{body}run(act)"


def request(action, code, game=RACE, changes=None, **keys):
    config = runner_config(game, game.rules(changes or {"steps": 30}))
    asked = {"action": action, "code": code, "seed": "7", "opponent": None, "earlier": None}
    return json.dumps(config | asked | keys)


def answer(*args, **keys):
    return json.loads(_editor.answer(request(*args, **keys)))


@pytest.mark.parametrize(
    ("name", "changes"),
    [("simplerace", {}), ("hockey", {}), ("rover", {}), ("circuit", {"map": TRACK})],
)
def test_the_zip_gives_the_usual_score_with_no_other_package(name, changes, tmp_path):
    game, changes = GAMES[name], changes | {"steps": 150}
    zipfile.ZipFile(BytesIO(python_zip(name))).extractall(tmp_path)
    # -S leaves out every installed package, and so pydantic, msgpack and numpy.
    short = f"from simplerace import _editor; _editor.SCORE_STEPS = 0; {ANSWER}"
    asked = request("score", house_bot(game), game, changes)
    printed = subprocess.check_output(
        [sys.executable, "-S", "-E", "-c", short], input=asked, text=True, cwd=tmp_path
    )
    found = json.loads(printed)
    trials = min(_editor.FEWEST_TRIALS, game.standard_trials)
    usual = evaluate(game.sample_bots[0], game=name, trials=trials, seed=7, rules=changes)
    assert found["error"] is None
    for key in ("mean", "ci95", "trials", "conditions"):
        assert found[key] == usual[key]


async def test_a_run_is_animated_as_its_replay_would_be():
    match = Match(RACE, RACE.rules({"steps": 30}), 7, [Block(range(1), (0, 1))])
    players = [Player("bot", RACE.sample_bots[0]), Player("greedy", "greedy")]
    await play(match, players, Clock(), [recorder := Recorder()])
    usual = animation_of(recorder.replay(), recorder.trials[0])
    found = answer("run", house_bot(RACE), opponent="greedy")
    assert usual.pop("notes") == [found["notes"], []]
    assert found["animation"] == json.loads(json.dumps(usual))


@pytest.mark.parametrize(
    ("code", "words", "line", "step"),
    [
        ("x = 1\nif x", "SyntaxError", 2, None),
        ("import numpi", "no module numpi", 1, None),
        ("x = 1", "never calls run", None, None),
        ("import simplerace\nsimplerace.run(print, game='rover')", "plays rover", None, None),
        (bot("return (1, 0) if s.speed == 0 else 1 / 0"), "ZeroDivisionError", 3, 1),
        (bot("raise SystemExit"), "SystemExit", 3, 0),
        (bot("pass"), "act returned None", None, 0),
        (bot("return 5, 0"), "motor was 5", None, 0),
    ],
)
def test_an_error_has_its_line_and_step(code, words, line, step):
    found = answer("run", code)
    assert words in found["error"]["message"]
    assert (found["error"]["line"], found["error"]["step"]) == (line, step)
    assert (found["animation"] and found["animation"]["frames"]["last_step"]) == step


def test_prints_have_their_step_and_a_limit():
    notes = answer("run", bot("print('a', 1)", "return 0, 0"))["notes"]
    assert notes == [[step, "note", "a 1"] for step in range(30)]
    notes = answer("run", bot("print('a\\n' * 1000)", "return 0, 0"))["notes"]
    assert len(notes) < 30 * 1000 and "left out" in notes[-1][-1]


@pytest.mark.parametrize(
    ("code", "later"),
    [
        ("1 / 0", []),
        (bot("print(s.speed > 0, end='')", "return 1 / (not s.speed), 0"), ["False", "True"]),
        ("import simplerace\nclass B:\n def __init__(b): print('new'); 1 / 0\n def act(b, s): 0\n"
         "simplerace.run(B)", ["new"]),
    ],
)  # fmt: skip
def test_prints_at_the_top_level_and_before_an_error_are_kept(code, later):
    found = answer("run", f"print('top')\n{code}")
    assert "ZeroDivisionError" in found["error"]["message"]
    assert found["notes"] == [[0, "note", "top"], *([n, "note", t] for n, t in enumerate(later))]


def test_a_score_keeps_no_notes(capsys):
    found = answer("score", "print('top')\n" + bot("print('step')", "return 0, 0"))
    assert found["error"] is None and "notes" not in found and not capsys.readouterr().out


def test_a_run_leaves_no_name_or_file_for_the_next():
    code = "import os, random\nprint(dir(), os.listdir(), random.random())\nopen('f', 'w').close()"
    assert answer("run", code)["notes"] == answer("run", code)["notes"] != []


def test_a_secret_map_is_left_out():
    rover = GAMES["rover"]
    secret = rover.rules({"map": json.dumps(generated_fields(1, 0) | {"timeLimit": 1000})})
    config = runner_config(rover, secret)
    assert config["map"] is None
    assert rover.rules(config["rules"]) == rover.rules({})


async def test_a_browser_keeps_the_zip():
    async with open_site() as (http, _, _):
        first = await http.get("/editor/python/rover.zip")
        assert await first.read() == python_zip("rover")
        again = await http.get(first.url.path, headers={"If-None-Match": first.headers["ETag"]})
        assert again.status == 304
        assert (await http.get("/editor/python/chess.zip")).status == 404


# Most ways are only begun, as a bot cannot wait.
REACHING_OUT = """
import js
here = js.location.origin + "/health?from="

def by_request():
    request = js.XMLHttpRequest.new()
    request.open("GET", here + "xhr", False)
    request.send()

for way in (
    lambda: js.fetch(here + "fetch").catch(print),
    by_request,
    lambda: js.WebSocket.new(here.replace("http", "ws", 1) + "socket"),
    lambda: js.EventSource.new(here + "events"),
    lambda: js.Worker.new(here + "worker"),
    lambda: js.importModule(here + "import").catch(print),
    lambda: js.eval(f"fetch('{here}eval')"),
):
    try:
        way()
    except Exception:
        pass
    print("tried")
"""


@pytest.mark.slow
async def test_the_runner_plays_stops_and_reaches_no_route(browser, monkeypatch):
    asked, runner = [], web.AppRunner

    async def note(request, response):
        asked.append(request.query.get("from"))

    def noting(app, **keys):
        app.on_response_prepare.append(note)
        return runner(app, **keys)

    monkeypatch.setattr(web, "AppRunner", noting)
    # Python has no way to say import(), so the test lends it one.
    lent = b"self.importModule = (address) => import(address);"
    monkeypatch.setattr(editor_files, "WORKER", editor_files.WORKER + lent)
    async with open_site() as (_, _, port):
        page = await browser.browser.new_page()  # in a window where refusals are no failure
        await page.goto(f"http://127.0.0.1:{port}/drive")
        await page.add_script_tag(url="/static/runner.js")
        config = runner_config(RACE, RACE.rules({"steps": 200}))
        await page.evaluate("c => (window.runner = new Runner(c)).ready", config)

        def call(action, code):
            return page.evaluate(f"code => runner.{action}({{code, seed: '7'}})", code)

        assert len((await call("run", REACHING_OUT))["notes"][0]) == 7
        assert "no module numpy" in (await call("run", "import numpy"))["error"]["message"]
        assert (await call("score", bot("return 0, 0")))["change"] is None
        await page.evaluate("fetch('/health?from=page')")
        endless = """async () => {
            const running = runner.run({code: "while True: pass", seed: "7"});
            setTimeout(() => runner.stop(), 100);
            return running;
        }"""
        assert await page.evaluate(endless) == {"stopped": True}
        assert "better" in (await call("score", house_bot(RACE)))["change"]["sentence"]
    assert set(asked) == {None, "page"}


def test_a_long_trial_is_shown_early_and_its_animation_is_unchanged(monkeypatch):
    code = "from simplerace import run\nrun(lambda s: (1, 1))"
    request = {"game": "simplerace", "rules": {"steps": 50}, "map": None, "action": "run"}
    text, told = json.dumps(request | {"code": code, "opponent": "gp", "seed": "1"}), []
    monkeypatch.setattr(_editor, "EARLY_SECONDS", 1000)
    whole = _editor.answer(text, told.append)
    assert not told
    monkeypatch.setattr(_editor, "EARLY_SECONDS", -1)
    assert _editor.answer(text, told.append) == whole
    assert [json.loads(each)["early"]["frames"]["last_step"] for each in told] == [1]


def test_a_league_inside_a_plug_ins_folder_is_not_in_the_zip(tmp_path, monkeypatch):
    (tmp_path / "course").mkdir()
    for name in ("rules.py", "course/league.toml", "course/league.sqlite"):
        (tmp_path / name).touch()
    monkeypatch.setattr(wheels, "shown_source", lambda _: {"sumo": tmp_path})
    names = zipfile.ZipFile(io.BytesIO(python_zip("simplerace"))).namelist()
    assert [each for each in names if each.endswith(("league.toml", ".sqlite"))] == []
    assert "sumo/rules.py" in names
