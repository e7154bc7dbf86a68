"""Which runs a league wants now, and their seeds.

Nothing is queued. What is due follows from what is stored, so a restart needs no recovery.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from simplerace_games.game import Game
from simplerace_league.contest.standings import Rankings
from simplerace_league.ladder.rules import Ladder
from simplerace_league.records import (
    FINALS,
    Entry,
    Run,
    RunKind,
    Status,
    Team,
    WantedRun,
    finals_kind,
    plan_of,
)
from simplerace_server.play.match import Block

JOB_STEPS = 500_000
JOB_TRIALS = 500


def wanted(tables: Rankings) -> Iterator[WantedRun]:
    """Every run that should exist, whether or not it has been played."""
    status = tables.status
    for team in tables.teams.values():
        yield from wanted_of(status, team)
    kind = finals_kind(status.game)
    for sides in tables.fixtures(tables.finalists()):
        yield WantedRun(kind, sides, status.run_of(tables.teams[sides[0].team], kind, *sides))


def wanted_of(status: Status, team: Team) -> Iterator[WantedRun]:
    """The qualifying runs that one team should have."""

    def want(kind: RunKind, entry: Entry) -> WantedRun:
        return WantedRun(kind, (entry,), status.run_of(team, kind, entry))

    entry = team.counting_version()
    if team.disqualified is not None:
        return
    if team.versions and team.versions[-1].marks_only:
        yield want("provisional", team.versions[-1])
    if entry is None:
        return
    # An upload has its run at once, so the close takes that score from no team that waits for it.
    is_awaited = not status.published and team.run_of("provisional", entry)
    if not status.closed or is_awaited or entry.received > status.closed:
        yield want("provisional", entry)
    if status.closed:
        yield want("closing", entry)
        earlier = team.counting_version(status.published)
        if earlier and earlier != entry:  # the finals go by this one
            yield want("closing", earlier)


def matches_left(ladder: Ladder) -> tuple[list[Run], list[Run]]:
    """The unfinished matches that someone is waiting for, and the other ones.

    Those are the challenges, and each version's first match, beginning with the newest.
    """
    teams = [team for team, _ in ladder.players.values()]
    rated = {player for run in ladder.matches if not run.left for player in ladder.sides(run)}
    left = sorted((run for run in ladder.matches if run.left), key=lambda run: run.id)
    awaited = sorted(
        (run for team in teams for run in team.open_challenges), key=lambda run: run.id
    )
    awaited += [run for run in reversed(left) if ladder.sides(run)[0] not in rated]
    return awaited, [run for run in left if ladder.sides(run)[0] in rated]


def has_played_everything(tables: Rankings) -> bool:
    runs = (each for each in wanted(tables) if each.kind != "provisional")
    is_decided = tables.status.closed and not tables.awaits_ladder
    return bool(is_decided) and all(each.is_finished for each in runs)


def queued_entry(status: Status, team: Team) -> Entry | None:
    """The team's hosted version that waits for its provisional score.

    Closing runs have no place in the queue, as that could hint at their results.
    """
    for each in wanted_of(status, team):
        is_hosted = each.entries[0].kind != "connected"
        if each.kind == "provisional" and is_hosted and not each.is_finished:
            return each.entries[0]
    return None


def common_seed(
    status: Status, kind: RunKind, entries: tuple[Entry, ...], milestone: str = ""
) -> int | None:
    """The seed that the run shares with others, or None if it needs a fresh one."""
    if milestone:
        seed = status.milestone_seeds[milestone]
        return seed if kind == "milestone" else derived_seed(seed, kind)
    if kind == "answers":
        return derived_seed(status.staff_seed, kind)
    if kind in FINALS:
        return finals_seed(status.seed, [each.team for each in entries])
    entry = entries[0]
    could_know_it = status.published and entry.received > status.published
    if kind == "closing" and entry.kind != "connected" and not could_know_it:
        return status.seed
    return None


def earlier_seed(team: Team, kind: RunKind, entries: tuple[Entry, ...]) -> int | None:
    """The seed of the run that a new one replaces, unless a connected bot has seen its trials."""
    ids = [entry.id for entry in entries]
    earlier = [
        run
        for run in team.runs
        if run.kind == kind and [entry.id for entry in run.entries] == ids
        if not (run.milestone or run.is_connected)
    ]
    return earlier[-1].seed if earlier else None


def runs_to_rejudge(status: Status, teams: Iterable[Team], only: Team | None) -> list[Run]:
    """The runs that a rejudge plays again.

    Earlier versions keep their provisional scores, and a class its marks, unless they failed.
    """
    return [
        run
        for team in teams
        for run in team.runs
        if only is None or any(entry.team == only.id for entry in run.entries)
        if run.kind != "answers"
        if only or not run.milestone or run.entries[0].failed
        if run.kind != "provisional"
        or run.entries[0].failed
        or (run.entries[0] == team.counting_version() and not (status.closed or run.is_connected))
    ]


def blocks_left(game: Game, run: Run) -> Iterator[Block]:
    """Cut what is left of a run into jobs, whose bounds do not depend on what was played."""
    size = max(1, min(JOB_TRIALS, JOB_STEPS // run.settings.rules["steps"]))
    for block in plan_of(game, run.kind, run.settings.trials).blocks:
        for at in range(0, len(block.trials), size):
            whole = block.trials[at : at + size]
            first = max([whole.start, *(each.stop for each in run.stored if each.start in whole)])
            if first < whole.stop:
                yield block._replace(trials=range(first, whole.stop))


def derived_seed(seed: int, purpose: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed:#x} {purpose}".encode()).digest()[:16])


def finals_seed(closing_seed: int, teams: Sequence[int]) -> int:
    purpose = "heats" if len(teams) == 1 else f"pairing {' '.join(map(str, teams))}"
    return derived_seed(closing_seed, purpose)


def attempt_seed(seed: int, earlier_attempts: int) -> int:
    """Derive an attempt's seed. A bot that comes back has seen how its unfinished trials begin."""
    # Stored replays depend on this text.
    return derived_seed(seed, f"sitting {earlier_attempts}") if earlier_attempts else seed
