"""A job is some trials of a run, with all that it takes to play them on any machine."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from simplerace_games import find_game
from simplerace_games.registry import Origin
from simplerace_league.contest.ranking import ABSENT
from simplerace_league.play.recording import Playback, Recording, recording_of
from simplerace_league.records import (
    STARTER,
    Entry,
    JobResult,
    Run,
    RunSettings,
    SideResult,
    TrialScore,
    plan_of,
    side_name,
)
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import HostedBot, HostFault, Source
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Done, TrialResult
from simplerace_server.clock import Clock, run_loop
from simplerace_server.launch import bundle
from simplerace_server.launch import starters as kits
from simplerace_server.play.budget import Cap
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Block, Match, Player, play
from simplerace_server.play.replay import Recorder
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
    seconds: float | None = None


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
    house = plan_of(league.game, run.kind, run.settings.trials).house_bots
    host = Host.of(league.settings, league.folder)
    origin = Origin.of(league.game)
    recording = recording_of(league.game, run.settings, run.seed) if run.kind == "answers" else None
    if recording and sources[0].house:  # a house bot acts inside the game, which is not played here
        sources = [Source(command=builtin(league.game.name, sources[0].house))]
    return Job(
        origin.game, run.settings, run.seed, block, sources, house, host, attempt, recording, origin
    )


def work(job: Job) -> JobResult:
    return run_loop(prepare_and_play(job))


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
    match = Match(game, game.rules(settings.rules), job.seed, [job.block], cap)
    playback = None
    if job.recording:
        playback = Playback(game, job.recording)
        match = replace(match, game=playback.game, blocks=job.recording.blocks)
    async with AsyncExitStack() as stack:
        hosted = {
            side: HostedBot(source, job.host, stack)
            for side, source in enumerate(job.sources)
            if source.command or source.archive
        }
        players = []
        for side, source in enumerate(job.sources):
            player = Player("", source.house)
            if side in connected:
                player = connected[side](match)
            elif source.erased:
                player.verdict = ABSENT
            elif side in hosted:
                player = await hosted[side].seat(match)
            player.name, player.is_entrant = side_name(side), True
            players.append(player)
        recorder = Recorder()
        everyone = players + [Player(name, name) for name in job.house]
        results = await play(match, everyone, clock, [] if playback else [recorder])
        sides = [
            await _side_result(job, match, player, trials, hosted.get(side))
            for side, (player, trials) in enumerate(zip(players, results, strict=False))
        ]
    if playback:
        return JobResult(sides, None, playback.answers())
    return JobResult(sides, recorder.replay().to_bytes() if recorder.trials else None)


def done_without_seed(match: Match, results: Sequence[TrialResult], *, standard: bool) -> Done:
    return summarise(match, results, standard=standard).model_copy(update={"seed": None})


async def _side_result(
    job: Job, match: Match, player: Player, results: list[TrialResult], bot: HostedBot | None
) -> SideResult:
    trials = [TrialScore(each.trial, each.score, each.late_steps, each.verdict) for each in results]
    speed = player.ms_a_step if isinstance(player, LockstepBot) else None
    if bot is None:
        return SideResult(trials, ms_a_step=speed)
    problem = None
    if any(each.verdict != "ok" for each in trials):
        failure = await bot.diagnose()
        if bot.was_killed and job.attempt < RETRIES_AFTER_KILL:
            raise HostFault("something outside the league killed a bot")
        problem = failure.problem
        trials = [
            each if each.verdict == "ok" else each._replace(verdict=failure.verdict)
            for each in trials
        ]
    else:
        await bot.finish(done_without_seed(match, results, standard=False))
    finished_a_trial = any(each.verdict == "ok" for each in trials)
    started = isinstance(player, LockstepBot) and (player.has_acted or finished_a_trial)
    return SideResult(trials, started, speed, problem, *bot.logs())
