"""The organiser's downloads, and handing in from a staff page."""

import io
import multiprocessing
import time
import zipfile
from contextlib import closing

import pytest

from simplerace_league.store.folder import DOWNLOADS, League
from simplerace_web.staff import tasks as task_runner
from tests.league import ops
from tests.league.harness import SENSIBLE
from tests.web.harness import open_site, staff, tasks_when

ROSTER = b"team,id,name\nRed,1001,Ann Private\nBlue,1002,Bo\n"
MILESTONE = '[[milestones]]\nname = "One"\ndue = 2020-01-01\ngoals = [{score = 0, points = 1}]\n'


@pytest.fixture
async def http(season, monkeypatch):
    monkeypatch.setattr(task_runner, "POLL_SECONDS", 0.02)
    season.do(ops.import_roster, ROSTER)
    async with open_site(season) as (session, _, _):
        session.headers.update(staff(season, "Teacher"))
        yield session


async def made(http, kind, data=None):
    assert (await http.post(f"/api/staff/tasks/{kind}", data=data)).status == 202
    return (await tasks_when(http, lambda tasks: tasks[kind]["state"] != "running"))[kind]


async def fetched(http, path):
    answer = await http.get(f"/api/staff/{path}")
    assert answer.headers["Content-Disposition"].startswith("attachment")
    assert answer.content_type == "application/octet-stream"
    return await answer.read()


async def zip_of(http, kind):
    assert (await made(http, kind))["error"] is None
    return zipfile.ZipFile(io.BytesIO(await fetched(http, f"tasks/{kind}/file")))


async def forever(service, kind, caller, folder, values):
    (folder / "draft").write_bytes(bytes(5000))
    time.sleep(600)


@pytest.mark.slow
async def test_the_zips_hold_the_league_and_the_history_says_who_took_them(season, http, tmp_path):
    season.configure(sandbox="none", steps=10)
    for team in ("Red", "Blue"):
        season.enter(team, SENSIBLE)
    assert "finals are not finished" in (await made(http, "export"))["error"]
    await season.finals()
    assert {"index.html", "results.json"} <= {*(await zip_of(http, "export")).namelist()}
    assert b"Score: " in (await zip_of(http, "reports")).read("Red/report.txt")
    assert (await zip_of(http, "sources")).read("Blue/bot.py") == SENSIBLE.encode()
    (await zip_of(http, "backup")).extractall(tmp_path / "copy")
    with closing(League(tmp_path / "copy")) as copy:
        assert ops.standings(copy, ops.ORGANISER) == season.do(ops.standings)
    assert [(each.who, each.what) for each in season.do(ops.history_of)[-2:]] == [
        ("Teacher", "downloaded the sources"),
        ("Teacher", "downloaded a backup"),
    ]
    assert "Identical entries: Red, Blue" in await (await http.get("/staff/downloads")).text()
    assert (season.folder / DOWNLOADS).stat().st_mode & 0o77 == 0

    assert "stay as they are" not in season.do(ops.erase, "1001", confirm=True).message
    assert not (season.folder / DOWNLOADS).exists()
    await tasks_when(http, lambda tasks: not tasks)
    assert (await http.get("/api/staff/tasks/backup/file")).status == 404


async def test_marks_go_into_an_uploaded_gradebook_which_is_kept_for_an_hour(season, http):
    with (season.folder / "league.toml").open("a") as file:
        file.write(MILESTONE)
    season.reload_settings()
    await season.play()
    assert b"1001,Ann Private,,Red,0" in await fetched(http, "downloads/marks.csv")
    assert b"Ann Private,,Red" in await fetched(http, "downloads/gradebook.csv")
    assert b"handout-page" in await fetched(http, "downloads/handout.html")
    export = b"Student,ID,SIS User ID,SIS Login ID,Section\nAnn Private,7,1001,ann,A\n"
    task = await made(http, "course-import", export)
    assert "Canvas" in task["notes"][0] and "Bo" in " ".join(task["warnings"])
    assert b"One" in await fetched(http, "tasks/course-import/file")
    season.time += task_runner.KEPT_SECONDS
    await tasks_when(http, lambda _: not any((season.folder / DOWNLOADS).iterdir()))


@pytest.mark.parametrize("ending", ["stop", "erase", "disk", "shutdown"])
@pytest.mark.slow
async def test_one_task_runs_at_a_time_and_can_be_ended(season, monkeypatch, ending):
    monkeypatch.setattr(task_runner, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(task_runner, "_make", forever)
    (left := season.folder / DOWNLOADS / "export").mkdir(parents=True)
    before = {*multiprocessing.active_children()}
    async with open_site(season) as (http, _, _):
        assert not left.exists()
        http.headers.update(staff(season, "Teacher"))
        await http.post("/api/staff/tasks/backup")
        await tasks_when(http, lambda tasks: tasks["backup"]["bytes"] >= 5000)
        (process,) = {*multiprocessing.active_children()} - before
        assert (await http.post("/api/staff/tasks/sources")).status == 409
        assert (await http.get("/api/staff/tasks/backup/file")).status == 404
        assert "Teacher started this" in await (await http.get("/staff/downloads")).text()
        if ending == "stop":
            await http.post("/api/staff/tasks/backup/delete")
        elif ending == "erase":
            season.do(ops.erase, everyone=True, confirm=True)
        elif ending == "disk":
            monkeypatch.setattr(task_runner, "MAX_BYTES", 4000)
            tasks = await tasks_when(http, lambda tasks: tasks["backup"]["state"] == "failed")
            assert "GB together" in tasks["backup"]["error"]
        if ending != "shutdown":
            await tasks_when(http, lambda _: not process.is_alive())
            assert not [*season.folder.rglob("draft")]
    assert not process.is_alive() and not (season.folder / DOWNLOADS).exists()


async def test_an_organiser_hands_in_a_file_or_a_built_in_bot(season, http):
    async def add(search, data=None):
        answer = await http.post(f"/api/staff/add?{search}", data=data)
        return answer.status, await answer.json()

    assert (await add("team=red", SENSIBLE))[0] == 201
    assert (await add("team=Staff&benchmark=true&bot=gp"))[0] == 201
    for search, data, code, cause in (
        ("team=Red", None, "bad_request", "either a file"),
        ("team=Red&bot=gp", SENSIBLE, "bad_request", "either a file"),
        ("team=Red&bot=nobody", None, "no_such_bot", "no built-in bot"),
        ("team=Rde", SENSIBLE, "no_such_team", "not on the class list"),
    ):
        status, refusal = await add(search, data)
        assert (status, refusal["code"]) == (400, code) and cause in refusal["error"], search
    status, refusal = await add("team=Red&benchmark=true", SENSIBLE)
    assert (status, refusal["code"]) == (409, "name_taken")
    teams = {
        each.name: (each.versions, each.is_benchmark) for each in season.do(ops.list_teams).teams
    }
    assert teams == {"Red": (1, False), "Blue": (0, False), "Staff": (1, True)}
    assert season.do(ops.history_of)[-1].who == "Teacher"


async def test_an_earlier_team_has_no_page_and_the_downloads_offer_to_erase_it(season, http):
    assert "erase-earlier" not in await (await http.get("/staff/downloads")).text()
    with season.db.writing():
        earlier = season.write.add_earlier_team("Old (Robots, 2022)")
    assert "erase-earlier" in await (await http.get("/staff/downloads")).text()
    assert not (await http.get(f"/staff/teams/{earlier}")).ok
