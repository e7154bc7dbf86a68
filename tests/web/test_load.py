"""Uploads at a deadline, and pages while the database is held. The league's time is set by hand."""

import asyncio
import json
import sqlite3
import threading
from contextlib import closing

from simplerace_league import service
from simplerace_league.store import locks
from simplerace_league.store.database import Database
from simplerace_web import league_pages
from tests.league import ops
from tests.league.harness import NOON, SENSIBLE, at, standings
from tests.server.harness import eventually
from tests.support import refused
from tests.web.harness import bearer, everything, open_site


async def test_uploads_that_were_on_time_are_taken_and_the_close_waits_for_them(
    season, monkeypatch
):
    season.configure(sandbox="none", updates_close=at(10))
    teams = [bearer(season, f"team {number}") for number in range(20)]
    go_on, unpack, arrived = threading.Event(), service._unpack, []
    monkeypatch.setattr(service, "_unpack", lambda *args: go_on.wait(60) and unpack(*args))
    share = locks.Lock.share
    monkeypatch.setattr(locks.Lock, "share", lambda lock: arrived.append(share(lock)))
    async with open_site(season) as (http, _, _):
        uploads = asyncio.gather(
            *(http.post("/api/entries", data=SENSIBLE, headers=team) for team in teams)
        )
        try:
            async with asyncio.timeout(30):
                while len(arrived) < len(teams):
                    await asyncio.sleep(0.01)
            await asyncio.sleep(0.05)
            season.time = NOON + 3600
            assert not season.due() and season.do(ops.due).awaits_uploads
            assert standings(season).phase == "open"
            with refused("busy"):
                season.do(ops.publish)
        finally:
            go_on.set()
        assert [response.status for response in await uploads] == [201] * 20
        assert (await http.post("/api/entries", data=SENSIBLE, headers=teams[0])).status == 403
    assert {entry.received for entry in season.entries()} == {NOON}
    assert [run.kind for run in season.due()] == ["provisional"] * 20 + ["closing"] * 20
    assert season.status().closed == NOON + 10


async def test_an_upload_whose_last_byte_is_late_is_refused(season):
    season.configure(sandbox="none", updates_close=at(10))

    async def slowly():
        yield SENSIBLE.encode()
        await eventually(lambda: locks.is_taken(season.folder, "uploads"))
        season.time = NOON + 11
        yield b"\n"

    async with open_site(season) as (http, _, _):
        response = await http.post("/api/entries", data=slowly(), headers=bearer(season, "a"))
        assert (response.status, (await response.json())["code"]) == (403, "too_late")
    assert not season.entries() and not locks.is_taken(season.folder, "uploads")


async def test_pages_answer_and_an_upload_waits_while_another_process_holds_the_database(season):
    season.enter("a", "gp")
    team = bearer(season, "a")
    async with open_site(season) as (http, _, _):
        with closing(sqlite3.connect(season.db.path, isolation_level=None)) as other:
            other.execute("BEGIN EXCLUSIVE")
            upload = asyncio.ensure_future(http.post("/api/entries", data=SENSIBLE, headers=team))
            await eventually(lambda: locks.is_taken(season.folder, "uploads"))
            assert json.loads((await everything(http, season, team))["/api/team"])["queue"] == 1
            assert not upload.done()
        assert (await upload).status == 201


async def test_no_route_uses_the_database_on_the_event_loop(season, monkeypatch):
    season.enter("a", "gp")
    await season.play()
    team, threads, rows = bearer(season, "a"), set(), Database.rows
    paths = ["/league", "/league/finals", "/league/stage", "/league/teams/1", "/league/replays/1/0"]
    async with open_site(season) as (http, _, _):
        monkeypatch.setattr(
            Database, "rows", lambda *args: threads.add(threading.current_thread()) or rows(*args)
        )
        for path in (*paths, "/api/standings", "/team", "/api/team"):
            assert (await http.get(path, headers=team)).status in (200, 401)
        assert (await http.post("/api/entries", data=SENSIBLE, headers=team)).status == 201
    assert threads and threading.current_thread() not in threads


async def test_a_bug_of_ours_is_a_500_with_a_traceback_in_the_log(season, monkeypatch, caplog):
    monkeypatch.setattr(league_pages, "table", lambda *_: int("our secret mistake"))
    async with open_site(season) as (http, _, _):
        response = await http.get("/league")
        assert response.status == 500 and "our secret mistake" not in await response.text()
    assert "Traceback" in caplog.text and "our secret mistake" in caplog.text
