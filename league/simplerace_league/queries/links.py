"""How many students have a sign-in link."""

from simplerace_league.people.callers import Caller
from simplerace_league.queries.access import query
from simplerace_league.store.folder import League


@query("organiser")
def count_links(league: League, caller: Caller) -> tuple[int, int]:
    """The students who have one, and all students."""
    return len(league.read.students_with_tokens()), len(league.read.students())
