"""Every route, asked by every kind of reader."""

import asyncio
import re
from contextlib import closing
from datetime import UTC, datetime

import pytest

from simplerace_league.league_names import RESERVED, TOP, path_of
from simplerace_league.people.callers import Caller
from tests.league import ops
from tests.league.harness import NOON, SENSIBLE, Season
from tests.web.departments import open_department
from tests.web.harness import cookie_of, headers_of, open_site, routes_of

READERS = ALL = ("public", "team", "other team", "assistant", "organiser", "revoked")
ORGANISER = ("organiser",)
STAFF = ("assistant", "organiser")
TEAMS = ("team", "other team")
MARKUP = "<img src=x onerror=alert(1)>"

# Who may read each text. Team 1 is `team`.
SECRETS = {
    "Ann Private": STAFF,
    "Dropped Private": STAFF,
    "ann@example.edu": STAFF,
    "Realname": ("team", *STAFF),
    "line-of-source": ("team", *STAFF),
    "line-of-log": ("team", *STAFF),
    "label-of-version": ("team", *STAFF),
    "news-for-teams": (*TEAMS, *STAFF),
    "reason-for-extension": STAFF,
    "Hidden Helper": STAFF,
    "0x5ec2e75ec2e7": STAFF,  # the closing seed
}
SPARE = {"team": "Spare"}
WHY = {"reason": "testing"}

# Who may use each route, and a body for it. Everyone else must get 401 or 403.
ROUTES = {
    "GET /": (ALL, None),
    "GET /health": (ALL, None),
    "GET /drive": (ALL, None),
    "GET /editor": (ALL, None),
    "GET /api/team/scripts/{version}": (TEAMS, None),
    "GET /manual": (ALL, None),
    "GET /manual/{name}": (ALL, None),
    "GET /starters/{language}.zip": (ALL, None),
    "GET /wheels/{name}.whl": (ALL, None),
    "GET /editor/worker.js": (ALL, None),
    "GET /editor/python/{name}.zip": (ALL, None),
    "GET /libraries/{stamp}/{name}": (ALL, None),
    "GET /static": (ALL, None),
    "GET /static/games/{name}.js": (ALL, None),
    "GET /watch/{id}": (ALL, None),
    "GET /sockets/drive": (ALL, None),
    "GET /sockets/watch/{id}": (ALL, None),
    "GET /parts/matches": (ALL, None),
    "GET /parts/sample": (ALL, None),
    "GET /parts/tv": (ALL, None),
    "GET /parts/reader": (ALL, None),
    "GET /league": (ALL, None),
    "GET /league/finals": (ALL, None),
    "GET /league/handout": (ALL, None),
    "GET /league/ladder": (ALL, None),
    "GET /league/ladder/{id}": (ALL, None),
    "GET /league/teams/{id}": (ALL, None),
    "GET /league/tv": (ALL, None),
    "GET /league/stage": (STAFF, None),
    "GET /api/standings": (ALL, None),
    "GET /api/ladder": (ALL, None),
    "GET /api/environment": (ALL, None),
    "GET /api/staff/environment": (STAFF, None),
    "GET /api/openapi.json": (ALL, None),
    "GET /team": (ALL, None),
    "POST /sign-out": (ALL, None),
    "POST /sign-in": ((), None),
    "POST /api/races": (ALL, {}),
    "GET /api/team": (TEAMS, None),
    "POST /api/entries": (TEAMS, {}),
    "GET /sign-up": (ALL, None),
    "POST /sign-up": (ALL, None),
    "POST /api/teams": (ALL, {}),
    "POST /api/team/choose": (TEAMS, {}),
    "POST /api/team/late": (TEAMS, {}),
    "GET /api/team/members": (TEAMS, None),
    "POST /api/team/invite": ((), {}),  # these teams have shared tokens, and it takes a student
    "POST /api/team/withdraw": (TEAMS, {}),
    "POST /api/team/join": (TEAMS, {}),
    "POST /api/team/leave": ((), {}),
    "POST /api/team/token": (TEAMS, {}),
    "POST /api/staff/unlink": (ORGANISER, {}),
    "POST /api/staff/role": (ORGANISER, {"name": "Nobody", "role": "assistant"}),
    "POST /api/team/alias": (TEAMS, {}),
    "GET /api/team/versions/{version}": (TEAMS, None),
    "GET /api/team/runs": (TEAMS, None),
    "GET /api/team/runs/{run}": (TEAMS, None),
    "GET /api/staff/teams/{team}/runs/{run}": (STAFF, None),
    "GET /staff/sign-ups": (STAFF, None),
    "GET /api/staff/sign-ups": (STAFF, None),
    "POST /api/staff/approve": (ORGANISER, SPARE),
    "POST /api/staff/reject": (ORGANISER, SPARE),
    "GET /api/challenges": (TEAMS, None),
    "POST /api/challenges": (TEAMS, {"team": "nobody"}),
    "GET /staff/setup": (ALL, None),
    "POST /staff/setup": ((), None),
    "GET /staff": (STAFF, None),
    "GET /api/staff/overview": (STAFF, None),
    "GET /staff/teams": (STAFF, None),
    "GET /staff/teams/{team}": (STAFF, None),
    "GET /staff/teams/{team}/versions/{version}": (STAFF, None),
    "GET /staff/marks": (STAFF, None),
    "GET /staff/results": (STAFF, None),
    "GET /staff/history": (STAFF, None),
    "GET /staff/people": (STAFF, None),
    "GET /staff/roster": (ORGANISER, None),
    "POST /api/staff/roster": (ORGANISER, {}),
    "POST /api/staff/platform-roster": (ORGANISER, {}),
    "POST /api/staff/resend": (STAFF, {}),
    "POST /api/staff/links": (ORGANISER, {}),
    "GET /staff/settings": (ORGANISER, None),
    "GET /api/staff/settings": (ORGANISER, None),
    "POST /api/staff/settings": (ORGANISER, {"revision": "", "settings": {}}),
    "GET /api/staff/teams": (STAFF, None),
    "GET /api/staff/teams/{team}": (STAFF, None),
    "GET /api/staff/teams/{team}/versions/{version}": (STAFF, None),
    "GET /api/staff/marks": (STAFF, None),
    "GET /api/staff/standings": (STAFF, None),
    "GET /api/staff/history": (STAFF, None),
    "GET /api/staff/ladder": (STAFF, None),
    "GET /api/staff/report": (STAFF, None),
    "GET /api/staff/staff": (STAFF, None),
    "GET /staff/downloads": (ORGANISER, None),
    "GET /staff/downloads/similar": (ORGANISER, None),
    "GET /api/staff/downloads/gradebook.csv": (ORGANISER, None),
    "GET /api/staff/downloads/handout.html": (ORGANISER, None),
    "GET /api/staff/downloads/marks.csv": (ORGANISER, None),
    "GET /api/staff/tasks": (ORGANISER, None),
    "GET /api/staff/tasks/{kind}/file": (ORGANISER, None),
    "POST /api/staff/tasks/backup": (ORGANISER, None),
    "POST /api/staff/tasks/course-import": (ORGANISER, None),
    "POST /api/staff/tasks/doctor": (ORGANISER, None),
    "POST /api/staff/tasks/export": (ORGANISER, None),
    "POST /api/staff/tasks/reports": (ORGANISER, None),
    "POST /api/staff/tasks/similar": (ORGANISER, None),
    "POST /api/staff/tasks/sources": (ORGANISER, None),
    "POST /api/staff/tasks/trials": (ORGANISER, None),
    "POST /api/staff/tasks/{kind}/delete": (ORGANISER, None),
    "POST /api/staff/add": (ORGANISER, None),
    "POST /api/staff/extend": (STAFF, SPARE | {"until": "2023-01-01"}),
    "POST /api/staff/token": (STAFF, SPARE),
    "POST /api/staff/announce": (STAFF, {"text": f"news-for-teams {MARKUP}"}),
    "POST /api/staff/revoke-token": (ORGANISER, SPARE),
    "POST /api/staff/alias": (ORGANISER, SPARE | {"alias": "Spare"}),
    "POST /api/staff/rename": (ORGANISER, SPARE | {"name": "Spare"}),
    "POST /api/staff/merge": (ORGANISER, SPARE | {"into": "Spare", "confirm": True}),
    "POST /api/staff/remove": (ORGANISER, SPARE),
    "POST /api/staff/choose": (ORGANISER, SPARE),
    "POST /api/staff/disqualify": (ORGANISER, SPARE | WHY | {"undo": True}),
    "POST /api/staff/rejudge": (ORGANISER, SPARE | WHY | {"confirm": True}),
    "POST /api/staff/override": (ORGANISER, WHY | {"who": "Spare", "milestone": "One"}),
    "POST /api/staff/late": (ORGANISER, SPARE | {"milestone": "One"}),
    "POST /api/staff/accept": (ORGANISER, SPARE | WHY | {"milestone": "One"}),
    "POST /api/staff/release": (ORGANISER, {"milestone": "One", "undo": True}),
    "POST /api/staff/close": (ORGANISER, {"confirm": True}),
    "POST /api/staff/reopen": (ORGANISER, WHY),
    "POST /api/staff/publish": (ORGANISER, {}),
    "POST /api/staff/stage": (ORGANISER, {}),
    "POST /api/staff/drop": (ORGANISER, {"student": "1001"}),
    "POST /api/staff/erase": (ORGANISER, {"student": "1001"}),
    "POST /api/staff/erase-earlier": (ORGANISER, {"everyone": True}),
    "POST /api/staff/add-staff": (ORGANISER, {"name": "Another", "role": "assistant"}),
    "POST /api/staff/revoke-staff": (ORGANISER, {"name": "Another"}),
}
REPLAYS = ("GET /league/replays/{run}/{trial}", "GET /parts/animations/{run}/{trial}")
ROUTES |= dict.fromkeys(REPLAYS, (ALL, None))


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    """A league that is closed and not published, and the token of each reader."""
    folder = tmp_path_factory.mktemp("access") / "league"
    ladder = {"on": True, "trials": 2, "matches": 1}
    with closing(Season(folder, sandbox="none", steps=20, ladder=ladder)) as league:
        due = datetime.fromtimestamp(NOON + 100, UTC).isoformat()
        with (folder / "league.toml").open("a") as file:
            file.write(f'[[milestones]]\nname = "One"\ndue = {due}\n')
            file.write("goals = [{score = 0, points = 1}]\n")
        league.reload_settings()
        with league.db.writing():
            league.write.set_metadata("seed", "0x5ec2e75ec2e7")
        name = f"Realname {MARKUP}"
        roster = (
            "team,alias,id,name,email\n"
            f"{name},Alias {MARKUP},1001,Ann Private {MARKUP},ann@example.edu\n"
            "Other,Other,1002,Bo,\nSpare,Spare,1003,Cy,\n"
            f"Spare,Spare,1004,Dropped Private {MARKUP},\n"
        )
        league.do(ops.import_roster, roster.encode())
        league.do(ops.drop_student, "1004")
        tokens = {"public": "", "team": league.token(name), "other team": league.token("Other")}
        for reader, role in (("assistant",) * 2, ("organiser",) * 2, ("revoked", "organiser")):
            tokens[reader] = league.do(
                ops.add_staff, f"Hidden Helper {reader} {MARKUP}", role=role
            ).token
        league.do(ops.revoke_staff, f"Hidden Helper revoked {MARKUP}")
        code = f"# line-of-source {MARKUP}\nprint('line-of-log {MARKUP}')\n{SENSIBLE}"
        league.enter(name, code)
        league.db.rows(
            "UPDATE entries SET label = ? WHERE kind = 'code'", f"label-of-version {MARKUP}"
        )
        league.enter("Other", "gp")
        league.do(ops.announce, f"news-for-teams {MARKUP}")
        helper = Caller("assistant", f"Hidden Helper {MARKUP}")
        ops.extend(league, helper, name, NOON + 50, reason=f"reason-for-extension {MARKUP}")
        league.time += 200
        asyncio.run(league.play())
        asyncio.run(league.finals())
        yield league, tokens


@pytest.mark.parametrize(("name", "neighbour"), [("ai", TOP), (TOP, "ai")])
async def test_other_leagues_and_the_administrator_are_the_public(
    sealed, tmp_path, name, neighbour
):
    league, own_tokens = sealed
    with closing(Season(tmp_path / neighbour, name="Next door", sandbox="none")) as other:
        tokens = {"team": other.token("Neighbours")}
        tokens["staff"] = other.do(ops.add_staff, "Neighbour", role="organiser").token
        async with open_department(tmp_path, {name: league, neighbour: other}) as site:
            administrator = (tmp_path / "administrator.token").read_text().strip()
            strangers = [headers_of(each) for each in (*tokens.values(), administrator)]
            cookies = [await site.cookie(neighbour, each) for each in tokens.values()]
            renamed = [each.replace(other.public_id, league.public_id) for each in cookies]
            strangers.append({"Cookie": "; ".join(cookies + renamed)})
            own = {"Cookie": await site.cookie(name, own_tokens["organiser"])}
            assert (await site.http.get(f"{path_of(name)}/staff", headers=own)).status == 200
            for route, (admitted, body) in ROUTES.items():
                method, path = re.sub(r"\{\w+\}", "1", route).split()
                for headers in strangers if path != "/static" else ():
                    answer = await site.http.request(
                        method, path_of(name) + path, json=body, headers=headers
                    )
                    text = (await answer.read()).decode(errors="replace")
                    is_refused = answer.status in (401, 403)
                    assert answer.status < 500, (route, text)
                    assert is_refused == ("public" not in admitted), (route, answer.status)
                    told = [each for each in (*SECRETS, "Next door", "Neighbour") if each in text]
                    assert not told, route


async def test_no_league_can_be_named_after_a_route(sealed, tmp_path, monkeypatch):
    routes = routes_of(monkeypatch)
    async with open_department(tmp_path, {TOP: sealed[0]}):
        assert {route.split("/")[1] for route in routes} - RESERVED == {"", TOP, "{league}"}


async def test_every_route_admits_only_its_readers_and_tells_no_secret(sealed, monkeypatch):
    league, tokens = sealed
    routes, told = routes_of(monkeypatch), set()
    async with open_site(league) as (http, _, _):
        assert routes == set(ROUTES)
        for route, (admitted, body) in ROUTES.items():
            method, path = re.sub(r"\{\w+\}", "1", route).split()
            for reader in READERS:
                answer = await http.request(
                    method,
                    path,
                    json=body,
                    headers=headers_of(tokens[reader]),
                    allow_redirects=False,
                )
                text = (await answer.read()).decode(errors="replace")
                assert answer.status < 500, (route, reader, text)
                is_refused = answer.status in (401, 403)
                # The league is closed, so an upload is refused for another reason.
                is_refused &= "the league closed" not in text
                assert is_refused == (reader not in admitted) or path == "/static", (
                    route,
                    reader,
                    answer.status,
                    text[-600:],
                )
                for secret in (each for each in SECRETS if each in text):
                    assert reader in SECRETS[secret], (route, reader, secret)
                    told.add(secret)
                if answer.content_type == "text/html":
                    assert MARKUP not in text, (route, reader)
                elif "/versions/" in route and answer.status == 200:
                    assert answer.headers["Content-Disposition"].startswith("attachment")
                    assert answer.content_type == "application/octet-stream"
    assert told == set(SECRETS)  # so each could have leaked


async def test_no_route_takes_a_form_from_another_site(sealed):
    league, tokens = sealed
    revision = league.read.revision(), len(league.read.history())
    async with open_site(league) as (http, _, _):
        cookie = await cookie_of(http, tokens["organiser"])
        for route, (_, body) in ROUTES.items():
            method, path = re.sub(r"\{\w+\}", "1", route).split()
            for origin in ("https://elsewhere.example", "null") if method == "POST" else ():
                headers = cookie | {"Origin": origin}
                answer = await http.post(path, json=body, headers=headers)
                assert answer.status == 403 and "another site" in await answer.text(), route
    assert (league.read.revision(), len(league.read.history())) == revision


async def test_only_staff_get_a_replay_of_the_close_or_of_a_milestone(sealed):
    league, tokens = sealed
    runs = {run.kind: run.id for run in league.runs()}
    async with open_site(league) as (http, _, _):
        for kind in ("closing", "pairing", "milestone", "provisional"):
            for route, reader in ((route, reader) for route in REPLAYS for reader in READERS):
                path = route.split()[1].format(run=runs[kind], trial=0)
                answer = await http.get(path, headers=headers_of(tokens[reader]))
                is_shown = kind == "provisional" or reader in STAFF
                assert answer.status == (200 if is_shown else 404), (kind, reader)
