"""Every operation does and says the same as a command and as a route, which OpenAPI describes."""

import asyncio
import io
import json
import re
import shlex
import shutil
import sqlite3
import time
import zipfile
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest
from jsonschema import Draft202012Validator

from simplerace_bots import builtin
from simplerace_cli.league import commands, folders, tables
from simplerace_cli.league import group as command_line
from simplerace_league.operations import File, operations
from simplerace_league.people.callers import LEAGUE, PUBLIC
from simplerace_league.play import jobs
from simplerace_league.sandbox.hosted_bot import Source
from simplerace_league.store.folder import DATABASE, League
from simplerace_server.play.match import Block
from simplerace_web.openapi import describe, method_of, takes_query
from simplerace_web.staff import tasks
from tests.league import ops
from tests.league.harness import DAY, NOON, SENSIBLE, Course, Season, milestone, work
from tests.league.terms import make_term  # noqa: F401
from tests.web.harness import ROSTER, headers_of, open_site, routes_of, tasks_when


class Case(NamedTuple):
    words: str  # after `simplerace league`
    values: dict  # of the request
    file: str | None = None  # the request's body
    phase: str = "open"


class RouteOnly(NamedTuple):
    reason: str
    values: dict
    file: str | None = None


ACES, ONE, WHY = {"team": "Aces"}, {"milestone": "One"}, {"reason": "appeal"}
FILES = {
    "bot.py": SENSIBLE,
    "list.csv": "Lab,id,name\nCogs,1005,Ed Fox\nBolts,1001,Ann Lee\n",
    "canvas.csv": "Student,ID,SIS User ID,SIS Login ID,Section\nAnn Lee,7,1001,ann,A\n",
}
CASES = {
    "accept": Case("accept DIR Bolts One --reason appeal", {"team": "Bolts"} | ONE | WHY),
    "add": Case("add DIR Aces bot.py --late-for One", ACES | {"late_for": "One"}, "bot.py"),
    "add-staff": Case("staff DIR Al --role assistant", {"name": "Al", "role": "assistant"}),
    "alias": Case("alias DIR Aces Falcon", ACES | {"alias": "Falcon"}),
    "announce": Case("announce DIR Hello", {"text": "Hello"}),
    "approve": Case("approve DIR Waiting", {"team": "Waiting"}),
    "backup": Case("backup DIR out.zip", {}),
    "choose": Case(
        "choose DIR Aces 2 --milestone One --reason appeal", ACES | ONE | WHY | {"version": 2}
    ),
    "close": Case("finals DIR", {}),
    "course-import": Case("gradebook DIR --into canvas.csv", {}, "canvas.csv"),
    "disqualify": Case("disqualify DIR Aces --reason appeal", ACES | WHY),
    "doctor": Case("doctor DIR --json", {}),
    "drop": Case("drop DIR 1002", {"student": "1002"}),
    "erase": Case("erase DIR 1002 --team-code", {"student": "1002", "team_code": True}),
    "erase-earlier": Case("erase-earlier DIR --all", {"everyone": True}),
    "export": Case("export DIR out.zip", {}, phase="closed"),
    "extend": Case(
        "extend DIR Aces 2099-01-01 --milestone One --reason appeal",
        ACES | ONE | WHY | {"until": "2099-01-01"},
    ),
    "gradebook": Case("gradebook DIR", {}),
    "handout": Case("handout DIR --url URL", {}),
    "history": Case("history DIR --json", {}),
    "ladder": Case("ladder DIR --json", {}),
    "late": Case("late DIR Aces One 2", ACES | ONE | {"version": 2}),
    "links": Case("links DIR --url URL --renew", {"renew": True}),
    "marks": Case("marks DIR --explain Aces --json", {"explain": "Aces"}),
    "marks-csv": Case("marks DIR --csv", {}),
    "merge": Case("merge DIR Aces Bolts", ACES | {"into": "Bolts"}),
    "override": Case(
        "override DIR 1002 One 50 --reason appeal", ONE | WHY | {"who": "1002", "points": 50}
    ),
    "publish": Case("publish DIR", {}, phase="closed"),
    "reject": Case("approve DIR Waiting --reject", {"team": "Waiting"}),
    "rejudge": Case("rejudge DIR Aces --reason appeal", ACES | WHY),
    "release": Case("release DIR One", ONE),
    "remove": Case("remove DIR Aces", ACES),
    "rename": Case("rename DIR Aces Jets", ACES | {"name": "Jets"}),
    "reopen": Case("reopen DIR --reason appeal", WHY, phase="closed"),
    "report": Case("report DIR Aces", ACES),
    "reports": Case("report DIR Aces --out out.zip", ACES),
    "revoke-staff": Case("staff DIR Helper --revoke", {"name": "Helper"}),
    "revoke-token": Case("token DIR Aces --revoke", ACES),
    "role": Case("role DIR Helper organiser", {"name": "Helper", "role": "organiser"}),
    "unlink": Case("unlink DIR", {}),
    "roster": Case("roster DIR list.csv --column team=Lab", {"team": "Lab"}, "list.csv"),
    "sign-ups": Case("teams DIR --waiting --json", {}),
    "similar": Case("similar DIR --json", {}, phase="closed"),
    "sources": Case("sources DIR out.zip", {}),
    "staff": Case("staff DIR --json", {}),
    "stage": Case("stage DIR", {}, phase="closed"),
    "standings": Case("standings DIR --json", {}, phase="closed"),
    "teams": Case("teams DIR --json", {}),
    "token": Case("token DIR Cogs --new-team", {"team": "Cogs", "new_team": True}),
    "trials": Case("trials DIR", {}),
}
FOR_TEAMS = "A team has only its token, and not the league's folder."
IN_THE_FILE = "Whoever has the league's folder edits league.toml."
FOR_STUDENTS = ("invite", "withdraw", "join", "leave")
ROUTES_ONLY = {
    "challenge": RouteOnly(FOR_TEAMS, {"team": "Bolts"}),
    "challenges": RouteOnly(FOR_TEAMS, {}),
    "environment": RouteOnly("The commands have `doctor`.", {}),
    "hand-in": RouteOnly(FOR_TEAMS, {"not_late": "true", "label": "1f2e"}, "bot.py"),
    "teammates": RouteOnly(FOR_TEAMS, {}),
    **{name: RouteOnly(FOR_TEAMS, {}) for name in FOR_STUDENTS},
    "own-alias": RouteOnly(FOR_TEAMS, {"alias": "Falcon"}),
    "own-late": RouteOnly(FOR_TEAMS, ONE | {"version": 2}),
    "own-replay": RouteOnly(FOR_TEAMS, {}),
    "own-token": RouteOnly(FOR_TEAMS, {}),
    "own-runs": RouteOnly(FOR_TEAMS, {}),
    "replay": RouteOnly("The commands have `report --out`.", {"team": 1}),
    "own-script": RouteOnly(FOR_TEAMS, {"version": 1}),
    "own-team": RouteOnly(FOR_TEAMS, {}),
    "own-version": RouteOnly(FOR_TEAMS, {"version": 1}),
    "pick": RouteOnly(FOR_TEAMS, {"version": 1}),
    "sign-up": RouteOnly("Staff add a team with `token`.", {"name": "New", "members": ["Al"]}),
    "read-settings": RouteOnly(IN_THE_FILE, {}),
    "settings": RouteOnly(IN_THE_FILE, {"settings": {"name": "New"}}),
    "platform-roster": RouteOnly("Only the server has the key for the platform.", {}),
    "resend": RouteOnly("Only the server sends marks.", {}),
    "overview": RouteOnly("It tells what the running server is doing.", {}),
    "team": RouteOnly("The commands have `report`, `marks` and `history`.", {"team": 1}),
    "version": RouteOnly("The commands have `sources`.", {"team": 1, "version": 1}),
}
# New tokens, and who did it. Both fronts get the same clock and the same seeds.
NOT_COMPARED = {
    "credentials": {"hash", "issued_by"},
    "decisions": {"person"},
    "history": {"person"},
}


class Prepared(NamedTuple):
    folder: Path  # with a league for each phase
    now: float
    tokens: dict  # by phase and role
    run: int  # of Aces, which has a replay


def give_a_replay(league, team):
    """A course's scores are made up, so its runs have none."""
    run = next(each for each in league.team(team).runs if each.kind == "provisional")
    job = jobs.job_of(league, run, Block(range(1), (0,)), builtin.command)
    replay = work(replace(job, sources=[Source(house="sensible")])).replay
    league.db.rows("UPDATE jobs SET replay = ? WHERE run = ? AND first = 0", replay, run.id)
    return run.id


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """One was due half a day ago, by the real clock too, which a task's process goes by."""
    folder, today = tmp_path_factory.mktemp("operations"), int(time.time() - NOON) / DAY
    text = milestone("One", today - 0.5, "{score = 5, points = 5}")
    ladder = {"on": True, "trials": 2, "matches": 1}
    common = {"format": 2, "timezone": "Asia/Tokyo", "steps": 5}
    keys = common | {"registration": "approval", "late": {"grace_days": 2}, "ladder": ladder}
    with closing(Course(folder / "open", text, **keys)) as league:
        league.roster(ROSTER)
        league.hand_in(today - 1, "Aces", 1)
        copied = league.hand_in(today - 1, "Bolts", 8).entry
        league.hand_in(today - 0.25, "Aces", 7)
        league.go_to(today)
        league.db.rows("UPDATE entries SET drives_like = 'gp' WHERE id = ?", copied.id)
        studied = give_a_replay(league, "Aces")
        ops.sign_up(league, PUBLIC, name="Waiting")
        league.do(ops.add_staff, "Helper", role="assistant")
        tokens = {
            "organiser": league.do(ops.add_staff, "Teacher", role="organiser").token,
            "team": league.token("Aces"),
        }
        with league.db.writing():
            course = {"issuer": "i", "client_id": "c", "deployment": "d", "context": "robots"}
            league.write.set_metadata("platform_course", course)
            earlier = league.write.add_earlier_team("Old (Robots, 2022)")
            league.write.add_entry(earlier, 1, NOON, "code", copied.content, copied.size)
    with closing(Season(folder / "closed", sandbox="none", **common)) as closed:
        closed.do(ops.import_roster, ROSTER.encode())
        for team, bot in (("Aces", "sensible"), ("Bolts", "greedy")):
            closed.enter(team, bot)
        asyncio.run(closed.finals())
        boss = closed.do(ops.add_staff, "Teacher", role="organiser").token
    return Prepared(
        folder, league.time + 1, {"open": tokens, "closed": {"organiser": boss}}, studied
    )


def opened(prepared, phase, folder):
    shutil.copytree(prepared.folder / phase, folder)
    return closing(League(folder, lambda: prepared.now, builtin.descriptions))


def check_against(schema, value):
    Draft202012Validator(schema | {"components": describe()["components"]}).validate(value)


async def described(http, method, path, values=None, body=None, is_query=True, **headers):
    """Send a request, and check the answer against OpenAPI. Returns its status and its body."""
    route, values = describe()["paths"][path][method.lower()], dict(values or {})
    url = re.sub(r"\{(\w+)\}", lambda found: str(values.pop(found[1])), path)
    sent = {"params": values, "data": body} if is_query else {"json": values}
    answer = await http.request(method, url, headers=headers, **sent)
    if answer.ok and not is_query:
        check_against(route["requestBody"]["content"]["application/json"]["schema"], values)
    content = route["responses"][str(answer.status) if answer.ok else "default"]["content"]
    if not (schema := content[answer.content_type].get("schema")):
        return answer.status, await answer.read()
    check_against(schema, await answer.json())
    return answer.status, await answer.json()


async def send(http, operation, values, file):
    method, body = method_of(operation), FILES.get(file)
    return await described(http, method, operation.path, values, body, takes_query(operation))


def stored(folder):
    found = {"league.toml": (folder / "league.toml").read_text()}
    found["files"] = sorted(path.name for path in folder.glob("entries/**/*"))
    with closing(sqlite3.connect(folder / DATABASE)) as db:
        db.row_factory = sqlite3.Row
        for [table] in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            left_out = NOT_COMPARED.get(table, ())
            rows = map(dict, db.execute(f"SELECT * FROM {table}"))
            kept = ({key: row[key] for key in row if key not in left_out} for row in rows)
            found[table] = sorted(kept, key=repr)
    return found


def plain(text):
    """Without new tokens, the mark before UTF-8, and how the text is broken into lines."""
    return " ".join(re.sub(r"sr_\w{32}", "TOKEN", text).removeprefix("\ufeff").split())


def unzipped(data, scratch):
    archive = zipfile.ZipFile(io.BytesIO(data))
    files = {name: archive.read(name) for name in archive.namelist()}
    if DATABASE in files:
        archive.extractall(scratch)
        files[DATABASE] = stored(scratch)
    return files


class Told(NamedTuple):
    """What one front gave its user."""

    question: str
    result: object  # a secret, JSON, a file, or the files of a zip
    sentences: str
    warnings: list


async def by_route(http, operation, case, scratch):
    status, answer = await send(http, operation, case.values, case.file)
    question = " ".join(answer["will"]) if status == 409 else ""
    if question:
        status, answer = await send(http, operation, case.values | {"confirm": True}, case.file)
    assert status < 300, answer
    sentences, warnings = "", []
    if operation.kind == "task":
        kind = {"kind": operation.name}
        await tasks_when(http, lambda found: found[operation.name]["state"] != "running")
        task = (await described(http, "GET", "/api/staff/tasks"))[1]["tasks"][operation.name]
        assert task["error"] is None
        sentences, warnings = " ".join(task["notes"]), task["warnings"]
        _, answer = await described(http, "GET", "/api/staff/tasks/{kind}/file", kind)
        assert (await described(http, "POST", "/api/staff/tasks/{kind}/delete", kind))[0] == 200
    elif operation.result_type is not File:
        sentences, warnings = answer.get("message", ""), answer.get("warnings", [])
    if operation.argument_from("folder"):
        result = unzipped(answer, scratch)
    elif operation.result_type in tables.TABLES:
        result, sentences = json.loads(answer) if operation.kind == "task" else answer, ""
    elif operation.result_type is File:
        result = plain(answer.decode())
    else:
        result = plain(answer.get("token") or answer.get("csv") or "")
    return Told(plain(question), result, plain(sentences), [*map(plain, warnings)])


def without_measurements(told):
    texts = [re.sub(r"[\d.,]+", "N", each["text"]) for each in told.result["findings"]]
    return told._replace(result=texts)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def by_command(operation, words, capsys, scratch):
    command_line.app(words, standalone_mode=False)
    out, err = (re.sub(r" See `simplerace league .*?`\.", "", e) for e in capsys.readouterr())
    question, _, err = err.rpartition("Go ahead? [y/N]:")
    sentences, *warnings = err.split("Warning: ")
    if operation.name == "token":
        out = out.replace("team,token\nCogs,", "")  # the command prints it as a table
    if operation.argument_from("folder"):
        result = unzipped(Path("out.zip").read_bytes(), scratch)
        sentences += out.removeprefix("Wrote out.zip.")
    elif operation.result_type in tables.TABLES:
        result = json.loads(out)
    elif operation.result_type is File or operation.argument_from("deliver"):
        result = plain(out)
    else:
        result, sentences = "", sentences + out
    if operation.result_type is File and operation.kind == "read":
        sentences, warnings = "", []  # a download has no room for them
    return Told(plain(question), result, plain(sentences), [*map(plain, warnings)])


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if each.kind == "task" else [])
        for name, each in operations().items()
        if name not in ROUTES_ONLY
    ],
)
async def test_a_command_and_its_route_store_and_say_the_same(
    name, prepared, tmp_path, monkeypatch, capsys
):
    assert name in CASES, "give the operation a case, or list it in ROUTES_ONLY"
    operation, case = operations()[name], CASES[name]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", Terminal("y\n"))
    monkeypatch.setattr("secrets.randbits", lambda _: 7)
    monkeypatch.setattr(folders, "League", partial(League, now=lambda: prepared.now))
    monkeypatch.setattr(commands, "play_what_is_due", lambda _: None)  # nor does this site play
    monkeypatch.setattr(tasks, "POLL_SECONDS", 0.02)
    if case.file:
        Path(case.file).write_text(FILES[case.file])
    with opened(prepared, case.phase, tmp_path / "served") as league:
        async with open_site(league) as (http, _, port):
            http.headers.update(headers_of(prepared.tokens[case.phase]["organiser"]))
            route = await by_route(http, operation, case, tmp_path / "from-route")
    shutil.copytree(prepared.folder / case.phase, "DIR")
    words = shlex.split(case.words.replace("URL", f"http://127.0.0.1:{port}"))
    command = await asyncio.to_thread(by_command, operation, words, capsys, tmp_path / "unzipped")

    if name == "doctor":
        command, route = map(without_measurements, (command, route))
    assert command == route and (route.result or route.sentences)
    after, served = stored(tmp_path / "DIR"), stored(tmp_path / "served")
    if operation.recorded_as:  # a command writes its file on the server itself
        served["history"] = [row for row in served["history"] if row["action"] != "download"]
    assert after == served
    assert (after != stored(prepared.folder / case.phase)) == operation.kind.endswith("change")


def test_the_cases_are_for_the_operations_that_there_are():
    assert CASES.keys() == {name for name, each in operations().items() if each.command}
    assert ROUTES_ONLY.keys() == operations().keys() - CASES.keys()


@pytest.fixture
async def http(prepared, tmp_path):
    with opened(prepared, "open", tmp_path / "league") as league:
        async with open_site(league) as (session, _, _):
            yield session


async def test_the_operations_of_a_student_answer_as_described(make_term):  # noqa: F811
    term = make_term("", max_team_size=2)
    term.roster("id,name\n1001,Ann Lee\n1002,Bo Park\n")
    async with open_site(term.league) as (http, _, _):

        async def ask(student, name, **values):
            http.headers.update(headers_of(term.links[student]))
            status, answer = await send(http, operations()[name], values, None)
            assert status == 200, answer
            return answer

        await ask("Ann Lee", "invite")
        code = (await ask("Ann Lee", "invite"))["token"]
        first, _ = (await ask("Ann Lee", "teammates"))["invitations"]
        await ask("Ann Lee", "withdraw", number=first["number"])
        await ask("Bo Park", "join", code=code, confirm=True)
        await ask("Bo Park", "leave", confirm=True)


@pytest.mark.parametrize("name", [each for each in ROUTES_ONLY if each not in FOR_STUDENTS])
async def test_an_operation_with_no_command_answers_as_described(name, prepared, http, tmp_path):
    operation, case = operations()[name], ROUTES_ONLY[name]
    role, values = "team" if "team" in operation.roles else "organiser", case.values
    http.headers.update(headers_of(prepared.tokens["open"][role]))
    if "{run}" in operation.path:
        values = values | {"run": prepared.run}
    if name == "own-token":
        with closing(League(tmp_path / "league")) as league, league.db.writing():
            person = league.people.students()[0].number
            league.people.set_platform_id(person, "sub")
            http.headers.update(headers_of(league.people.issue("token", LEAGUE, person=person)))
        values = {"confirm": True}
    if name == "settings":
        values = values | {"revision": (await (await http.get(operation.path)).json())["revision"]}
    status, answer = await send(http, operation, values, case.file)
    if name == "platform-roster":  # tests/lti has leagues with a platform
        assert answer["code"] == "no_platform"
    else:
        assert status < 300, answer


async def test_openapi_describes_every_route_of_the_api(season, monkeypatch):
    routes = routes_of(monkeypatch)
    async with open_site(season) as (http, _, _):
        status, found = await described(http, "GET", "/api/openapi.json")
    assert status == 200
    listed = {f"{m.upper()} {path}" for path, methods in found["paths"].items() for m in methods}
    assert listed == {each for each in routes if " /api/" in each}
    for schema in found["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


async def test_the_public_routes_answer_as_described(http):
    for path in ("/api/standings", "/api/ladder", "/api/environment"):
        assert (await described(http, "GET", path))[0] == 200
    assert (await described(http, "POST", "/api/races", {"bots": ["gp"]}, is_query=False))[0] == 201


async def test_every_route_refuses_as_described(prepared, http):
    for operation in operations().values():
        values = dict.fromkeys(re.findall(r"\{(\w+)\}", operation.path), 1) | {"nonsense": "1"}
        if operation.name != "sign-up":
            status, refusal = await send(http, operation, values, None)
            assert (status, refusal["code"]) == (401, "unauthorized"), operation.name
        token = prepared.tokens["open"]["team" if "team" in operation.roles else "organiser"]
        status, refusal = await described(
            http,
            method_of(operation),
            operation.path,
            values,
            is_query=takes_query(operation),
            **headers_of(token),
        )
        assert status == 400 and "nonsense" in refusal["fields"], operation.name
