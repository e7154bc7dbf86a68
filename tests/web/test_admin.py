"""The administrator's page: signing in, leagues, the host's settings and the public list."""

import re
import shutil
import tomllib
from contextlib import asynccontextmanager, closing
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp.test_utils import make_mocked_request

from simplerace_bots import builtin
from simplerace_league.department import RETRY_SECONDS, Department
from simplerace_league.league_names import TOP
from simplerace_league.people.callers import LEAGUE
from simplerace_league.people.staff import issue_setup_key
from simplerace_league.service import running
from simplerace_league.settings.changing import HOST_KEYS
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_web.admin import pages
from simplerace_web.admin.sessions import TOKEN_FILE, Administrator
from simplerace_web.app import serving
from tests.league import ops
from tests.server.harness import open_arena
from tests.support import server_process, simplerace
from tests.web.harness import ask, headers_of, read

ACTIONS = ["create", "continue", "link", "organiser", "archive", "bring-back", "settings"]


@asynccontextmanager
async def start(folder):
    with closing(League(folder, builtin_bots=builtin.descriptions)) as league:
        async with running(league, builtin.command) as service:
            yield service


@pytest.fixture
async def site(tmp_path):
    department = Department(start, tmp_path)
    async with (
        open_arena() as arena,
        serving(arena, department, str, "127.0.0.1", 0) as port,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http,
    ):
        token = (tmp_path / "administrator.token").read_text().strip()

        async def do(action, **form):
            answer = await http.post(f"/admin/{action}", data=form, headers=headers_of(token))
            return answer.status, await answer.text()

        async def organiser_of(name):
            _, page = await do("organiser", name=name, person="Teacher")
            return re.search(r"sr_\w+", page)[0]

        yield SimpleNamespace(
            http=http, token=token, do=do, organiser_of=organiser_of, department=department
        )
        await department.close()


def keys_of(folder):
    return tomllib.loads((folder / "league.toml").read_text())


def toml_files(folder):
    return {each: each.read_bytes() for each in folder.rglob("*.toml")}


async def test_a_session_begins_and_ends_and_wrong_tokens_are_limited(site):
    answer = await site.http.post(
        "/admin/sign-in", data={"token": site.token}, allow_redirects=False
    )
    [cookie] = answer.cookies.values()
    headers = {"Cookie": f"{cookie.key}={cookie.value}"}
    assert (await site.http.get("/admin", headers=headers)).status == 200
    await site.http.post("/admin/sign-out", headers=headers)
    assert (await site.http.get("/admin", headers=headers)).status == 401
    tries = [await site.http.post("/admin/sign-in", data={"token": "no"}) for _ in range(11)]
    assert [each.status for each in tries] == [401] * 10 + [429]


async def test_neither_the_public_nor_an_organiser_administers(site):
    await site.do("create", name="ai")
    for token in ("", await site.organiser_of("ai")):
        for action in ACTIONS:
            form, headers = {"name": "ai", "confirm": "yes"}, headers_of(token)
            answer = await site.http.post(f"/admin/{action}", data=form, headers=headers)
            assert answer.status == 401


async def test_the_administrator_is_on_no_leagues_staff(site):
    answer = await site.http.post(
        "/admin/sign-in", data={"token": site.token}, allow_redirects=False
    )
    [cookie] = answer.cookies.values()
    for name, path in ((TOP, ""), ("ai", "/ai")):
        await site.do("create", name=name)
        form = {"token": await site.organiser_of(name)}
        answer = await site.http.post(f"{path}/sign-in", data=form, allow_redirects=False)
        [own] = answer.cookies.values()
        for key, value, status in [
            (own.key, own.value, 200),
            (cookie.key, cookie.value, 401),
            (own.key, cookie.value, 401),
        ]:
            for page in ("/staff", "/staff/people", "/api/staff/settings"):
                answer = await site.http.get(path + page, headers={"Cookie": f"{key}={value}"})
                assert answer.status == status, page


@pytest.mark.parametrize(("name", "path"), [("ai", "/ai"), (TOP, "")])
async def test_a_broken_league_answers_503_without_the_reason(site, tmp_path, name, path):
    for each in ("ai", TOP):
        await site.do("create", name=each)
    await site.department.remove(name)
    (tmp_path / name / "league.toml").write_text("format = 1\ntrails = 5\n")
    await site.department.scan()
    for page in ("/team", "/league", "/api/staff/settings"):
        answer = await site.http.get(path + page)
        text = await answer.text()
        assert answer.status == 503 and "cannot be opened" in text and "trails" not in text
    assert (await answer.json())["code"] == "service_unavailable"
    for page in ("/leagues", "/static/style.css", "/league" if path else "/ai/league"):
        assert (await site.http.get(page)).status == 200


async def test_a_copy_is_tried_again_after_a_change_or_a_minute(site, tmp_path):
    await site.do("create", name="ai")
    await site.department.remove("ai")
    shutil.copytree(tmp_path / "ai", tmp_path / "copy")
    tried, now = [], 0
    department = Department(lambda folder: tried.append(folder.name) or start(folder), tmp_path)
    department.now = lambda: now

    async def tries():
        await department.scan()
        return tried.count("copy")

    assert await tries() == 1
    now = RETRY_SECONDS - 1
    assert await tries() == 1 and "copy" in department.broken
    now = RETRY_SECONDS
    assert await tries() == await tries() == 2
    with (tmp_path / "copy/league.toml").open("a") as file:
        file.write("# edited\n")
    assert await tries() == 3
    await department.remove("ai", lambda: shutil.rmtree(tmp_path / "ai"))
    assert await tries() == 4 and [*department.services] == ["copy"] and not department.broken
    await department.close()


async def test_the_newest_link_makes_the_organiser_and_the_league_is_listed(site, tmp_path):
    form = {"title": "AI <b>", "game": "hockey", "timezone": "Asia/Tokyo"}
    shown = [await site.do("create", name="ai", **form), await site.do("link", name="ai")]
    statuses = []
    for _, page in shown:
        key = re.search(r"/ai/staff/setup\?key=(\w+)", page)[1]
        answer = await site.http.post("/ai/staff/setup", data={"key": key, "name": "Teacher"})
        statuses.append(answer.status)
    assert statuses == [403, 201]
    assert (await site.do("link", name="ai"))[0] == 400
    assert [keys_of(tmp_path / "ai")[key] for key in ("name", "game", "timezone")] == [
        *form.values()
    ]
    for path in ("/", "/leagues", "/admin"):
        assert '<a href="/ai/">AI &lt;b&gt;</a>' in await read(site.http, path, site.token)


@pytest.mark.parametrize(
    ("form", "status"),
    [
        ({"name": "ai"}, 409),
        ({"name": "admin"}, 400),
        ({"name": "A I"}, 400),
        ({"name": "new", "game": "chess"}, 400),
        ({"name": "new", "timezone": "Mars"}, 400),
        ({"name": "new", "title": "\x07"}, 400),
    ],
)
async def test_a_refused_league_leaves_nothing(site, tmp_path, form, status):
    await site.do("create", name="ai")
    before = set(tmp_path.iterdir())
    assert (await site.do("create", **form))[0] == status
    assert set(tmp_path.iterdir()) == before


async def test_archiving_asks_first_and_can_be_taken_back(site, tmp_path):
    await site.do("create", name="ai")
    headers = headers_of(await site.organiser_of("ai"))
    for action, form, status in [
        ("archive", {}, 200),
        ("archive", {"confirm": "yes"}, 404),
        ("create", {}, 404),
        ("bring-back", {}, 200),
    ]:
        await site.do(action, name="ai", **form)
        assert (await site.http.get("/ai/api/staff/settings", headers=headers)).status == status
        assert (tmp_path / ".archive/ai/league.sqlite").exists() == (status == 404)
    assert (await site.do("bring-back", name="ai"))[0] == 404
    assert (await site.do("archive", name="other", confirm="yes"))[0] == 404


@pytest.mark.parametrize("is_archived", [False, True])
async def test_a_league_continues_an_earlier_one(site, tmp_path, is_archived):
    await site.do("settings", workers="2")
    await site.do("create", name="old", game="hockey")
    file = tmp_path / "old/league.toml"
    file.write_text('updates_close = "2090-03-01"\n' + file.read_text())
    if is_archived:
        await site.do("archive", name="old", confirm="yes")
    await site.do("settings")
    form = {"earlier": "old", "name": "new", "title": "Next", "weeks": "2", "person": "Teacher"}
    for wrong in ({"weeks": "two"}, {"weeks": "-1"}, {"person": ""}, {"earlier": "other"}):
        assert (await site.do("continue", **form | wrong))[0] in (400, 404)
        assert not (tmp_path / "new").exists()
    token = re.search(r"sr_\w+", (await site.do("continue", **form))[1])[0]
    assert (await site.http.get("/new/api/staff/settings", headers=headers_of(token))).status == 200
    keys = keys_of(tmp_path / "new")
    assert (keys["name"], keys["game"], keys["updates_close"]) == ("Next", "hockey", "2090-03-15")
    assert "workers" not in keys  # which the server set only for a while


async def test_the_page_says_what_is_broken_or_missing(site, tmp_path, monkeypatch):
    await site.do("create", name="ai")
    await site.department.remove("ai")
    (tmp_path / "ai/league.toml").write_text("format = 1\ntrails = 5\n")
    await site.department.scan()
    monkeypatch.setattr(pages, "has_extra", lambda _: False)
    page = await read(site.http, "/admin", site.token)
    assert re.search("Broken: .*trails", page)
    assert "joserfc" in page


async def test_the_hosts_settings_reach_every_league_and_bind_its_organiser(site, tmp_path):
    await site.do("create", name="old")
    comments = re.findall("##.*", (tmp_path / "old/league.toml").read_text())
    (tmp_path / "server.toml").write_text("# ours\n")
    form = {"workers": "3", "toolchains": f"{tmp_path}\r\n", "limits.memory_mb": "256"}
    assert (await site.do("settings", **form))[0] == 200
    await site.do("create", name="new")
    for name in ("old", "new"):
        keys = keys_of(tmp_path / name)
        assert (keys["workers"], keys["limits"]) == (3, {"memory_mb": 256})
        assert site.department.services[name].league.settings.toolchains == [str(tmp_path)]
    assert re.findall("##.*", (tmp_path / "old/league.toml").read_text()) == comments
    assert "# ours" in (tmp_path / "server.toml").read_text()
    token = await site.organiser_of("old")
    assert "memory_mb from the default to 256" in await read(site.http, "/old/staff/history", token)
    assert re.search('memory_mb"[^>]*readonly', await read(site.http, "/old/staff/settings", token))

    async def change(**limits):
        path = "/old/api/staff/settings"
        now = await (await site.http.get(path, headers=headers_of(token))).json()
        body = {"revision": now["revision"], "settings": {"limits": limits}}
        return (await ask(site.http, path, token, **body))[1].get("code")

    assert await change(memory_mb=512) == await change(memory_mb=None) == "set_by_server"
    assert await change(disk_mb=5) is None
    await site.do("archive", name="new", confirm="yes")
    await site.do("settings")
    await site.do("bring-back", name="new")
    for name in ("old", "new"):
        settings = site.department.services[name].league.settings
        assert (settings.workers, settings.limits.memory_mb) == (0, 1024)
    assert keys_of(tmp_path / "old")["limits"] == {"disk_mb": 5}
    assert await change(memory_mb=512) is None


@pytest.mark.parametrize(
    "wrong", ["workers", "sandbox", "python", "toolchains", "cluster", "limits.disk_mb"]
)
async def test_a_wrong_setting_changes_nothing(site, tmp_path, wrong):
    await site.do("create", name="ai")
    before = toml_files(tmp_path)
    status, page = await site.do("settings", **{"limits.processes": "9", wrong: "many"})
    assert status == 400
    assert 'name="limits.processes" value="9"' in page
    assert toml_files(tmp_path) == before


async def test_server_toml_can_be_edited_and_a_league_catches_up(site, tmp_path):
    await site.do("create", name="ai")
    file, department = tmp_path / "ai/league.toml", site.department
    good = file.read_text()
    file.write_text("format = ")
    (tmp_path / "server.toml").write_text("workers = 2\n")
    await department.scan()
    assert "It lacks the server" in await read(site.http, "/admin", site.token)
    file.write_text(good)
    (tmp_path / "server.toml").write_text("trials = 2\n")
    await department.scan()
    assert "trials" in department.host_problem
    assert keys_of(file.parent)["workers"] == 2
    with pytest.raises(UserError):
        Department(start, tmp_path)


async def test_a_league_that_is_served_alone_keeps_the_values_as_its_own(site, tmp_path):
    await site.do("settings", workers="2")
    await site.do("create", name="ai")
    await site.department.remove("ai")
    league = (await (alone := Department(start)).add(TOP, tmp_path / "ai")).league
    assert (league.settings.workers, league.metadata()[HOST_KEYS]) == (2, [])
    await alone.close()


async def test_a_server_process_serves_its_folder_and_creates_leagues(tmp_path):
    simplerace("league", "init", tmp_path / "league", "--name", "Earlier")
    with server_process("--leagues", tmp_path, "--web-port", "0") as server:
        headers = headers_of((tmp_path / "administrator.token").read_text().strip())
        async with aiohttp.ClientSession(server.url) as http:
            form = {"name": "ai", "title": "Later"}
            assert (await http.post("/admin/create", data=form, headers=headers)).status == 201
            assert "Earlier" in await read(http, "/league")
            assert "Later" in await read(http, "/ai/league")
            listed = await read(http, "/leagues")
    assert '"/">Earlier' in listed
    assert '"/ai/">Later' in listed


async def test_a_restart_serves_the_same_one_of_two_copies(site, tmp_path):
    await site.do("create", name="robots")
    await site.department.scan()
    await site.department.close()
    shutil.copytree(tmp_path / "robots", tmp_path / "backup")
    for _ in range(2):
        department = Department(start, tmp_path)
        await department.scan()
        served = [*department.services]
        await department.close()
        assert (served, [*department.broken]) == (["robots"], ["backup"])


async def test_a_link_that_was_sent_outlasts_the_one_that_a_restart_prints(site):
    _, page = await site.do("create", name="ai")
    sent = re.search(r"setup\?key=(\w+)", page)[1]
    printed = await site.department.services["ai"].change(issue_setup_key, LEAGUE)
    assert not ops.caller_with_token(site.department.services["ai"].league, sent).is_staff
    for key, status in ((sent, 201), (printed, 403)):
        answer = await site.http.post("/ai/staff/setup", data={"key": key, "name": "Teacher"})
        assert answer.status == status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_token_file_may_be_saved_or_emptied_on_windows(tmp_path, encoding):
    file = tmp_path / TOKEN_FILE
    file.write_text("sr_own\n", encoding)
    request = make_mocked_request("GET", "/admin", headers_of("sr_own"))
    assert await Administrator(tmp_path).is_asking(request)
    file.write_text("\n", encoding)
    Administrator(tmp_path)
    assert file.read_bytes().startswith(b"sr_")
