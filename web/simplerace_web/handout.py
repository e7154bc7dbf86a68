"""The assignment as a page, made from the league's settings."""

from simplerace_league import commands, queries
from simplerace_league.queries import PUBLIC
from simplerace_league.service import League
from simplerace_web.render import heading_of, render

MARKER = 'class="handout-page"'


def handout_page(league: League, address: str | None, home: str = "server") -> str:
    """It is made for the public, so it holds no secret rule."""
    return render(
        "handout",
        home=home,
        league=heading_of(league) if home == "server" else None,
        name=league.settings.name,
        game=league.game,
        course=queries.course(league, PUBLIC),
        settings=queries.public_settings(league, PUBLIC),
        address=address,
        can_sign_up=not queries.why_no_sign_up(league, PUBLIC),
        upload_mb=commands.MAX_UPLOAD_BYTES >> 20,
    )
