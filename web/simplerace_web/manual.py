"""The manual at /manual/, rendered from the Markdown in docs/."""

import asyncio
import posixpath
import re
from collections import Counter
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from aiohttp import web
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from simplerace_league.service import Service
from simplerace_server.launch.starters import CHECKOUT
from simplerace_web.addresses import url
from simplerace_web.middleware import Refusal, html, league_heading
from simplerace_web.render import render

ROOT = CHECKOUT or Path(__file__).parents[1] / "simplerace_manual"
_OUTSIDE_DOCS = {"index.md": "README.md", "source/CHANGELOG.md": "CHANGELOG.md"}  # in mkdocs.yml
_NAV_LINE = re.compile(r"^ +- (?:(.+):)? ?(\S+\.md)?$", re.MULTILINE)


class NavItem(NamedTuple):
    title: str
    file: str | None  # from ROOT; None for a section's heading

    @property
    def name(self) -> str | None:
        return _name_of(self.file) if self.file else None


class Page(NamedTuple):
    body: Markup
    sections: dict[str, str]  # each title by its anchor


def _name_of(file: str) -> str:
    """Give a file's path under /manual/."""
    name = file.removeprefix("docs/")
    if name == "README.md":
        return ""
    return f"{name.removesuffix('.md').lower()}/" if name.endswith(".md") else name


@cache
def _navigation() -> list[NavItem]:
    """Read the navigation of mkdocs.yml, so that both forms of the manual have one order."""
    items = []
    nav = (ROOT / "mkdocs.yml").read_text("utf-8").partition("\nnav:\n")[2]
    for title, page in _NAV_LINE.findall(nav):
        file = _OUTSIDE_DOCS.get(page, f"docs/{page}") if page else None
        if file and not title:
            title = re.findall(r"(?m)^# (.+)", (ROOT / file).read_text("utf-8"))[0]
        items.append(NavItem(title, file))
    return items


@cache
def _files() -> dict[str, str]:
    """List all that is served, by its path under /manual/."""
    others = [*ROOT.glob("docs/images/*.png"), ROOT / "docs/protocol.schema.json"]
    pages = [each.file for each in _navigation() if each.file]
    files = [*pages, *(each.relative_to(ROOT).as_posix() for each in others)]
    return {_name_of(each): each for each in files}


def _relink(tokens: list[Token], file: str, home: str) -> None:
    """Point relative links at the manual. A link to source code becomes plain text."""
    is_dropped = False
    for token in tokens:
        if token.type in ("link_open", "image"):
            key = "src" if token.type == "image" else "href"
            path, mark, anchor = str(token.attrs[key]).partition("#")
            if not path or ":" in path:
                continue
            target = posixpath.normpath(posixpath.join(posixpath.dirname(file), path))
            token.attrs[key] = home + _name_of(target) + mark + anchor
            if token.type == "link_open" and target not in _files().values():
                token.hidden = is_dropped = True
        elif token.type == "link_close":
            token.hidden, is_dropped = is_dropped, False


@lru_cache(maxsize=64)  # each league has its own links
def _page(file: str, home: str) -> Page:
    markdown = MarkdownIt("commonmark").enable("table")
    tokens = markdown.parse((ROOT / file).read_text("utf-8"))
    sections, seen = {}, Counter[str]()
    for at, token in enumerate(tokens):
        _relink(token.children or [], file, home)
        # The pages' policy forbids the style attribute.
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrs["class"] = "number"
        if token.type == "heading_open":
            title = "".join(each.content for each in tokens[at + 1].children or [])
            slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")  # as on a git host
            anchor = token.attrs["id"] = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
            if token.tag == "h2":
                sections[anchor] = title
    return Page(Markup(markdown.renderer.render(tokens, markdown.options, {})), sections)


class Manual:
    def __init__(self, service: Service | None) -> None:
        self._service = service
        self._rendering = asyncio.Lock()  # so that each page is rendered once

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/manual", self._show), web.get("/manual/{name:.*}", self._show)]

    async def _show(self, request: web.Request) -> web.StreamResponse:
        name = request.match_info.get("name", "")
        async with self._rendering:
            files = await asyncio.to_thread(_files)
            if not (file := files.get(name) or files.get(f"{name}/")):
                raise Refusal(404, "the manual has no such page", "choose one from its contents")
            if not file.endswith(".md"):
                return web.FileResponse(ROOT / file, headers={"Cache-Control": "no-cache"})
            page = await asyncio.to_thread(_page, file, url("/manual/"))
        contents, league = _navigation(), league_heading(self._service)
        current = next(each for each in contents if each.file == file)
        return html(render("manual", league=league, page=page, contents=contents, current=current))
