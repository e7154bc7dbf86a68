"""Templates. The same ones make the server's pages, the static site and a replay's one file."""

from collections.abc import Iterable, Sequence
from math import ceil, floor
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from simplerace_games import find_game
from simplerace_league.queries import show_time
from simplerace_league.service import League
from simplerace_web.addresses import url
from simplerace_web.advice import for_pages
from simplerace_web.viewer_frames import Animation, script_of

STATIC = Path(__file__).with_name("static")

_LINKS = {  # on the server, and in a folder
    "static": ("/static/{}", "static/{}"),
    "standings": ("/league", "index.html"),
    "finals": ("/league/finals", "finals.html"),
    "team": ("/league/teams/{}", "team-{}.html"),
    "ladder": ("/league/ladder", "ladder.html"),
    "ladder_team": ("/league/ladder/{}", "team-{}.html"),
    "replay": ("/league/replays/{}/{}", "replay-{}-{}.html"),
}

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_templates.filters["time"] = lambda moment, zone: show_time(moment, zone).replace("T", " ", 1)
_templates.filters["for_pages"] = for_pages
_templates.globals["url"] = url
_templates.globals["find_game"] = find_game


def static_text(name: str) -> str:
    if name.startswith("games/"):
        return script_of(Path(name).stem)
    return (STATIC / name).read_text(encoding="utf-8")


_templates.globals["source"] = static_text


def _axis(scores: Iterable[Any]) -> tuple[int, int]:
    """Whole numbers that enclose these scores with their intervals."""
    ends = [each.score + sign * (each.ci95 or 0) for each in scores for sign in (-1, 1)]
    low, high = floor(min(ends, default=0)), ceil(max(ends, default=1))
    return low, max(high, low + 1)


_templates.filters["axis"] = _axis


def _rating_axis(ratings: Sequence[float]) -> tuple[int, int]:
    """Round numbers around these ratings. A very wide interval is cut off at the ends."""
    low, high = min(ratings, default=1000), max(ratings, default=1000)
    return 200 * floor(low / 200 - 0.5), 200 * ceil(high / 200 + 0.5)


_templates.filters["rating_axis"] = _rating_axis


class Heading(NamedTuple):
    """What every page shows of the league."""

    name: str
    has_ladder: bool


def heading_of(league: League) -> Heading:
    return Heading(league.settings.name, league.settings.ladder.on)


def render(
    template: str, /, home: str = "server", league: Heading | None = None, **values: Any
) -> str:
    """`home` is where the page lives: on the `server`, in a `folder`, or in one `file`."""

    def link(kind: str, *parts: object) -> str:
        on_server, in_folder = (each.format(*parts) for each in _LINKS[kind])
        return url(on_server) if home == "server" else in_folder

    page = _templates.get_template(f"{template}.html")
    return page.render(home=home, league=league, link=link, here=template, **values)


def replay_file(title: str, animations: Sequence[Animation]) -> str:
    """A page that needs no other file."""
    return render("replay", home="file", title=title, animations=animations)
