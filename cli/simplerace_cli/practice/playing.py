"""Launching bots and playing them, on a server of our own or on another."""

import logging
import os
import secrets
import threading
from collections.abc import Sequence
from contextlib import AsyncExitStack

from simplerace_cli.practice import launching
from simplerace_cli.practice.launching import FINAL_OUTPUT_SECONDS, BotFailed
from simplerace_cli.practice.relay import Relay
from simplerace_games import DEFAULT_GAME, GAMES
from simplerace_games.game import Batch, Game
from simplerace_protocol import Fault
from simplerace_protocol.address import Address
from simplerace_protocol.errors import UserError
from simplerace_protocol.framing import Message
from simplerace_protocol.messages import Done, End, Play, TrialResult
from simplerace_server.clock import Clock
from simplerace_server.launch.processes import Process
from simplerace_server.launch.starting import Program
from simplerace_server.launch.workers import Advance
from simplerace_server.play import practice
from simplerace_server.play.match import Match, Player, Watcher
from simplerace_server.play.practice import BotResult, Plan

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


async def play_locally(
    bots: Sequence[Program], planned: Plan, watchers: Sequence[Watcher], debug: bool
) -> tuple[list[BotResult], int]:
    """Each bot's outcome, and how many bytes the first printed. A house bot needs no process."""
    game, clock = planned.match.game, Clock()
    async with AsyncExitStack() as stack:
        launched = {
            number: await stack.enter_async_context(launching.started(bot, debug))
            for number, bot in enumerate(bots)
            if bot.folder or bot.name not in game.house_bots
        }
        compile_rules(game, planned.match.steps)
        connections = {
            number: await launching.wait_for_hello(bots[number], each, each.hello(clock), debug)
            for number, each in launched.items()
        }
        for connection in connections.values():
            connection.send_model(practice.welcome(game))
        entrants = [connections.get(number, bot.name) for number, bot in enumerate(bots)]
        outcomes = await practice.run(planned, entrants, watchers)
        for number, connection in connections.items():
            bot, process, outcome = bots[number], launched[number].process, outcomes[number]
            await process.wait_for_output(FINAL_OUTPUT_SECONDS)
            if fault := connection.ended.result():
                if (own := connection.hello.game) in GAMES.keys() - {DEFAULT_GAME, game.name}:
                    raise BotFailed(
                        "wrong_game",
                        f"{bot.name} is a bot for {own}",
                        f"use --game {own}",
                        process=process,
                    )
                failed = (each.trial for each in outcome.trials if each.verdict != "ok")
                # A fault ends all lanes together, and does not say which one caused it.
                one_lane = min(connection.lanes, planned.match.lanes) == 1
                raise _failure(bot, process, fault, next(failed, None) if one_lane else None)
    return outcomes, launched[0].process.log.size if 0 in launched else 0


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
                raise _failure(bot, process, fault, None) from None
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


def _failure(bot: Program, process: Process, fault: Fault, trial: int | None) -> BotFailed:
    fault = process.gateway_fault or fault
    if fault.code == "closed" and process.exit.done() and "(closed)" not in process.log.text():
        cause = f"exited with code {process.exit.result()} before its trials were over"
    else:
        cause = f"was stopped: {fault.message} ({fault.code})"
    return BotFailed(fault.code, f"{bot.name} {cause}", process=process, trial=trial, played=True)
