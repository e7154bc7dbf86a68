"""Launching bots and playing them, on a server of our own or on another."""

import asyncio
import logging
import os
import secrets
import threading
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import NoReturn

from simplerace_cli.practice import launching
from simplerace_cli.practice.launching import FINAL_OUTPUT_SECONDS, BotFailed
from simplerace_cli.practice.relay import Relay
from simplerace_games import DEFAULT_GAME, GAMES
from simplerace_games.game import Batch, Game
from simplerace_protocol import Fault
from simplerace_protocol.address import Address
from simplerace_protocol.errors import UserError
from simplerace_protocol.framing import Message
from simplerace_protocol.messages import Done, End, Play
from simplerace_protocol.records import TrialResult
from simplerace_server.clock import Clock
from simplerace_server.launch import verdicts
from simplerace_server.launch.playing import Entrant, play_entrants
from simplerace_server.launch.starting import Program
from simplerace_server.launch.verdicts import Moment
from simplerace_server.launch.workers import Advance
from simplerace_server.play import practice
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Match, Player, Watcher
from simplerace_server.play.practice import BotResult, Plan
from simplerace_server.play.remote import RealtimeBot
from simplerace_server.play.scoring import summarise

log = logging.getLogger(__name__)


def compile_rules(game: Game, steps: float) -> None:
    """Compile the game's rules, and explain the wait if there is one."""
    timer = threading.Timer(3, log.info, ["Compiling. This is slow only the first time."])
    timer.start()
    try:
        game.compile(steps)
    finally:
        timer.cancel()
        timer.join()  # a fork may follow, which is safe only with no other thread


class StepCounter(Watcher):
    reads_sensors = False

    def __init__(self, advance: Advance) -> None:
        self._advance = advance
        self._unreported = self._lanes = self.most_lanes = 0
        self._enough = 1

    def started(self, match: Match, trials: range, seated: list[Player], batch: Batch) -> None:
        self._lanes = len(trials)
        self._enough = 1 if match.realtime else 100
        self.most_lanes = max(self.most_lanes, self._lanes)

    def stepped(self) -> None:
        self._unreported += self._lanes
        if self._unreported >= self._enough:
            self._advance(self._unreported)
            self._unreported = 0


class LocalEntrant(Entrant):
    """A bot that runs with no sandbox. Its failure is the command's error."""

    def __init__(self, program: Program, debug: bool) -> None:
        super().__init__(Player(program.name))
        self.can_repeat = not (debug or program.waits_for)  # a person is at the other end
        self._program, self._debug = program, debug
        self._stack = AsyncExitStack()
        self.starts = self.printed = 0

    async def start(self) -> None:
        self.starts += 1
        started = launching.started(self._program, self._debug)
        self._launched = await self._stack.enter_async_context(started)

    async def seat(self, match: Match) -> Player:
        self._game, launched = match.game, self._launched
        compile_rules(match.game, match.steps)  # while the bot loads
        hello = launched.hello(Clock())
        self._connection = await launching.wait_for_hello(
            self._program, launched, hello, self._debug
        )
        self._connection.send_model(practice.welcome(match.game))
        return (RealtimeBot if match.realtime else LockstepBot)(self._connection, match)

    async def diagnose(self, moment: Moment | None) -> NoReturn:
        program, process = self._program, self._launched.process
        await process.wait_for_output(FINAL_OUTPUT_SECONDS)
        if (own := self._connection.hello.game) in GAMES.keys() - {DEFAULT_GAME, self._game.name}:
            raise BotFailed("wrong_game", f"{program.name} is a bot for {own}", f"use --game {own}")
        failure = verdicts.of_fault(self._connection.ended.result(), process, moment)
        raise launching.failed(program, process, failure, moment, played=True)

    async def finish(self, done: Done) -> None:
        self._connection.send_model(done)
        self._connection.finish()
        await self._launched.process.wait_for_output(FINAL_OUTPUT_SECONDS)
        self.printed = self._launched.process.log.size

    async def stop(self) -> None:
        await self._stack.aclose()


async def play_locally(
    bots: Sequence[Program], planned: Plan, watchers: Sequence[Watcher], debug: bool
) -> tuple[list[BotResult], int]:
    """Each bot's outcome, and how many bytes the first printed. A house bot needs no process."""
    match = planned.match
    entrants = [
        LocalEntrant(bot, debug)
        if bot.folder or bot.name not in match.game.house_bots
        else Entrant(Player(bot.name, bot.name))
        for bot in bots
    ]
    local = [each for each in entrants if isinstance(each, LocalEntrant)]
    if not local:
        compile_rules(match.game, match.steps)
    others = map(Entrant, planned.opponents())
    # In a task of its own, so that no step has to resume all its callers.
    sides = await asyncio.create_task(
        play_entrants(match, [*entrants, *others], Clock(), watchers, standard=planned.standard)
    )
    if any(each.starts > 1 for each in local):
        log.warning(
            "a bot failed among other trials, but in no trial that was played alone, so all count. "
            "Look for state that its trials share, or for a failure that happens at random."
        )
    outcomes = [
        BotResult(
            summarise(match, side.trials, standard=planned.standard), side.trials, side.ms_a_step
        )
        for side in sides[: len(bots)]
    ]
    return outcomes, local[0].printed if entrants[0] in local else 0


async def play_on_server(
    bots: Sequence[Program],
    address: Address,
    game: Game,
    request: Play,
    lanes: int,
    advance: Advance,
    debug: bool,
) -> BotResult:
    play = request.model_dump(exclude_unset=True, exclude={"seed"})
    play["seed"] = None if request.seed is None else hex(request.seed)
    if request.trial and len(request.trial) == 1:  # a server before 2.0.0 takes no list
        play["trial"] = request.trial[0]
    teams_token = os.environ.get("SIMPLERACE_TOKEN") or None
    if len(bots) == 2:
        play["room"] = secrets.token_hex(8)
    async with AsyncExitStack() as stack:
        sides = []
        for number, bot in enumerate(bots):
            reader = _MessageReader(advance, quiet=len(bots) == 2, counts=number == 0)
            hello = {"name": bot.name, "token": teams_token, "game": game.name, "play": play}
            relay = Relay(address, hello, lanes, reader.see)
            launched = await stack.enter_async_context(launching.started(bot, debug))
            accepted = relay.accept(launched)
            conversation = await launching.wait_for_hello(bot, launched, accepted, debug)
            stack.callback(conversation.cancel)
            sides.append((bot, launched.process, conversation, reader))
        outcomes = []
        for bot, process, conversation, reader in sides:
            try:
                done = Done.model_validate(await conversation)
            except Fault as fault:
                if fault.code in ("busy", "unauthorized", "shutdown"):  # no fault of the bot's
                    raise UserError(fault.code, f"{fault.message} ({fault.code})") from None
                await process.wait_for_output(FINAL_OUTPUT_SECONDS)
                failure = verdicts.of_fault(fault, process, None)
                raise launching.failed(bot, process, failure, played=True) from None
            await process.wait_for_output(FINAL_OUTPUT_SECONDS)
            outcomes.append(BotResult(done, reader.trials))
    return outcomes[0]


class _MessageReader:
    """Takes progress and results from the messages that another server sends to a bot."""

    def __init__(self, advance: Advance, *, quiet: bool, counts: bool) -> None:
        self._advance, self._quiet, self._counts = advance, quiet, counts
        self._lanes, self._reason = 0, ""
        self.trials: list[TrialResult] = []

    def see(self, message: Message) -> None:
        match message["type"]:
            case "start":
                self._lanes = message["lanes"]
            case "frame" | "frames" if self._counts:
                self._advance(self._lanes)
            case "end":
                self.trials += End.model_validate(message).trials
            case "waiting" if not self._quiet and message["reason"] != self._reason:
                self._reason = message["reason"]
                log.info("%s", self._reason)
