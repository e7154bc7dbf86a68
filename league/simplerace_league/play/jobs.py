"""A job is some trials of a run, with all that it takes to play them on any machine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from simplerace_games import find_game
from simplerace_games.registry import Origin
from simplerace_league.contest.ranking import ABSENT
from simplerace_league.play.recording import Playback, Recording, recording_of
from simplerace_league.records import (
    OPEN_RUNS,
    STARTER,
    Entry,
    JobResult,
    Run,
    RunSettings,
    SideResult,
    TrialNotes,
    TrialScore,
    plan_of,
    side_name,
)
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import HostFault, Source
from simplerace_league.sandbox.hosted_entrant import HostedEntrant
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Done
from simplerace_protocol.records import TrialResult
from simplerace_server.clock import Clock
from simplerace_server.launch import bundle
from simplerace_server.launch import starters as kits
from simplerace_server.launch.playing import (
    OPENING_TRIALS,
    Connected,
    Entrant,
    EntrantResult,
    Opening,
    play_entrants,
)
from simplerace_server.play.budget import Cap
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Block, Match, Player
from simplerace_server.play.notes import first_trials
from simplerace_server.play.replay import RecordedTrial, Recorder
from simplerace_server.play.scoring import summarise

RETRIES_AFTER_KILL = 2  # a bot can kill itself, so this must end

BuiltinCommand = Callable[[str, str], list[str]]  # takes the game and the bot's name


@dataclass(frozen=True)
class Job:
    game: str
    settings: RunSettings
    seed: int
    block: Block
    sources: list[Source] = field(repr=False)  # the run's sides
    house: list[str]
    host: Host
    attempt: int = 0
    recording: Recording | None = field(default=None, repr=False)  # shown in place of `block`
    origin: Origin | None = None  # a cluster's worker may lack the game, or have other rules
    seconds: float | None = None  # of wall time; it then plays only the first trials that fit
    opening: Opening | None = None  # if the block is not the start of its condition or seating
    noted: frozenset[int] = frozenset()  # the trials whose notes are kept


def source_of(league: League, entry: Entry, builtin: BuiltinCommand) -> Source:
    if entry.erased:
        return Source(erased=True)
    if entry.kind == "code":
        archive = league.archive_path(entry.content).read_bytes()
        return Source(archive=archive, any_bot=entry.any_bot)
    if entry.kind == "connected":
        return Source()
    if entry.content == STARTER:
        return Source(archive=bundle.pack(kits.starter_files(league.game.name)).archive)
    if entry.content in league.game.house_bots:
        return Source(house=entry.content)
    return Source(command=builtin(league.game.name, entry.content))


def job_of(
    league: League, run: Run, block: Block, builtin: BuiltinCommand, attempt: int = 0
) -> Job:
    sources = [source_of(league, entry, builtin) for entry in run.entries]
    plan = plan_of(league.game, run.kind, run.settings.trials)
    host = Host.of(league.settings, league.folder)
    origin = Origin.of(league.game)
    recording = recording_of(league.game, run.settings, run.seed) if run.kind == "answers" else None
    if recording and sources[0].house:  # a house bot acts inside the game, which is not played here
        sources = [Source(command=builtin(league.game.name, sources[0].house))]
    opening = _opening_of(league, run, block, plan.blocks)
    most_noted = OPEN_RUNS[run.kind].trials if run.kind in OPEN_RUNS else 0
    noted = first_trials((each.trials for each in plan.blocks), most_noted)
    return Job(
        origin.game, run.settings, run.seed, block, sources, plan.house_bots, host, attempt,
        recording, origin, opening=opening, noted=noted,
    )  # fmt: skip


def _opening_of(league: League, run: Run, block: Block, planned: list[Block]) -> Opening | None:
    whole = next((each.trials for each in planned if block.trials.start in each.trials), None)
    if whole is None or whole.start == block.trials.start:
        return None
    verdicts = []
    for side in range(len(run.entries)):
        stored = {each.trial: each.verdict for each in league.read.trials(run, side)}
        known = takewhile(stored.__contains__, whole[:OPENING_TRIALS])
        verdicts.append([stored[trial] for trial in known])
    return Opening(whole.start, verdicts)


async def prepare_and_play(job: Job) -> JobResult:
    """What a worker runs."""
    if job.origin:
        try:
            job.origin.find()
        except UserError as error:
            raise HostFault(f"a worker cannot play this league: {error}") from None
    if not job.recording:
        find_game(job.game).compile(job.settings.rules["steps"] * len(job.block.trials))
    return await play_job(job, {}, Clock())


async def play_job(
    job: Job, connected: Mapping[int, Callable[[Match], Player]], clock: Clock
) -> JobResult:
    """`connected` seats the sides that the job has no source for."""
    game, settings = find_game(job.game), job.settings
    cap = Cap(settings.step_ms, settings.reserve_ms, fails_slow_bots=True)
    match = Match(game, game.rules(settings.rules), job.seed, [job.block], cap, noted=job.noted)
    playback = None
    if job.recording:
        playback = Playback(game, job.recording)
        match = replace(match, game=playback.game, blocks=job.recording.blocks)
    entrants = [_entrant(job, match, side, connected) for side in range(len(job.sources))]
    recorder = Recorder()
    played = await play_entrants(
        match,
        [*entrants, *(Entrant(Player(name, name)) for name in job.house)],
        clock,
        [] if playback else [recorder],
        stop_at_failure=bool(playback),  # its answers are then of no use
        seconds=None if playback else job.seconds,
        opening=job.opening,
    )
    sides = [_side_result(*each) for each in zip(entrants, played, strict=False)]
    if playback:
        return JobResult(sides, None, playback.answers())
    sides = [side._replace(notes=_notes_of(recorder.trials, n)) for n, side in enumerate(sides)]
    if not recorder.trials:
        return JobResult(sides, None)
    replay = recorder.replay().model_copy(
        update={"trials": [*map(_without_notes, recorder.trials)]}
    )
    return JobResult(sides, replay.to_bytes())


def _notes_of(trials: list[RecordedTrial], side: int) -> list[TrialNotes]:
    return [
        TrialNotes(trial.trial, seat.notes)
        for trial in trials
        for seat in trial.seats
        if seat.notes and seat.name == side_name(side)
    ]


def _without_notes(trial: RecordedTrial) -> RecordedTrial:
    if not any(seat.notes for seat in trial.seats):
        return trial
    seats = [seat.model_copy(update={"notes": None}) for seat in trial.seats]
    return trial.model_copy(update={"seats": seats})


def done_without_seed(match: Match, results: Sequence[TrialResult], *, standard: bool) -> Done:
    return summarise(match, results, standard=standard).model_copy(update={"seed": None})


def _entrant(
    job: Job, match: Match, side: int, connected: Mapping[int, Callable[[Match], Player]]
) -> Entrant:
    source = job.sources[side]
    player = connected[side](match) if side in connected else Player("", source.house)
    player.name, player.is_entrant = side_name(side), True
    if side in connected:
        return Connected(player) if isinstance(player, LockstepBot) else Entrant(player)
    if source.command or source.archive:
        may_retry = job.attempt < RETRIES_AFTER_KILL
        return HostedEntrant(player, source, job.host, match.cap, blames_host_for_kill=may_retry)
    if source.erased:
        player.verdict = ABSENT
    return Entrant(player)


def _side_result(entrant: Entrant, side: EntrantResult) -> SideResult:
    trials = [
        TrialScore(each.trial, each.score, each.late_steps, each.verdict) for each in side.trials
    ]
    if not isinstance(entrant, HostedEntrant):
        return SideResult(trials, ms_a_step=side.ms_a_step)
    problem = side.failure.problem if side.failure else None
    return SideResult(trials, side.started, side.ms_a_step, problem, *entrant.logs())
