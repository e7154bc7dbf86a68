"""Nothing crosses between the leagues of one server, and none disturbs another."""

import asyncio
import json
import re
import shutil
import subprocess
from contextlib import ExitStack, asynccontextmanager, closing

import pytest
from playwright.sync_api import expect

from simplerace_bots import builtin
from simplerace_cli.league.folders import opened
from simplerace_league.department import Department, claim
from simplerace_league.league_names import TOP, path_of
from simplerace_league.sandbox import bubblewrap
from simplerace_league.service import running
from simplerace_league.settings import Limits
from simplerace_league.wheels import zipped
from simplerace_server.net.server import ServerLimits
from simplerace_web.addresses import Proxy
from tests.league import ops
from tests.league.harness import SENSIBLE, Season, make_folder, needs_sandbox
from tests.support import refused, server_process, simplerace
from tests.web.browsing import wait_for_a_step_after
from tests.web.departments import open_department
from tests.web.harness import headers_of, read


@pytest.fixture
def leagues(tmp_path):
    keys = {"sandbox": "none", "entry": "connected", "step_ms": 1000}
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(closing(Season(tmp_path / name, name=f"Of {name}", **keys)))
            for name in (TOP, "ai", "ml")
        }


@asynccontextmanager
async def bot(site, token, name="bot", **play):
    """Yields a function that waits for a message of one of some types."""
    reader, writer = await asyncio.open_connection("127.0.0.1", site.bot_port)
    hello = {"type": "hello", "protocol": 1, "name": name, "token": token, "play": play}
    writer.write(f"{json.dumps(hello)}\n".encode())

    async def next_of(*types):
        async with asyncio.timeout(30):
            while (message := json.loads(await reader.readline()))["type"] not in types:
                assert message["type"] != "error", message
        return message

    with closing(writer):
        yield next_of


@pytest.mark.parametrize("owner", [TOP, "ai", None])
async def test_practice_with_a_token_is_shown_only_by_its_league(tmp_path, leagues, owner):
    token = owner and leagues[owner].token("Aces")
    async with (
        open_department(tmp_path, leagues) as site,
        bot(site, token, "Telltale", clock="realtime") as next_of,
    ):
        await next_of("start")
        home = await read(site.http, f"{path_of(owner or TOP)}/")
        [watch] = set(re.findall(r"/watch/[\w-]+", home))
        for name in leagues:
            path, is_shown = path_of(name), owner in (name, None)
            assert ("Telltale" in await read(site.http, f"{path}/parts/matches")) == is_shown
            assert (await site.http.get(path + watch)).ok == is_shown
            async with site.http.ws_connect(f"{path}/sockets{watch}") as socket:
                assert ("Telltale" in str((await socket.receive()).data)) == is_shown


@pytest.mark.parametrize(
    ("first", "second", "meet"),
    [
        ("ai", "ai", True),
        ("ai", "ml", False),
        ("ai", TOP, False),
        ("ai", None, False),
        (TOP, None, True),
    ],
)
async def test_each_league_has_its_own_rooms(tmp_path, leagues, first, second, meet):
    tokens = leagues[first].token("Aces"), second and leagues[second].token("Bolts")
    async with open_department(tmp_path, leagues) as site, bot(site, tokens[0], room="r") as one:
        await one("waiting")
        async with bot(site, tokens[1], room="r") as two:
            assert (await two("waiting", "start"))["type"] == ("start" if meet else "waiting")


async def test_a_driver_meets_the_bots_of_their_league(tmp_path, leagues):
    token = leagues["ai"].token("Aces")
    async with open_department(tmp_path, leagues) as site:
        cookie = {"Cookie": await site.cookie("ai", token)}
        async with (
            site.http.ws_connect("/ai/sockets/drive?room=r&name=Telltale", headers=cookie),
            bot(site, token, room="r") as next_of,
        ):
            await next_of("start")
            assert "Telltale" in await read(site.http, "/ai/")
            assert "Telltale" not in await read(site.http, "/")


async def test_a_required_token_is_required_where_no_league_is_at_the_top(tmp_path, leagues):
    del leagues[TOP]
    headers = headers_of(leagues["ai"].token("Aces"))
    async with open_department(tmp_path, leagues, limits=ServerLimits(require_token=True)) as site:
        for path, status in {"": 401, "/ml": 401, "/ai": 201}.items():
            race = await site.http.post(f"{path}/api/races", json={"bots": ["gp"]}, headers=headers)
            assert race.status == status
        async with bot(site, None) as next_of:
            assert (await next_of("error"))["code"] == "unauthorized"


async def test_closing_a_league_ends_its_bots_and_requests_and_no_others(tmp_path, leagues, caplog):
    ai, token = leagues["ai"], leagues["ai"].token("Aces")
    async with (
        open_department(tmp_path, leagues) as site,
        bot(site, token, mode="qualify") as qualifying,
        bot(site, ai.token("Bolts"), mode="standby") as standing_by,
        bot(site, leagues["ml"].token("Aces"), room="r") as neighbour,
        site.http.ws_connect("/ai/sockets/drive?room=r", headers=headers_of(token)) as driver,
    ):
        await qualifying("start")
        await standing_by("waiting")
        await neighbour("waiting")
        await driver.receive()
        has_closed = asyncio.Event()

        async def slow_form():
            yield b"token="
            await has_closed.wait()
            yield token.encode()

        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        request = asyncio.ensure_future(
            site.http.post("/ai/sign-in", data=slow_form(), headers=kind)
        )
        for _ in range(3):
            assert (await site.http.get("/ai/api/team", headers=headers_of(token))).ok
        await site.department.remove("ai")
        has_closed.set()
        assert (await request).status == 503
        for next_of in (qualifying, standing_by):
            assert (await next_of("error"))["code"] == "shutdown"
        assert [each.json() async for each in driver][-1]["code"] == "shutdown"
        assert (await site.http.get("/ai/")).status == 404
        async with bot(site, leagues["ml"].token("Bolts"), room="r"):
            await neighbour("start")
    assert [len(each.runs()) for each in leagues.values()] == [0, 1, 0]
    assert not [each for each in caplog.records if each.exc_info]


async def test_an_upload_to_a_league_that_closes_is_refused_whole(tmp_path, leagues, caplog):
    (ai := leagues["ai"]).configure(sandbox="none")
    headers = headers_of(ai.token("Aces"))
    async with open_department(tmp_path, leagues) as site:

        async def body():
            yield (archive := zipped({"bot.py": SENSIBLE.encode()}))[:10]
            for _ in range(3):  # by now the upload has been admitted
                assert (await site.http.get("/ai/api/team", headers=headers)).ok
            await site.department.remove("ai")
            yield archive[10:]

        answer = await site.http.post("/ai/api/entries", data=body(), headers=headers)
        assert answer.status == 503, await answer.text()
    assert not ai.db.rows("SELECT id FROM entries") and not [*(ai.folder / "entries").iterdir()]
    assert not [each for each in caplog.records if each.exc_info]


async def test_a_bot_spars_only_in_the_league_of_its_token(tmp_path, leagues):
    for each in leagues.values():
        each.configure(sandbox="none", sparring=True)
    leagues["ai"].enter("Partner", "gp")
    async with open_department(tmp_path, leagues) as site:
        for name, wanted in {"ai": "start", "ml": "error", TOP: "error"}.items():
            async with bot(site, leagues[name].token("Aces"), opponent="Partner") as next_of:
                assert (await next_of("start", "error"))["type"] == wanted


@pytest.mark.parametrize("kept", ["/race", ""])
async def test_a_league_is_found_under_a_sub_path_whether_the_proxy_keeps_it_or_not(
    tmp_path, leagues, kept
):
    proxy = Proxy.parse("https://example.edu/race/", [])
    async with open_department(tmp_path, leagues, proxy) as site:
        for name in leagues:
            for page in ("/", "/league", "/team", "/drive", "/league/handout", "/editor"):
                text = await read(site.http, kept + path_of(name) + page)
                assert set(re.findall(r"Of (league|ai|ml)\b", text)) == {name}
                for link in re.findall(r'\s(?:href|src|action)="(/[^"]*)', text):
                    assert link.startswith(f"/race{path_of(name)}/"), (page, link)
        with refused("bad_name"):
            await site.department.add("race", tmp_path / "race")


async def test_leagues_come_and_go_while_the_server_runs(tmp_path):
    @asynccontextmanager
    async def start(folder):
        with opened(folder) as league:
            async with running(league, builtin.command) as service:
                yield service

    async def served():
        await department.scan()
        return {name: each.league.settings.name for name, each in department.services.items()}

    department = Department(start, tmp_path)
    for name in ("a", "b", "staff"):
        make_folder(tmp_path / name, name=name.upper())
    (make_folder(tmp_path / "c") / "league.toml").write_text("nonsense")
    (tmp_path / "link").symlink_to(make_folder(tmp_path / "put.aside"))
    assert await served() == {"a": "A", "b": "B"}
    shutil.copytree(tmp_path / "b", tmp_path / "copy")
    assert await served() == {"a": "A", "b": "B"}
    assert set(department.broken) == {"c", "copy", "link", "staff"}
    shutil.rmtree(tmp_path / "copy")
    (tmp_path / "a").rename(tmp_path / "d")
    (tmp_path / "b").rename(tmp_path / "a")
    (tmp_path / "c/league.toml").write_text('name = "C"')
    assert await served() == {"a": "B", "c": "C", "d": "A"}
    shutil.rmtree(tmp_path / "d")
    assert await served() == {"a": "B", "c": "C"}
    await department.close()


def test_a_wrong_folder_and_a_second_server_are_refused(tmp_path):
    for wrong in (make_folder(tmp_path / "ai"), tmp_path / "ai/league.toml"):
        with refused("not_a_folder_of_leagues"):
            claim(wrong)
    with closing(claim(tmp_path)), refused("league_in_use"):
        claim(tmp_path)


def test_the_sandbox_hides_the_whole_folder_of_leagues(tmp_path, monkeypatch):
    needs_sandbox()
    folder = tmp_path / "seen/leagues"
    claim(folder).close()
    for name in ("ai", "ml", "go/bin", "cache/builds", "../beside"):
        (folder / name).mkdir(parents=True)
    monkeypatch.setenv("SIMPLERACE_CACHE", str(folder / "cache"))
    monkeypatch.setattr(bubblewrap, "SYSTEM", [*bubblewrap.SYSTEM, str(folder.parent)])
    host = bubblewrap.Host(True, None, Limits(), folder / "ai")
    files = bubblewrap._read_only_files(bubblewrap.describe(None), host, any_bot=False)
    command = ["bwrap", *files, "find", folder.parent, "-mindepth", "1", "-printf", "%P "]
    seen = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert sorted(seen.split()) == ["beside", "leagues"]
    with refused("bad_toolchain"):
        bubblewrap.toolchain_folders([str(folder / "go")], folder / "ai")


@pytest.fixture(scope="module")
def server_of_two(tmp_path_factory, engine):
    folder, tokens = tmp_path_factory.mktemp("leagues"), {}
    for name in (TOP, "ai"):
        with closing(Season(folder / name, sandbox="none", steps=50)) as league:
            tokens[name] = league.token("Aces")
            tokens["staff"] = league.do(ops.add_staff, "Teacher", role="organiser").token
    with server_process("--leagues", folder, "--web-port", 0) as server:
        server.tokens = tokens
        yield server
    assert server.returncode == 0


@pytest.mark.slow
def test_the_commands_keep_a_login_for_each_league(server_of_two, tmp_path):
    url, tokens = server_of_two.url, server_of_two.tokens
    (tmp_path / "bot.py").write_text(SENSIBLE)
    simplerace("submit", tmp_path, "--url", f"{url}/ai/team", "--token", tokens["ai"])
    for token in ([], ["--token", tokens["ai"]]):
        assert simplerace("submit", tmp_path, "--url", url, *token, check=False).returncode
    simplerace("download", "--url", f"{url}/ai/")  # with the token that was saved
    assert "language" in simplerace("check", tmp_path, "--league", f"{url}/ai/").stdout


@pytest.mark.slow
def test_the_pages_work_under_a_name_in_a_browser(server_of_two, new_page):
    url, tokens = server_of_two.url, server_of_two.tokens

    def sign_in(token):
        page.locator("[name=token]").fill(token)
        page.get_by_role("button", name="Sign in", exact=True).click()

    page = new_page(f"{url}/ai/team")
    sign_in(tokens["ai"])
    page.get_by_role("link", name="the editor").click()
    wait_for_a_step_after(page, 0)
    page.get_by_label("Your bot's code").click()
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.insert_text("# only in ai")
    page.get_by_role("button", name="Hand in", exact=True).click()
    expect(page.locator(".receipt")).to_contain_text(re.compile(r"version \d", re.I))
    assert len(keys := page.evaluate("Object.keys(localStorage)")) == 1
    top = new_page(f"{url}/team")
    expect(top.locator("[name=token]")).to_be_visible()
    assert keys[0].split("/")[1] not in top.request.get(f"{url}/editor").text()

    page.context.request.post(f"{url}/ai/sign-in", form={"token": tokens["staff"]})
    page.goto(f"{url}/ai/staff/people")
    form = page.locator("form[data-action$='/announce']").first
    form.locator("[name=text]").fill("News of ai")
    with page.expect_response(f"{url}/ai/api/staff/announce") as answer:
        form.get_by_role("button").first.click()
    assert answer.value.ok
