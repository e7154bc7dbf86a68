"""The pages under a public address, asked as a proxy would ask."""

import re
from contextlib import asynccontextmanager

import aiohttp
import pytest

from simplerace_protocol.errors import UserError
from simplerace_web.addresses import Proxy
from simplerace_web.app import serving
from tests.league import ops
from tests.server.harness import open_arena
from tests.web.harness import department_of, staff

PUBLIC = "https://example.edu:8443/race/"


@asynccontextmanager
async def behind(season, public_url, *trusted):
    proxy = Proxy.parse(public_url, trusted)
    async with (
        open_arena() as arena,
        department_of(season) as department,
        serving(arena, department, "{}:9000".format, "127.0.0.1", 0, proxy=proxy) as port,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http,
    ):
        yield http


@pytest.mark.parametrize(("sub_path", "kept"), [("/race", True), ("/league", False)])
async def test_every_address_on_every_page_is_under_the_sub_path(season, sub_path, kept):
    season.enter("one", "gp")
    season.enter("two", "sensible")
    team = {"Authorization": f"Bearer {season.token('one')}"}
    boss = staff(season, "Teacher")
    await season.play()
    await season.finals()
    season.do(ops.publish)
    async with behind(season, f"https://example.edu{sub_path}/") as http:
        race = await http.post(f"{sub_path * kept}/api/races", json={"bots": ["gp"]})
        left, seen = {f"{sub_path}/", (await race.json())["watch"]}, {}
        while left:
            address = left.pop().removeprefix("https://example.edu")  # the handout's are whole
            assert address.startswith(f"{sub_path}/")
            path = address if kept else address.removeprefix(sub_path)
            response = await http.get(path, headers=boss if "/staff" in path else team)
            assert response.status == (405 if "/sign-" in path else 200), address
            seen[address] = page = await response.text(errors="replace")  # some are zips
            if response.content_type == "text/html":
                assert f'data-root="{sub_path}"' in page or "/parts/" in path
                links = re.findall(r'\s(?:href|src|action|data-refresh)="(?!#|data:)([^"]+)', page)
                if "/manual/" in path:  # it also links to other sites
                    links = [each for each in links if not each.startswith("http")]
                left |= set(links) - seen.keys()
        status = await (await http.get(f"{sub_path * kept}/api/team", headers=team)).json()
    assert status["latest"]["replays"]["best"] in seen
    assert {f"{sub_path}/league/stage", f"{sub_path}/staff/teams/1"} <= seen.keys()
    assert "example.edu:9000" in seen[f"{sub_path}/"]


async def test_the_cookie_and_the_origin_check_follow_the_public_url(season):
    form = {"token": season.token("one")}
    async with behind(season, PUBLIC) as http:

        def sign_in(origin):
            return http.post(
                "/sign-in", data=form, headers={"Origin": origin}, allow_redirects=False
            )

        response = await sign_in("https://example.edu:8443")
        [cookie] = response.cookies.values()
        assert response.headers["Location"] == "/race/team"
        assert (cookie["path"], cookie["secure"]) == ("/race/", True)
        both = {"Cookie": f"{cookie.key}={cookie.value}; simplerace=of_a_league_at_the_root"}
        assert (await http.get("/api/team", headers=both)).status == 200
        for origin in (
            str(response.url.origin()),
            "http://example.edu:8443",
            "https://example.edu",
        ):
            refused = await sign_in(origin)
            assert (refused.status, f"open {PUBLIC}" in await refused.text()) == (403, True)
        assert "token" in (await (await http.get("/race/api/team")).json())["error"]


async def test_a_proxy_that_the_server_was_not_told_of_is_named_as_a_cause(season):
    async with behind(season, None) as http:
        refused = await http.post("/sign-in", headers={"Origin": "https://example.edu:8443"})
        assert (refused.status, "--public-url" in await refused.text()) == (403, True)


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "visitor"),
    [
        ("192.0.2.1", "192.0.2.7", "192.0.2.1"),
        ("127.0.0.1", "192.0.2.7", "192.0.2.7"),
        ("::ffff:127.0.0.1", "2001:DB8::1", "2001:db8::1"),
        ("127.0.0.1", "192.0.2.9, 192.0.2.7, 10.0.0.5", "192.0.2.7"),
        ("127.0.0.1", "192.0.2.9, unknown", "127.0.0.1"),
        ("127.0.0.1", "", "127.0.0.1"),
    ],
)
def test_only_trusted_proxies_say_who_the_visitor_is(peer, forwarded_for, visitor):
    assert Proxy.parse(None, ["127.0.0.1", "10.0.0.0/24"]).visitor(peer, forwarded_for) == visitor


def test_a_public_url_is_spelled_as_a_browser_spells_it():
    public = Proxy.parse("HTTPS://Example.EDU:443/~Ai/race", []).public_url
    assert str(public) == "https://example.edu/~Ai/race/"


@pytest.mark.parametrize(
    "text",
    ["", "a.edu", "ftp://a", "http://a:99999", "http://a/?b", "http://a/..", "http://a/api/"],
)
def test_a_bad_flag_is_refused_by_name(text):
    with pytest.raises(UserError, match="--public-url"):
        Proxy.parse(text, [])
    with pytest.raises(UserError, match="--trusted-proxy"):
        Proxy.parse(None, [text])
