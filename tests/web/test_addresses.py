"""No template or script may write an address that leaves out a proxy's sub-path."""

import re

from simplerace_league.operations import operations
from simplerace_web.render import STATIC


def found(pattern, folder, files):
    paths = list(folder.rglob(files))
    assert paths
    lines = [(path.name, line) for path in paths for line in path.read_text("utf-8").splitlines()]
    return [(name, line) for name, line in lines if re.search(pattern, line)]


def test_templates_make_their_addresses_with_url():
    bare = r"""\b(href|src|(?<!data-)action|data-refresh)=["'](\{\{ *["'])?/|\btab\(["']/"""
    assert found(bare, STATIC.with_name("templates"), "*.html") == []


def test_a_path_for_a_script_does_not_get_the_sub_path_twice():
    """`post` and `act` call `url` on these."""
    twice = r"""\bdata-(action|then)=["'](?!/|\{\{ (then|operation\.path) \}\})|\bthen=url\("""
    assert found(twice, STATIC.with_name("templates"), "*.html") == []
    assert all(each.path.startswith("/api/") for each in operations().values())


def test_scripts_make_their_addresses_with_url():
    """`post` and `openSocket` call it themselves, and the server has for `fetchPage`'s address."""
    known = r"\)|address( \|\| location\.href)?\)|.*(\burl\(|dataset\.refresh)"
    request = rf"\b(fetch|fetchPage|WebSocket|EventSource)\((?!{known})"
    link = r"""(\b(href|src|action|location) *[=:] *|location\.\w+\()["'`]/"""
    assert found(f"{request}|{link}", STATIC, "*.js") == []
