"""Odd values in every form and JSON body. None may get a 500, or break a page afterwards.

For a longer search, set SIMPLERACE_FUZZ_SEEDS to the number of seeds.
"""

import asyncio
import json
import os
import random
from contextlib import closing
from urllib.parse import urlencode

import pytest

from simplerace_league.operations import operations
from simplerace_web.middleware import RateLimit
from simplerace_web.openapi import takes_query
from tests.league import ops
from tests.league.harness import SENSIBLE
from tests.web.harness import bearer, open_site

TEXTS = [
    *("", " ", "\0", "a\nb", "\ud800", "\u202e", "İß", "²", "٣", "😀", "%s{0}", "<b>'\"\\", "=1"),
    *("x" * 65, "x" * 3000, "9" * 5000, "-1", "Red", "Blue", "One", "1001", "gp", "Asia", "a/"),
    *("0001-01-01", "9999-12-31", "9999-12-31T23:59:59-23:59", "1969-01-01", "2024-02-30"),
    "2024-13-45T25:00:00+00:00",
]
NUMBERS = [0, 1, 2, -1, 0.5, 2**31, 2**63, 10**400, 1e308, 5e-324, float("nan"), float("inf")]
OTHERS = [None, True, False, [], {}, [None], ["\ud800"], [[]], {"": {}}, {"\ud800": 1}, [1, 1]]
GOOD = {
    "team": "Red",
    "into": "Blue",
    "who": "Red",
    "student": "1001",
    "milestone": "One",
    "name": "Red",
    "alias": "Falcon",
    "role": "assistant",
    "reason": "why",
    "text": "news",
    "until": "2024-01-01",
    "version": 1,
    "points": 1,
    "confirm": True,
    "code": "sr_code",
    "number": 1,
    **dict.fromkeys(("undo", "new_team", "everyone", "team_code", "renew"), False),
    **dict.fromkeys(("dry_run", "aliases"), False),
}
MILESTONE = {"name": "Two", "due": "2024-06-01", "trials": 2, "secret": True}
SETTINGS = {
    "name": "League",
    "timezone": "UTC",
    "entries_close": "2030-01-01",
    "max_teams": 50,
    "updates_close": "2030-01-02",
    "registration": "open",
    "registration_code": "abcdefgh",
    "trials": 4,
    "step_ms": 5,
    "finalists": 2,
    "finalists_from": "scores",
    "game": "simplerace",
    "late": {"grace_days": 1, "penalty_percent": 10, "max_days": 3},
    "ladder": {"on": True, "trials": 2, "freeze": "2029-01-01", "bots": ["gp"]},
    "rules": {"steps": 20},
    "limits": {"memory_mb": 512, "build_seconds": 10},
    "milestones": {"Two": MILESTONE | {"goals": [{"between": [0, 1], "points": 1}]}},
}
# After one of these, most other requests would be refused before their values were looked at.
FINAL = ("close", "revoke-token", "token")
ACTIONS = [
    each
    for each in operations().values()
    if each.kind != "task" and not takes_query(each)
    if each.name not in (*FINAL, "settings", "sign-up")  # the last two have cases of their own
]
PAGES = [
    *("/", "/league", "/league/handout", "/league/ladder", "/team", "/api/team", "/sign-up"),
    *("/staff", "/staff/teams", "/staff/teams/1", "/staff/marks", "/staff/results"),
    *("/staff/history", "/staff/people", "/staff/settings", "/staff/sign-ups"),
    *("/api/staff/teams/1", "/api/staff/settings", "/api/staff/downloads/marks.csv"),
]


def spoiled(value, rng):
    """A copy with one odd value somewhere in it, which is most often of the right type."""
    if isinstance(value, dict) and value and rng.random() < 0.95:
        key = rng.choice(list(value))
        if rng.random() < 0.05:
            return {rng.choice(TEXTS): value[key]}
        return value | {key: spoiled(value[key], rng)}
    if isinstance(value, list) and rng.random() < 0.8:
        return [spoiled(value[0], rng), *value[1:]]
    if rng.random() < 0.2:
        return rng.choice(TEXTS + NUMBERS + OTHERS)
    return rng.choice(TEXTS if isinstance(value, str) else NUMBERS)


def encoded(fields, rng):
    key = rng.choice(list(fields))
    return urlencode(fields | {key: rng.choice(TEXTS)}, errors="surrogatepass")


class Site:
    def __init__(self, http, season):
        self.http = http
        self.team = bearer(season, "Red")
        token = season.do(ops.add_staff, "Olga", role="organiser").token
        self.staff = {"Authorization": f"Bearer {token}"}
        self.failures = []

    async def send(self, path, body=None, **headers):
        who = self.staff if "/staff" in path else self.team
        method = "GET" if body is None else "POST"
        answer = await self.http.request(
            method, path, data=body, headers=who | headers, allow_redirects=False
        )
        text = await answer.read()
        if answer.status >= 500:
            self.failures.append(f"{path:.200} {body!a:.300}")
        return answer.status, text

    async def send_form(self, path, body, charset="utf-8"):
        kind = f"application/x-www-form-urlencoded; charset={charset}"
        return await self.send(path, body, **{"Content-Type": kind})

    async def send_settings(self, settings):
        _, text = await self.send("/api/staff/settings")
        revision = json.loads(text).get("revision")
        body = {"revision": revision, "settings": settings, "confirm": True}
        return await self.send("/api/staff/settings", json.dumps(body))

    async def send_something_odd(self, rng):
        member = {"name": "Di", "email": "di@example.edu", "student_id": "7"}
        new = f"New {rng.random()}"
        match rng.choice(["action"] * 4 + ["settings"] * 3 + ["json", "json", "form", "query"]):
            case "action":
                action = rng.choice(ACTIONS)
                body = {key: GOOD[key] for key in action.model.model_fields}
                await self.send(action.path, json.dumps(spoiled(body, rng)))
            case "settings":
                key = rng.choice([*SETTINGS, *["milestones"] * 4])
                await self.send_settings(spoiled({key: SETTINGS[key]}, rng))
            case "json":
                path, body = rng.choice(
                    [
                        ("/api/teams", {"name": new, "code": "abcdefgh", "members": [member]}),
                        ("/api/team/choose", {"version": 1}),
                        ("/api/team/alias", {"alias": "Hawk"}),
                        ("/api/challenges", {"team": "Blue"}),
                        ("/api/staff/links", {"renew": False}),
                    ]
                )
                await self.send(path, json.dumps(spoiled(body, rng)))
            case "form":
                members = {f"{key}-1": value for key, value in member.items()}
                path, fields = rng.choice(
                    [
                        ("/sign-up", {"name": new, "code": "abcdefgh", **members}),
                        ("/sign-in", {"token": "sr_x", "to": "staff"}),
                        ("/staff/setup", {"key": "x", "name": "Olga"}),
                    ]
                )
                charset = rng.choice(["utf-8"] * 4 + ["none", "utf-16", "unicode_escape", "hex"])
                await self.send_form(path, encoded(fields, rng), charset)
            case "query":
                path, fields, body = rng.choice(
                    [
                        ("/api/staff/add", {"team": "Red", "bot": "gp", "benchmark": "false"}, ""),
                        ("/api/staff/roster", {"team": "team", "skip": ""}, "team,id\nRed,1001"),
                        ("/staff/teams", {"q": "", "page": "1", "show": ""}, None),
                        ("/api/staff/marks", {"explain": "Red"}, None),
                        ("/api/staff/report", {"team": "Red"}, None),
                        ("/api/entries", {"late_for": "One", "not_late": "false"}, SENSIBLE),
                        ("/drive", {"game": "simplerace"}, None),
                    ]
                )
                await self.send(f"{path}?{encoded(fields, rng)}", body)

    async def read_every_page(self):
        for path in PAGES:
            await self.send(path)


@pytest.fixture
async def site(season, monkeypatch):
    monkeypatch.setattr(RateLimit, "require_room", lambda *_: None)
    season.configure(sandbox="none", registration="open", timezone="Asia/Tokyo")
    with (season.folder / "league.toml").open("a") as file:
        file.write('[[milestones]]\nname = "One"\ndue = 2023-12-01\n')
        file.write("goals = [{score = 0, points = 1}]\n")
    season.reload_settings()
    season.do(ops.import_roster, b"team,id,name\nRed,1001,Ann\nBlue,1002,Bo\n")
    season.enter("Red", "gp")
    async with open_site(season) as (http, _, _):
        yield Site(http, season)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SIMPLERACE_FUZZ_SEEDS", 1))))
@pytest.mark.slow
async def test_no_odd_value_gets_a_500(site, seed):
    rng = random.Random(seed)
    for _ in range(3):
        for _ in range(100):
            await site.send_something_odd(rng)
        await site.read_every_page()
    assert site.failures == []


async def test_a_body_that_is_not_a_map_is_told_so(site):
    status, text = await site.send("/api/staff/stage", "5")
    assert status == 400 and b"the body should be a map" in text


@pytest.mark.parametrize(
    "header", [b"Host: a:b", b"Host: [", b"Host: ", b"Host: \xff", b"Authorization: Bearer \xff"]
)
@pytest.mark.slow
async def test_a_broken_header_gets_no_500(season, header):
    host = b"" if header.startswith(b"Host") else b"Host: localhost\r\n"
    async with open_site(season) as (_, _, port):
        for path in (b"/", b"/league/handout", b"/team"):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            with closing(writer):
                writer.write(b"GET %b HTTP/1.1\r\n%b%b\r\n\r\n" % (path, host, header))
                assert int((await reader.readline()).split()[1]) < 500, path
