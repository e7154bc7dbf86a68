"""A damaged lti.json, a platform's odd address, and the settings of the server's account."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from simplerace_web.lti.client import ask, new_session
from simplerace_web.lti.platforms import FILE, Platforms
from simplerace_web.lti.services import check_origin
from tests.support import refused


@pytest.mark.parametrize("change", [{"format": 2}, {"key": {}}, {"key": {"n": "!", "e": "!"}}])
def test_a_damaged_file_is_refused_and_kept(tmp_path, change):
    Platforms(tmp_path)
    file = tmp_path / FILE
    file.write_text(damaged := json.dumps(json.loads(file.read_text()) | change))
    with refused("bad_file"):
        Platforms(tmp_path)
    assert file.read_text() == damaged


def test_an_address_that_cannot_be_stored_is_refused():
    with refused("platform_mistake"):
        check_origin("https://platform.example/\ud800", "https://platform.example/")


@pytest.fixture
async def echo():
    async def answer(request):
        return web.json_response([request.raw_path, request.headers.get("Authorization")])

    app = web.Application()
    app.router.add_get("/", answer)
    async with TestServer(app) as server:
        yield server


async def test_a_platform_gets_no_password_from_netrc(echo, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("no_proxy", "*")
    async with new_session() as http:
        answer = await ask(http, "GET", str(echo.make_url("/")), {"Authorization": "Bearer a"})
    assert answer.json()[1] == "Bearer a"


async def test_a_request_goes_through_the_proxy(echo, monkeypatch):
    monkeypatch.setenv("http_proxy", str(echo.make_url("")))
    monkeypatch.setenv("no_proxy", "")
    async with new_session() as http:
        answer = await ask(http, "GET", f"http://localhost:{echo.port}/")
    assert answer.json() == [f"http://localhost:{echo.port}/", None]  # whole, as a proxy gets it
