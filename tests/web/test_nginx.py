"""The manual's nginx configuration, with a real nginx and server, and TLS on an unusual port."""

import os
import re
import socket
import ssl
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPSConnection
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from simplerace_league.contest.upload_limits import MAX_UPLOAD_BYTES
from tests.league.harness import SENSIBLE, Season
from tests.support import ROOT, connect, free_port, needs, server_process, simplerace

TEAMS = ("command", "large", "early", "chromium", "firefox")


@contextmanager
def nginx(folder, port, upstream, changes=()):
    """Only the manual's addresses and files are replaced, and then any `changes`."""
    manual = (ROOT / "docs/hosting.md").read_text("utf-8")
    [block] = re.findall(r"^```nginx\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)
    for old, new in [
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("/etc/ssl/example.edu", str(folder)),
        ("http://127.0.0.1:9001", upstream),
        *changes,
    ]:
        assert old in block
        block = block.replace(old, new)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    file = folder / f"{port}.conf"
    file.write_text(
        f"daemon off; master_process off; pid {folder}/{port}.pid; error_log stderr; events {{}}\n"
        f"http {{ access_log off; {temporary}\n{block}}}"
    )
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", file]) as process:
        try:
            connect(port).close()
            yield f"https://127.0.0.1:{port}/race/"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    needs("nginx", "openssl")
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    )
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    with closing(Season(folder / "league", steps=10, sandbox="none")) as league:
        tokens = {team: league.token(team) for team in TEAMS}
    flags = ["--public-url", f"https://127.0.0.1:{port}/race/", "--trusted-proxy", "127.0.0.1"]
    (folder / "bot.py").write_text(SENSIBLE)
    with (
        server_process("--league", league.folder, "--web-port", 0, *flags) as server,
        nginx(folder, port, server.url) as url,
    ):
        yield SimpleNamespace(folder=folder, port=port, url=url, tokens=tokens, upstream=server.url)


def visit(site, source="127.0.0.1"):
    tls = ssl.create_default_context(cafile=site.folder / "fullchain.pem")
    return closing(
        HTTPSConnection("127.0.0.1", site.port, timeout=30, source_address=(source, 0), context=tls)
    )


def submit(site, url):
    trust = os.environ | {"SSL_CERT_FILE": str(site.folder / "fullchain.pem")}
    flags = ["--url", url, "--token", site.tokens["command"]]
    return simplerace("submit", site.folder / "bot.py", *flags, env=trust, check=False)


def upload(site, team, size, body):
    """Announces `size` bytes, whatever it then sends."""
    headers = {"Authorization": f"Bearer {site.tokens.get(team)}", "Content-Length": str(size)}
    with visit(site) as connection:
        connection.request("POST", "/race/api/entries", body, headers)
        response = connection.getresponse()
        return response.status, response.headers.get_content_type()


def test_submit_hands_in_under_the_sub_path(site):
    result = submit(site, site.url)
    assert (result.returncode, "version 1" in result.stdout.lower()) == (0, True), result
    assert "with any path" in submit(site, site.url.replace("/race/", "/race/wrong")).stderr


def test_nginx_takes_the_largest_upload_and_no_more(site):
    most = MAX_UPLOAD_BYTES
    broken_zip = b"PK\3\4".ljust(most, b"\0")
    assert upload(site, "large", most, broken_zip) == (400, "application/json")
    assert upload(site, "large", most + 1, b"") == (413, "text/html")


def test_the_server_sees_an_upload_before_its_last_byte(site):
    assert upload(site, "nobody", 100_000, bytes(1000)) == (401, "application/json")


def test_each_visitor_has_rate_limits_of_their_own(site):
    def statuses(source, count):
        with visit(site, source) as connection:
            for number in range(count):
                invented = {"X-Forwarded-For": f"192.0.2.{number}"}
                connection.request("POST", "/race/api/races", b"", invented)
                with connection.getresponse() as response:
                    response.read()
                    yield response.status

    assert 429 in statuses("127.0.0.2", 241)  # a minute may end among them
    assert list(statuses("127.0.0.3", 1)) == [400]


@pytest.fixture
def page(shared_browser):
    return shared_browser.new_page(ignore_https_errors=True)


def hand_in(page, site):
    page.set_input_files("#upload [type=file]", site.folder / "bot.py")
    page.click("#upload .primary")


def test_a_browser_watches_signs_in_and_hands_in(site, page, engine):
    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    # Playwright does not see WebSockets in Firefox.
    page.add_init_script("""WebSocket = class extends WebSocket {
        constructor(...all) {
            super(...all);
            this.addEventListener("message", () => (window.heardFrom = this.url));
        }
    }""")
    page.goto(site.url.removesuffix("/"))
    page.get_by_role("button", name="Start a race").click()
    heard_from = page.wait_for_function("() => window.heardFrom").json_value()
    assert heard_from.startswith(site.url.replace("https", "wss"))
    page.get_by_role("link", name="Hand in").click()
    page.fill("[name=token]", site.tokens[engine])
    page.keyboard.press("Enter")
    expect(page.locator("#upload")).to_contain_text(f"--url {site.url.removesuffix('/')}")
    hand_in(page, site)
    expect(page.locator("#upload .receipt")).to_contain_text("version 1", ignore_case=True)
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("[name=token]")).to_be_visible()
    assert [url for url in asked[1:] if not url.startswith(site.url)] == []
    assert errors == []


def test_the_command_and_the_page_explain_the_errors_of_nginx_itself(site, page):
    with socket.create_server(("127.0.0.1", 0)) as silent, socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        never, refusing = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in (silent, down))
        page.goto(f"{site.url}team")
        page.fill("[name=token]", site.tokens["early"])
        page.keyboard.press("Enter")
        page.wait_for_selector("#upload")
        for upstream, changes, words in [
            (site.upstream, [("size 50m", "size 10")], "this large"),
            (refusing, [], "cannot reach it"),
            (never, [("timeout 1h", "timeout 50ms")], "gave up waiting"),
        ]:
            with nginx(site.folder, free_port(), upstream, changes) as url:
                assert words in " ".join(submit(site, url).stderr.split())
                answer = page.request.post(f"{url}api/entries", data=SENSIBLE)
            page.route("**/api/entries?*", lambda route, _, its=answer: route.fulfill(response=its))
            hand_in(page, site)
            expect(page.locator("#upload")).to_contain_text(words)
