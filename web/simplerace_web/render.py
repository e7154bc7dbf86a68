"""Templates. The same ones make the server's pages, the static site and a replay's one file."""

import re
from collections.abc import Iterable, Sequence
from math import ceil, floor
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.operations import operations
from simplerace_league.people.students import label_of
from simplerace_league.store.folder import League
from simplerace_league.times import local_time, show_time
from simplerace_protocol.errors import Advice, UserError
from simplerace_server.play.animation import Animation
from simplerace_web.addresses import url
from simplerace_web.viewer_frames import script_of

STATIC = Path(__file__).with_name("static")

_LINKS = {  # on the server, and in a folder
    "static": ("/static/{}", "static/{}"),
    "standings": ("/league", "index.html"),
    "finals": ("/league/finals", "finals.html"),
    "team": ("/league/teams/{}", "team-{}.html"),
    "ladder": ("/league/ladder", "ladder.html"),
    "ladder_team": ("/league/ladder/{}", "team-{}.html"),
    "staff_team": ("/staff/teams/{}", ""),
    "replay": ("/league/replays/{}/{}", "replay-{}-{}.html"),
}


def page_of_operation(name: str) -> dict[str, str] | None:
    """Find the staff page that has an operation. The server itself does what `run` does."""
    found = operations().get(name.partition(".")[0])
    return {"title": found.group.page, "href": url(found.group.path)} if found else None


def _advised(text: str) -> Markup:
    """Add a link to the page of the operation that some advice names."""
    if page := page_of_operation(text.operation if isinstance(text, Advice) else ""):
        return Markup('{} See <a href="{href}">{title}</a>.').format(text, **page)
    return escape(text)


def _sentence(text: object) -> str:
    """Jinja's `capitalize` would put the rest in small letters."""
    text = text.sentence if isinstance(text, UserError) else f"{text}."
    return text[:1].upper() + text[1:]


def _with_code(text: str) -> Markup:
    """Show what stands between backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def static_text(name: str) -> str:
    if name.startswith("games/"):
        return script_of(Path(name).stem)
    return (STATIC / name).read_text(encoding="utf-8")


def _axis(scores: Iterable[Any]) -> tuple[int, int]:
    """Whole numbers that enclose these scores with their intervals."""
    ends = [each.score + sign * (each.ci95 or 0) for each in scores for sign in (-1, 1)]
    low, high = floor(min(ends, default=0)), ceil(max(ends, default=1))
    return low, max(high, low + 1)


def _rating_axis(ratings: Sequence[float]) -> tuple[int, int]:
    """Round numbers around these ratings. A very wide interval is cut off at the ends."""
    low, high = min(ratings, default=1000), max(ratings, default=1000)
    return 200 * floor(low / 200 - 0.5), 200 * ceil(high / 200 + 0.5)


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_templates.filters.update(
    time=show_time,
    local_time=local_time,
    sentence=_sentence,
    advised=_advised,
    with_code=_with_code,
    student=label_of,
    axis=_axis,
    rating_axis=_rating_axis,
    game_flag=lambda game: "" if game.name == DEFAULT_GAME else f" --game {game.name}",
)
_templates.globals.update(
    url=url, operations=operations, find_game=find_game, source=static_text, zip=zip
)


class Heading(NamedTuple):
    """What every page shows of the league."""

    name: str
    has_ladder: bool
    milestones: list[str]


def heading_of(league: League) -> Heading:
    return Heading(
        league.settings.name,
        league.settings.ladder.on,
        [each.name for each in league.settings.course],
    )


def render(
    template: str, /, home: str = "server", league: Heading | None = None, **values: Any
) -> str:
    """`home` is where the page lives: on the `server`, in a `folder`, or in one `file`."""

    def link(kind: str, *parts: object) -> str:
        on_server, in_folder = (each.format(*parts) for each in _LINKS[kind])
        return url(on_server) if home == "server" else in_folder

    page = _templates.get_template(f"{template}.html")
    return page.render(home=home, league=league, link=link, here=template, **values)


def league_page(league: League, template: str, /, **values: Any) -> str:
    return render(template, league=heading_of(league), **values)


def replay_file(title: str, animations: Sequence[Animation]) -> str:
    """A page that needs no other file."""
    return render("replay", home="file", title=title, animations=animations)
