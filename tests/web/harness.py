"""A site on real sockets, and ways to ask it."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

import aiohttp
from aiohttp import web

from simplerace_bots import builtin
from simplerace_bots.weights import checked_weights
from simplerace_league.department import Department
from simplerace_league.league_names import TOP
from simplerace_league.service import running
from simplerace_web.app import serving
from tests.league import ops
from tests.league.harness import milestone
from tests.server.harness import open_arena

CHECK_WEIGHTS = partial(checked_weights, "simplerace")
COAST = {"motor": 0, "steer": 0}
ROSTER = (
    "team,id,name,email\nAces,1001,Ann Lee,ann@example.edu\nAces,1002,Bo Park,\n"
    "Aces,1003,Cy Moss,\nBolts,1004,Di Ray,\n"
)
ONE = milestone("One", 1, "{score = 5, points = 5}")


@asynccontextmanager
async def department_of(league):
    department = Department(lambda _: running(league, builtin.command, None, CHECK_WEIGHTS))
    try:
        if league:
            await department.add(TOP, league.folder)
        yield department
    finally:
        await department.close()


@asynccontextmanager
async def open_site(league=None, limits=None):
    async with (
        open_arena(limits=limits) as arena,
        department_of(league) as department,
        serving(arena, department, str, "127.0.0.1", 0) as port,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http,
    ):
        yield http, arena, port


def routes_of(monkeypatch):
    """Return a set, which will hold the routes of the next site that is opened."""
    found, runner = set(), web.AppRunner

    def note_routes(app, **keys):
        routes = (each for each in app.router.routes() if each.method != "HEAD")
        found.update(f"{each.method} {each.resource.canonical}" for each in routes)
        return runner(app, **keys)

    monkeypatch.setattr(web, "AppRunner", note_routes)
    return found


def headers_of(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def bearer(season, team):
    return {"Authorization": f"Bearer {season.token(team)}"}


def staff(season, name, role="organiser"):
    return {"Authorization": f"Bearer {season.do(ops.add_staff, name, role=role).token}"}


async def cookie_of(http, token):
    """Sign in, and return the header that a browser would then send."""
    answer = await http.post("/sign-in", data={"token": token}, allow_redirects=False)
    [cookie] = answer.cookies.values()
    return {"Cookie": f"{cookie.key}={cookie.value}"}


def configure(season, **keys):
    season.configure(sandbox="none", steps=20, **keys)


async def ask(http, path, token="", **body):
    answer = await http.post(path, json=body, headers=headers_of(token))
    return answer.status, await answer.json()


async def read(http, path, token=""):
    return await (await http.get(path, headers=headers_of(token))).text()


async def tasks_when(http, holds):
    async with asyncio.timeout(60):
        while not holds(tasks := (await (await http.get("/api/staff/tasks")).json())["tasks"]):
            await asyncio.sleep(0.05)
    return tasks


async def everything(http, season, headers=None):
    """Every page and route that there could be, as one text."""
    season.time += 10
    paths = [
        "/",
        "/league",
        "/league/finals",
        "/league/stage",
        "/api/standings",
        "/team",
        "/api/team",
    ]
    paths += [f"/league/teams/{team.id}" for team in season.teams()]
    paths += [
        f"{kind}/{run.id}/0"
        for run in season.runs()
        for kind in ("/league/replays", "/parts/animations")
    ]
    texts = {}
    for path in paths:
        response = await http.get(path, headers=headers)
        assert response.status < 500
        texts[path] = await response.text()
    return texts
