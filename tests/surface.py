"""What the manual shows to programs, as lines of the form `owner: fact`.

A release records its own with `python -m tests.surface > tests/stored/vN/surface.txt`.
"""

import csv
import importlib
import importlib.metadata
import inspect
import json
import re
import shutil
import tempfile
from pathlib import Path
from urllib.request import Request, urlopen

import gymnasium
import typer

from simplerace_bots.method import all_methods
from simplerace_cli import main, serve
from simplerace_games import GAMES
from simplerace_protocol.messages import json_schema
from tests.support import ROOT, server_process, simplerace

STORED = Path(__file__).parent / "stored/v1"
PRIVATE_FIELDS = r"games\.Column: .*\b(group|for_learners)\b"
SHORT = ("--trials", 2, "--rule", "steps=5")


def commands():
    yield from _command("simplerace", typer.main.get_command(main.app))
    yield from _command("simplerace-server", typer.main.get_command(serve.app))


def _command(name, command):
    yield f"{name}: exists"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        if each in arguments:
            spellings = [f"argument {arguments.index(each) + 1}"]
        else:
            value = "" if each.is_flag else " VALUE"
            spellings = [flag + value for flag in each.opts + each.secondary_opts]
        for spelling in spellings:
            yield f"{name}: takes {spelling}"
            if each.multiple or each.nargs == -1:
                yield f"{name}: takes {spelling} many times"
        if each.required:
            yield f"{name}: requires {spellings[0]}"
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", subcommand)


def printed():
    for words in (["score", "sensible"], ["race", "sensible", "greedy"]):
        yield from _keys(f"{words[0]} --json", _json(*words, *SHORT, "--json"))
        yield from _columns(f"{words[0]} --csv", *words, *SHORT, "--csv")
    yield from _keys(
        "compare --json", _json("compare", "gp", "greedy", *SHORT, "--seed", 1, "--json")
    )
    with tempfile.TemporaryDirectory() as scratch:
        league = shutil.copytree(STORED / "published-league", Path(scratch, "league"))
        roster = Path(scratch, "class.csv")
        roster.write_text("team\nOrange\n")
        yield from _keys("standings --json", _json("league", "standings", league, "--json"))
        yield from _columns("standings --csv", "league", "standings", league, "--csv")
        yield from _columns("gradebook", "league", "gradebook", league)
        yield from _columns("roster", "league", "roster", league, roster)
        course = shutil.copytree(
            STORED.with_name("v1.1") / "course-league", Path(scratch, "course")
        )
        for command in ("marks", "ladder"):
            yield from _keys(f"{command} --json", _json("league", command, course, "--json"))
        yield from _columns("marks --csv", "league", "marks", course, "--csv")
        heats = shutil.copytree(STORED / "rover-league", Path(scratch, "rover"))
        yield from _keys("standings --json", _json("league", "standings", heats, "--json"))


def _json(*words):
    return json.loads(simplerace(*words).stdout)


def _columns(owner, *words):
    headings = next(csv.reader(simplerace(*words).stdout.splitlines()))
    return (f"{owner}: column {number} is {name}" for number, name in enumerate(headings, 1))


def _keys(owner, value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{owner}: {path}.{key}"
            yield from _keys(owner, item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _keys(owner, item, f"{path}[]")
    elif value is not None:
        kind = {str: "text", bool: "true or false"}.get(type(value), "a number")
        yield f"{owner}: {path} is {kind}"


def routes():
    tokens = dict(csv.reader((STORED / "published-printed/tokens.csv").read_text().splitlines()))
    with tempfile.TemporaryDirectory() as scratch:
        league = shutil.copytree(STORED / "published-league", Path(scratch, "league"))
        with server_process("--league", league, "--web-port", 0) as server:

            def ask(path, body=None, name=None):
                headers = {"Authorization": f"Bearer {tokens['Red']}"}
                request = Request(server.url.rstrip("/") + path, body, headers)
                owner = f"{request.get_method()} {name or path}"
                with urlopen(request, timeout=30) as response:
                    kind = response.headers.get_content_type()
                    yield f"{owner}: answers {response.status} with {kind}"
                    answer = json.load(response) if kind == "application/json" else None
                yield from _keys(owner, answer)
                return answer

            for path in ("/", "/drive", "/health", "/team", "/api/standings", "/league"):
                yield from ask(path)
            for path in ("finals", "stage", "teams/1"):
                yield from ask(f"/league/{path}")
            team = yield from ask("/api/team")
            replay = re.search(r'"(/league/replays/[^"]+)"', json.dumps(team))[1]
            yield from ask(replay, name="/league/replays/RUN/TRIAL")
            yield from ask("/api/entries", b"import simplerace\n")
            race = yield from ask("/api/races", b'{"bots": ["greedy", "sensible"]}')
            yield from ask("/watch/" + race["watch"].rpartition("/watch/")[2], name="/watch/ID")


def python():
    for suffix in ("", ".hockey", ".circuit", ".rover", ".envs", ".games"):
        module = importlib.import_module(f"simplerace{suffix}")
        for name in module.__all__:
            lines = _signature(f"{module.__name__}.{name}", getattr(module, name))
            yield from (line for line in lines if not re.search(PRIVATE_FIELDS, line))
    for name, spec in gymnasium.registry.items():
        if spec.namespace == "simplerace":
            yield f"gymnasium: makes {name}"


def _signature(owner, function):
    yield f"{owner}: exists"
    for number, each in enumerate(inspect.signature(function).parameters.values(), 1):
        yield f"{owner}: takes {each.name}"
        if each.kind == each.POSITIONAL_OR_KEYWORD:
            yield f"{owner}: argument {number} is {each.name}"
        if each.default is not each.empty:
            yield f"{owner}: {each.name} is {each.default!r} by default"
        elif each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{owner}: requires {each.name}"


def games():
    for name, game in GAMES.items():
        types = {"sensor": game.sensor_type, "action": game.action_type, "rule": game.rules_type}
        for kind, row_type in types.items():
            for number, field in enumerate(row_type._fields, 1):
                yield f"{name}: {kind} {number} is {field}"
        yield from (f"{name}: house bot {bot}" for bot in game.house_bots)
        yield from (f"{name}: map {each}" for each in (game.maps.names if game.maps else ()))
        table = simplerace("bots", "--game", name).stdout
        yield from (f"{name}: built-in bot {bot}" for bot in re.findall(r"(?m)^[a-z][\w-]+", table))
    yield from (f"train: method {method}" for method, _ in all_methods())


def wire():
    for name, message in json_schema()["$defs"].items():
        for key, schema in message["properties"].items():
            yield f"{name}: has {key}"
            for option in schema.get("anyOf", [schema]):
                for word in option.get("enum", [option["const"]] if "const" in option else []):
                    yield f"{name}: {key} may be {word}"
        # The server must go on sending its keys, and may ask no more of a bot.
        verb = "requires" if name in ("Hello", "Play", "Act", "Acts") else "always has"
        yield from (f"{name}: {verb} {key}" for key in message.get("required", []))


def extras():
    names = importlib.metadata.metadata("simplerace").get_all("Provides-Extra")
    return (f"simplerace: extra {name}" for name in names if name not in ("dev", "docs"))


def kits():
    for path in sorted(ROOT.glob("clients/java/sdk/simplerace/*.java")):
        source = path.read_text()
        if re.search(r"(?m)^public ", source):
            members = r"(?m)^  (\w[^;{]*);" if "public interface" in source else "$^"
            for line in re.findall(r"public ([^{;]*?) ?{", source) + re.findall(members, source):
                yield f"Java {path.stem}: {' '.join(line.split())}"

    types = _without_comments(ROOT / "clients/javascript/sdk/simplerace.d.ts")
    yield from (f"JavaScript: exports {name}" for name in re.findall(r"export \w+ (\w+)", types))
    for name, body in re.findall(r"(?s)export (?:interface|class) (\w+).*?{(.*?)\n}", types):
        yield from (f"JavaScript {name}: {each}" for each in re.findall(r"(?m)^  (\w+\??):", body))

    header = _without_comments(ROOT / "clients/c/sdk/simplerace.h")
    yield from (f"C: {each}" for each in re.findall(r"(?m)^(\w+ sr_\w+\(.*\));", header))
    yield from (f"C sr_sensors: {name}" for name in re.findall(r"X\((\w+)\)", header))
    for body, name in re.findall(r"(?s)typedef struct {(.*?)} (\w+);", header):
        body = re.sub(r"\(\*(\w+)\)\(.*\)", r"\1", body)  # a callback is a field like the others
        yield from (f"C {name}: {field}" for field in re.findall(r"(\w*[^\W_])[,;]", body))


def _without_comments(path):
    return re.sub(r"(?s)/\*.*?\*/", "", path.read_text())


PARTS = [commands, printed, routes, python, games, wire, extras, kits]

if __name__ == "__main__":
    for part in PARTS:
        print(f"[{part.__name__}]", *dict.fromkeys(part()), "", sep="\n")
