"""The operations that write pages. The commands import this, so it needs no extra until it runs."""

from typing import Annotated

from simplerace_league.contest import archive
from simplerace_league.course.marks import course_warnings
from simplerace_league.operations import File, Group, Help, NewFolder, Said, operation
from simplerace_league.people.callers import Caller
from simplerace_league.store.folder import League
from simplerace_protocol.errors import Advice
from simplerace_protocol.extras import has_extra, missing_extra, require_extra


@operation("handout", "read", Group.FILES, "organiser", path="/api/staff/downloads/handout.html")
def handout(
    league: League,
    caller: Caller,
    *,
    url: Annotated[
        str | None,
        Help("The web address at which students reach the league.", "ADDRESS", "address"),
    ] = None,
) -> File:
    """Write the assignment as a web page.

    The page is made from the league's settings. It has the game, dates, goals and limits, and says
    how to start and how to hand in.
    """
    require_extra("web", "the handout cannot be written")
    from simplerace_web.league_pages import handout_page

    return File(
        ["The server shows the same page at /league/handout, always up to date."],
        name="handout.html",
        data=handout_page(league, url, home="file").encode(),
        marker=b'class="handout-page"',
        warnings=course_warnings(league, caller),
    )


@operation("export", "task", Group.FILES, "organiser")
def export(league: League, caller: Caller, out: NewFolder) -> Said:
    """Write the results in a form that you can make public.

    The export has aliases, scores and replays. It has no real names, logs or code.
    """
    done = Said([Advice("Anyone can check it.", "verify")])
    if not league.status().published:
        text = "It holds the closing seed and results, so publish before you share it."
        done.warnings.append(Advice(text, "publish"))
    archive.export(league, out)
    if not has_extra("web"):
        done.warnings.append(missing_extra("web", "the export has no pages").sentence)
        return done
    from simplerace_web.site import write_site

    write_site(league, out)
    return done
