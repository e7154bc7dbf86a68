"""The manual, as the server shows it."""

import re
from html import unescape

import pytest

from tests.support import ROOT
from tests.web.harness import open_site


async def test_every_link_anchor_and_image_leads_somewhere():
    left, pages, links = {"/manual/"}, {}, set()
    async with open_site() as (http, _, _):
        assert 'href="/manual/"' in await (await http.get("/")).text()
        while left:
            response = await http.get(path := left.pop())
            assert response.status == 200, path
            pages[path] = await response.text(errors="replace")
            if path.startswith("/manual/") and response.content_type == "text/html":
                assert " style=" not in pages[path]
                for link in re.findall(r' (?:href|src)="(?!data:|https?:)([^"]+)', pages[path]):
                    target, _, anchor = unescape(link).partition("#")
                    links.add((target or path, anchor))
            left = {target for target, _ in links} - pages.keys()
    assert not [each for each in links if each[1] and f' id="{each[1]}"' not in pages[each[0]]]
    for file in ROOT.glob("docs/**/*.md"):
        assert f"/manual/{file.relative_to(ROOT / 'docs').with_suffix('')}/" in pages
    assert "/manual/images/viewer.png" in pages
    assert '/manual/commands/">Commands<' in pages["/manual/"]
    assert "<table>" in pages["/manual/rules/"]
    for page in pages.values():
        assert page.count("<a ") == page.count("</a>") or "<html" not in page


@pytest.mark.parametrize("name", ["nothing/", "generate.py", "..%2Fpyproject.toml", "%00"])
async def test_nothing_else_is_served(name):
    async with open_site() as (http, _, _):
        assert (await http.get(f"/manual/{name}")).status == 404
