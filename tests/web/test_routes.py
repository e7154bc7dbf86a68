"""What the routes give away, and their limits, over real HTTP."""

import asyncio
import gzip
import io
import json
import os
import socket
import subprocess
import threading
import zipfile
from contextlib import closing

import aiohttp
import pytest

from simplerace_bots.builtin import shipped_path
from simplerace_cli.practice.launching import files_to_hand_in
from simplerace_games import GAMES
from simplerace_server.launch import bundle
from simplerace_server.net.server import ServerLimits
from simplerace_server.play.match import Block, Match, Player, play
from simplerace_web import api, live_matches, practice_pages, sockets, viewer_frames
from simplerace_web import practice_pages as builtin_processes
from simplerace_web.middleware import RateLimit, Refusal
from tests.games.harness import world
from tests.league import ops
from tests.league.harness import SENSIBLE, Season
from tests.server.harness import eventually
from tests.support import ROOT, needs, server_process, simplerace
from tests.web.harness import COAST, bearer, everything, open_site


@pytest.fixture
async def http(season):
    async with open_site(season) as (session, _, _):
        yield session


async def test_an_empty_league_has_all_its_pages_and_a_health_route(http, season):
    assert "No entries yet" in (await everything(http, season))["/league"]
    assert (await (await http.get("/health")).json())["status"] == "ok"
    assert "check the address" in await (await http.get("/nowhere")).text()


@pytest.mark.slow
async def test_no_route_gives_away_names_logs_code_tokens_or_seeds(http, season):
    season.write.set_metadata("seed", "0x5ec2e75ec2e75ec2e7")
    season.enter("Real Name", "print('own ' + 'log')  # private code" + SENSIBLE)
    season.enter("rival", "gp")
    season.do(ops.set_alias, "Real Name", "Falcon")
    owner, rival = bearer(season, "Real Name"), bearer(season, "rival")
    await season.play()
    await season.finals()
    secrets = ["Real Name", "own log", "private code", owner["Authorization"][7:]]
    secrets += [f"{run.seed:x}" for run in season.runs()]
    secrets += [season.db.value("SELECT hash FROM credentials WHERE team = 1")]
    for headers in (None, rival):
        seen = "".join((await everything(http, season, headers)).values())
        assert "Falcon" in seen
        assert [secret for secret in secrets if secret in seen] == []
    assert "own log" in (await everything(http, season, owner))["/team"]


async def test_no_public_page_changes_with_the_finals_until_they_are_published(http, season):
    for bot in ("gp", "greedy"):
        season.enter(bot, bot)
    team = bearer(season, "gp")
    await season.play()
    season.do(ops.close)
    season.due()
    async with asyncio.timeout(30):  # the provisional run is explained once its team has looked
        while "Where the time goes" not in await (await http.get("/team", headers=team)).text():
            await asyncio.sleep(0.05)
    sealed = await everything(http, season, team)
    await season.play()
    played = await everything(http, season, team)
    assert {path: played[path] for path in sealed} == sealed
    assert all("not public yet" in played[path] for path in played.keys() - sealed.keys())
    season.do(ops.publish)
    published = await everything(http, season)
    assert "Typical trial" in published["/league/finals"]
    assert not any("not public yet" in text for text in published.values())


async def test_another_site_cannot_act_with_a_teams_sign_in(http, season):
    token = season.token("a")
    signed_in = await http.post("/sign-in", data={"token": token}, allow_redirects=False)
    [cookie] = signed_in.cookies.values()
    session = {"Cookie": f"{cookie.key}={cookie.value}"}
    assert (await http.get("/api/team", headers=session)).status == 200
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Strict")
    assert "frame-ancestors 'none'" in signed_in.headers["Content-Security-Policy"]
    for origin in ("http://127.0.0.1:1", "http://elsewhere.invalid", "null", "http://["):
        headers = session | {"Origin": origin}
        assert (await http.post("/api/entries", data=SENSIBLE, headers=headers)).status == 403
        assert (await http.get("/sockets/drive", headers=headers)).status == 403
    assert not season.entries()
    season.do(ops.revoke_token, "a")
    assert (await http.get("/api/team", headers=session)).status == 401


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


async def chunks(size):
    for _ in range(size // 100):
        yield bytes(100)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        pytest.param(b"", 400, "neither a zip", id="empty"),
        pytest.param(b"bot.zip", 400, "@FILE", id="curl-without-at"),
        pytest.param(SENSIBLE.replace("\n", ""), 400, "--data-binary", id="curl-d"),
        pytest.param(b"Rar!\0\1", 400, "neither a zip", id="rar"),
        pytest.param(zipped({"bot.py": "x"})[:40], 400, "cannot be read", id="cut-zip"),
        pytest.param(zipped({"../bot.py": "x"}), 400, "points outside", id="dot-dot"),
        pytest.param(zipped({"Bot.java": "x"}), 400, "no bot.toml", id="no-manifest"),
        pytest.param(zipped({"bot.toml": "rnu = 'x'"}), 400, "unknown key 'rnu'", id="wrong-key"),
        pytest.param(bytes(2000), 413, "may have", id="too-large"),
        pytest.param(chunks(2000), 413, "may have", id="too-large-in-chunks"),
        pytest.param({"file": io.BytesIO(b"x")}, 415, "--data-binary", id="form"),
    ],
)
@pytest.mark.slow
async def test_a_bad_upload_is_refused_with_its_cause(
    http, season, monkeypatch, body, status, cause
):
    monkeypatch.setattr(api, "MAX_UPLOAD_BYTES", 1000)
    response = await http.post("/api/entries", data=body, headers=bearer(season, "a"))
    assert response.status == status
    assert cause in (await response.json())["error"]
    assert not season.entries() and not any((season.folder / "entries").iterdir())


async def test_a_compressed_body_is_not_inflated(http):
    body, packed = gzip.compress(b'{"bots": ["gp"]}'), {"Content-Encoding": "gzip"}
    response = await http.post("/api/races", data=body, headers=packed)
    assert (response.status, "send JSON" in await response.text()) == (400, True)


async def test_uploads_take_their_place_in_the_queue_within_the_limits(http, season):
    first, second = bearer(season, "a"), bearer(season, "b")
    assert (await http.post("/api/entries", data=SENSIBLE)).status == 401
    statuses = [
        (await http.post("/api/entries", data=SENSIBLE, headers=first)).status for _ in range(11)
    ]
    assert statuses == [201] * 10 + [429]
    wrapped = zipped({"mine/bot.py": SENSIBLE, "__MACOSX/junk": ""})
    receipt = await (await http.post("/api/entries", data=wrapped, headers=second)).json()
    assert receipt["sha256"] == season.entries()[0].content
    assert (await (await http.get("/api/team", headers=second)).json())["queue"] == 2
    season.do(ops.close)
    season.time += 1
    assert (await http.post("/api/entries", data=SENSIBLE, headers=second)).status == 403


async def test_sign_ins_and_races_have_limits(http, monkeypatch):
    statuses = [(await http.post("/sign-in", data={"token": "x"})).status for _ in range(301)]
    assert statuses == [401] * 300 + [429]
    monkeypatch.setattr(practice_pages, "MAX_RACES", 2)
    bodies = ['{"bots": ["gp"]}'] * 3 + ["[", '{"bots": ["rm"]}', '{"bot": 1}', "[" * 9000]
    statuses = [(await http.post("/api/races", data=body)).status for body in bodies]
    assert statuses == [201, 201, 429, 400, 400, 400, 413]


async def test_a_shipped_bot_races_on_the_page_and_against_the_keyboard(monkeypatch):
    monkeypatch.setattr(builtin_processes, "MAX_PROCESSES", 1)
    with server_process("--web-port", 0, compiled=True) as server:
        async with aiohttp.ClientSession(server.url) as http:
            started = await http.post("/api/races", json={"bots": ["sensible", "neat"]})
            async with http.ws_connect("/sockets" + (await started.json())["watch"]) as watcher:
                assert (await watcher.receive_json())["names"] == ["sensible", "neat"]
                while (await watcher.receive_json())["seats"][1][0] == 0:
                    pass
            async with http.ws_connect("/sockets/drive?opponent=neat") as driver:
                message = {}
                while not message.get("third_person", {}).get("opponent_vx"):
                    message = await driver.receive_json()
                    if message["type"] == "frame":
                        await driver.send_json({"type": "act", "tick": message["tick"], **COAST})
    async with open_site() as (http, _, _):
        refused = await http.post("/api/races", json={"bots": ["neat", "neat"]})
        assert (refused.status, "choose a house bot" in await refused.text()) == (429, True)


async def test_a_teams_page_does_not_show_the_leagues_map(tmp_path):
    with closing(Season(tmp_path / "mars", game="rover")) as league:
        (league.folder / "secret.wrld").write_text(world())
        league.configure(game="rover", rules={"map": "secret.wrld"})
        async with open_site(league) as (http, _, _):
            pages = await everything(http, league, bearer(league, "a"))
    assert "The rule <code>map" in pages["/team"] and "vehicleParams" not in str(pages)


async def test_heats_that_are_due_again_are_not_shown_as_pairings(tmp_path):
    with closing(Season(tmp_path / "mars", game="rover", steps=20, finals_trials=1)) as league:
        for team in "ab":
            league.enter(team, *league.game.sample_bots)
        await league.finals()
        league.do(ops.publish)
        league.db.rows("UPDATE runs SET voided = 'due again' WHERE kind = 'heats'")
        async with open_site(league) as (http, _, _):
            assert "being played" in await (await http.get("/league/finals")).text()


def test_a_rate_limit_is_for_each_visitor_and_lifts_after_a_minute():
    now = [0]
    limit = RateLimit("tries", 1, lambda: now[0])
    limit.count("a")
    limit.count("b")
    now[0] = 59
    with pytest.raises(Refusal, match="more than 1 tries"):
        limit.count("a")
    now[0] = 60
    limit.count("a")


async def test_where_practice_needs_a_token_so_do_races_and_driving(season):
    async with open_site(season, ServerLimits(require_token=True)) as (http, _, _):
        for headers, status in ((None, 401), (bearer(season, "a"), 201)):
            assert (
                await http.post("/api/races", json={"bots": ["gp"]}, headers=headers)
            ).status == status
        async with http.ws_connect("/sockets/drive") as driver:
            assert (await driver.receive_json())["code"] == "unauthorized"


async def test_silent_connections_are_few_and_are_closed(monkeypatch):
    monkeypatch.setattr(sockets, "MAX_CONNECTIONS", 2)
    async with open_site() as (http, arena, port):
        silent, silent_writer = await asyncio.open_connection("127.0.0.1", port)
        async with http.ws_connect("/sockets/drive?room=r") as driver:
            extra, extra_writer = await asyncio.open_connection("127.0.0.1", port)
            assert await extra.read() == b""
            await driver.receive_json()
            await arena.clock.advance(sockets.IDLE_SECONDS)
            assert await silent.read() == b""
            assert (await driver.receive_json())["type"] == "waiting"
        silent_writer.close()
        extra_writer.close()


async def test_malformed_requests_are_not_logged(caplog):
    async with open_site() as (_, _, port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"\1\2 nonsense\r\n\r\n")
        assert b"400" in await reader.read()
        writer.close()
    assert not caplog.text


async def test_a_spectator_sees_only_what_the_bots_see():
    async with open_site() as (http, arena, _):
        bot = await arena.join(name="<b>", clock="realtime", opponent="gp", seed="0x5ec2e7")
        await bot.skip_to("frame")
        listing = await (await http.get("/parts/matches")).text()
        assert "&lt;b&gt; v gp" in listing
        watch = listing.split('href="')[1].split('"')[0]
        async with http.ws_connect(f"/sockets{watch}") as spectator:
            heading, frame = await spectator.receive_json(), await spectator.receive_json()
    game = GAMES["simplerace"]
    assert heading.pop("map") is None
    assert heading.keys() == {"game", "rate", "columns", "actions", "rules", "names", "trial"}
    assert heading["columns"] == [*game.sensors, *game.actions]
    assert frame.keys() == {"step", "seats"}
    assert frame["seats"][0] == pytest.approx([*bot.rows(bot.log[-1])[0], 0, 0], abs=0.001)


async def test_a_spectator_who_never_reads_gets_no_backlog_and_is_dropped(monkeypatch):
    monkeypatch.setattr(live_matches, "UNREAD_SECONDS", 0.2)
    monkeypatch.setattr(live_matches.animation, "snapshot", lambda *_: "x" * 500_000)
    async with open_site() as (http, arena, port):
        game, showing = GAMES["simplerace"], arena.new_watcher()
        match = Match(game, game.rules({"steps": 100}), 1, [Block(range(1), (0,))], realtime=True)
        race = asyncio.create_task(play(match, [Player("gp", "gp")], arena.clock, [showing]))
        with socket.create_connection(("127.0.0.1", port)) as deaf:
            deaf.sendall(
                f"GET /sockets/watch/{showing.id} HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\n"
                "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
            )
            await eventually(lambda: showing.spectators)
            await arena.clock.advance(4)
            await eventually(lambda: not showing.spectators)
        await arena.clock.advance(0.99)
        assert not race.done()
        await arena.clock.advance(0.02)
        await eventually(race.done)
        assert "Nothing is running" in await (await http.get("/parts/matches")).text()


@pytest.mark.slow
def test_submit_and_the_manuals_curl_use_one_api(season, tmp_path):
    needs("curl")
    token = season.token("a")
    (tmp_path / "bot").mkdir()
    with server_process("--league", season.folder, "--web-port", 0) as server:
        submit = ["submit", tmp_path / "bot", "--url", server.url, "--wait", "--token"]
        (tmp_path / "bot/bot.py").write_text(SENSIBLE)
        assert "Version 1, provisional: " in simplerace(*submit, token).stdout
        wrong_port = simplerace(
            "race", "gp", "--server", server.url.removeprefix("http://"), check=False
        )
        assert "is not a simplerace port for bots" in wrong_port.stderr
        assert "no team's token" in simplerace(*submit, "sr_wrong", check=False).stderr
        (tmp_path / "bot/bot.py").write_text("1 / 0")
        failed = simplerace(*submit, token, check=False).stderr
        assert "ZeroDivisionError" in failed and "version 1 still stands" in failed

        script = (ROOT / "docs/web.md").read_text("utf-8").split("\n## Handing in\n")[1]
        script = script.split("```sh\ncurl")[1].split("```")[0]
        (tmp_path / "bot.py").write_text(SENSIBLE)
        variables = os.environ | {"TOKEN": token, "URL": server.url}
        for line, key in zip(f"curl{script}".splitlines(), ("receipt", "versions"), strict=True):
            output = subprocess.check_output(line, shell=True, cwd=tmp_path, env=variables)
            assert json.loads(output)[key]
    assert len(season.entries()) == 3


async def test_weights_are_taken_over_http_as_by_the_commands(http, season):
    path, headers = shipped_path("neat"), bearer(season, "a")
    cut = await http.post("/api/entries", data=path.read_bytes()[:300], headers=headers)
    assert (cut.status, "cut short" in await cut.text()) == (400, True)
    refused = await http.post("/api/entries", data=path.read_bytes(), headers=headers)
    assert (refused.status, "is a weights file" in await refused.text()) == (400, True)
    season.configure(sandbox="none", builtin_entries=True)
    response = await http.post("/api/entries", data=path.read_bytes(), headers=headers)
    assert (await response.json())["sha256"] == bundle.pack(files_to_hand_in(path))[0]


async def test_the_front_pages_recording_is_short_and_holds_up_nothing(http, monkeypatch):
    begun, allowed, play = threading.Event(), threading.Event(), viewer_frames.sample_animation

    def held_back(name):
        begun.set()
        assert allowed.wait(30)
        return play(name)

    practice_pages._sample_json.cache_clear()
    monkeypatch.setattr(viewer_frames, "sample_animation", held_back)
    monkeypatch.setattr(viewer_frames, "SAMPLE_STEPS", 20)
    sample = asyncio.ensure_future(http.get("/parts/sample?game=circuit"))
    await asyncio.to_thread(begun.wait, 30)
    assert (await http.get("/health")).status == 200
    allowed.set()
    assert (await (await sample).json())["frames"]["last_step"] == 20
    practice_pages._sample_json.cache_clear()
