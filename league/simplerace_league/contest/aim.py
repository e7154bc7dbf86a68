"""The built-in bots as steps for a team to aim for, and where its score is among them."""

from dataclasses import dataclass

from simplerace_league.access import sees_final_results
from simplerace_league.contest.standings import Rankings
from simplerace_league.people.callers import Caller
from simplerace_league.store.folder import League

ROUNDING = 1e-9  # a mean of equal scores may be this far from them


@dataclass
class Step:
    bot: str
    score: float
    passed: bool  # the team's score is better


@dataclass
class Aim:
    score: float | None  # the team's, as in the standings
    steps: list[Step]  # weakest first; empty if no score is known under the league's rules
    next: str | None  # the first bot that is not passed
    distance: float | None  # from the team's score to that bot's


def aim_of(league: League, caller: Caller) -> Aim:
    """Compare the score that the standings show for the caller's team with the built-in bots'."""
    status, team = league.status(), league.team_of(caller)
    tables = Rankings(status, league.read.teams_around(team.id), league.read)
    final = sees_final_results(caller, status)
    own = tables.placing(team, final=final)
    score = own.row.score if own and team.disqualified is None else None
    sign = 1 if status.game.higher_wins else -1
    steps = [
        Step(bot, theirs, passed=score is not None and sign * (score - theirs) > ROUNDING)
        for bot, theirs in _bots_scores(tables, final=final).items()
    ]
    steps.sort(key=lambda step: sign * step.score)
    ahead = next((step for step in steps if not step.passed), None)
    return Aim(
        score=score,
        steps=steps,
        next=ahead.bot if ahead else None,
        distance=abs(ahead.score - score) if ahead and score is not None else None,
    )


def _bots_scores(tables: Rankings, *, final: bool) -> dict[str, float]:
    """The game's own figures if the rules are standard, and built-in bots that are benchmarks."""
    game = tables.status.game
    rules = tables.status.run_settings["closing" if final else "provisional"].rules
    scores = dict(game.standard_scores) if rules == game.rules({})._asdict() else {}
    benchmarks = (team for team in tables.teams.values() if team.is_benchmark)
    for placing in filter(None, (tables.placing(team, final=final) for team in benchmarks)):
        row, entry = placing.row, placing.entry
        if entry.kind == "builtin" and row.verdict == "ok" and row.score is not None:
            scores[entry.content] = row.score
    return scores
