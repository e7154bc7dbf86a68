"""Plays the file in the editor's page. This runs in a browser, with only the standard library."""

import io
import json
import math
import random
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from contextvars import copy_context
from dataclasses import asdict
from functools import partial
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, NoReturn

import simplerace
from simplerace._bots import kind_of
from simplerace._connection import SimpleraceError
from simplerace._local import LocalBot, finish
from simplerace_games import find_game
from simplerace_games.game import Batch, Game
from simplerace_protocol.errors import UserError
from simplerace_protocol.records import TrialResult, parse_seed
from simplerace_server.clock import Clock
from simplerace_server.play.animation import Camera, Side
from simplerace_server.play.blocks import score_blocks
from simplerace_server.play.comparison import Comparison, Paired, compare_trials
from simplerace_server.play.match import Block, Match, Player, Watcher, distinct_names, play
from simplerace_server.play.scoring import by_condition, overall

FILE = "bot.py"
MOST_PRINTED_LINES, MOST_PRINTED_CHARACTERS = 5000, 200_000  # in one run
MOST_MESSAGE_CHARACTERS = 1000
SCORE_STEPS = 60_000  # a few seconds in a browser
EARLY_SECONDS = 0.4  # after which the page shows what there is of a long trial
FEWEST_TRIALS = 3  # in each condition

Json = dict[str, Any]


class _Progress(Watcher):
    """Counts the steps of the current batch, and shows them to a camera if it has one."""

    def __init__(self, camera: Camera | None = None) -> None:
        self._camera = camera
        self.step: int | None = None

    def started(self, match: Match, trials: range, seated: list[Player], batch: Batch) -> None:
        self._batch, self.step = batch, -1
        self.stepped()

    def stepped(self) -> None:
        self.step = (self.step or 0) + 1
        if self._camera:
            self._camera.see(self._batch)


class _Early(_Progress):
    """Also calls `show` once, if the trial takes long to play."""

    def __init__(self, camera: Camera, show: Callable[[], None]) -> None:
        super().__init__(camera)
        self._show, self._due = show, time.monotonic() + EARLY_SECONDS

    def stepped(self) -> None:
        super().stepped()
        if self.step and time.monotonic() > self._due:
            self._due = math.inf
            self._show()


class _Prints(io.TextIOBase):
    """Keeps the first lines that are printed, each with its step."""

    def __init__(self, progress: _Progress) -> None:
        self._progress = progress
        self._room, self._is_line_open, self._is_full = MOST_PRINTED_CHARACTERS, False, False
        self.lines: list[Json] = []

    def write(self, text: str) -> int:
        if self._is_full:
            return len(text)
        step = self._progress.step or 0
        for part in text[: self._room].splitlines(keepends=True):
            if not (self._is_line_open and self.lines[-1]["step"] == step):
                self.lines.append({"step": step, "text": ""})
            self.lines[-1]["text"] += part.removesuffix("\n")
            self._is_line_open = not part.endswith("\n")
        self._room -= len(text)
        if self._room < 0 or len(self.lines) > MOST_PRINTED_LINES:
            self._is_full = True
            notice = (
                f"The rest is left out, as a run shows at most {MOST_PRINTED_LINES:,} lines and "
                f"{MOST_PRINTED_CHARACTERS:,} characters."
            )
            self.lines[MOST_PRINTED_LINES:] = [{"step": step, "text": notice}]
        return len(text)


class _RunCalled(BaseException):
    """Ends the file at its call of `run`."""

    def __init__(self, bot: Any, arrays: bool, game: str | None) -> None:
        self.bot, self.arrays, self.game = bot, arrays, game


def _run(bot: Any, *, arrays: bool = False, game: str | None = None, **_: object) -> NoReturn:
    kind_of(bot, arrays)  # so that a wrong bot is an error in this line of the file
    raise _RunCalled(bot, arrays, game)


@contextmanager
def _as_a_new_program(prints: _Prints, seed: int) -> Iterator[ModuleType]:
    """Give the file its own module, folder and output, and put back what it may have changed."""
    main, depth = ModuleType("__main__"), sys.getrecursionlimit()
    main.__file__ = FILE
    random.seed(seed)  # the same seed shows the same trial again
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        redirect_stdout(prints),
        redirect_stderr(prints),
        _replaced(sys.modules, "__main__", main),
        _replaced(vars(sys), "stdin", io.StringIO()),
        _replaced(vars(simplerace), "run", _run),
    ):
        try:
            yield main
        finally:
            sys.setrecursionlimit(depth)


@contextmanager
def _replaced(names: dict[str, Any], name: str, value: object) -> Iterator[None]:
    before, names[name] = names[name], value
    try:
        yield
    finally:
        names[name] = before


def _load(code: str, main: ModuleType, match: Match) -> Player:
    game = match.game
    try:
        exec(compile(code, FILE, "exec"), vars(main))
    except _RunCalled as call:
        if call.game not in (None, game.name):
            raise UserError(
                "wrong_game", f"This bot plays {call.game}, not {game.name}", "change its last line"
            ) from None
        welcome = {"game": game.name, "sensors": [*game.sensors], "actions": [*game.actions]}
        return LocalBot(kind_of(call.bot, call.arrays)(call.bot, welcome), match)
    raise UserError("no_bot", "The file never calls run", "end it with run(Bot) or run(act)")


def _play(
    code: str, match: Match, house: Sequence[str], progress: _Progress, prints: _Prints
) -> tuple[list[list[TrialResult]], Json | None]:
    """Return each player's results, or else the error."""
    try:
        with _as_a_new_program(prints, match.seed) as main:
            players = [_load(code, main, match), *(Player(name, name) for name in house)]
            return finish(play(match, players, Clock(), [progress])), None
    except BaseException as error:  # a bot may call exit()
        return [], _described(error, progress.step)


def _described(error: BaseException, step: int | None) -> Json:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == FILE]
    line, message = lines[-1] if lines else None, f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename == FILE:
        line, message = error.lineno, f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, ModuleNotFoundError):
        message = (
            f"This page has no module {error.name}. It has only simplerace and most of Python's "
            "standard library, so a bot that needs more must run on your own computer."
        )
    elif isinstance(error, UserError):
        message = error.sentence
    elif isinstance(error, SimpleraceError):
        message = f"The bot's action was refused: {error.args[1]}."
    return {"message": message[:MOST_MESSAGE_CHARACTERS], "line": line, "step": step}


def _race(game: Game, rules: Any, request: Json, tell: Callable[[str], None]) -> Json:
    game.check_house_bot(request["opponent"])
    house = [request["opponent"]] if request["opponent"] and game.seats > 1 else []
    block = Block(range(1), (0, 1) if house else (0,))
    match = Match(game, rules, parse_seed(request["seed"]), [block])
    camera = Camera(game, rules)
    names, animation = distinct_names(["bot", *house]), None

    def unfinished() -> Json:
        return camera.finish([Side(name, "ok") for name in names], 0) | {"ending": None}

    progress = _Early(camera, lambda: tell(json.dumps({"early": unfinished()})))
    prints = _Prints(progress)
    results, error = _play(request["code"], match, house, progress, prints)
    if results:
        sides = [Side(name, "ok", own[0].score) for name, own in zip(names, results, strict=True)]
        animation = camera.finish(sides, 0)
    elif progress.step is not None:
        animation = unfinished()
    return {"animation": animation, "prints": prints.lines, "error": error}


def _score(game: Game, rules: Any, request: Json) -> Json:
    affordable = SCORE_STEPS // (rules.steps * len(game.conditions))
    blocks, house = score_blocks(game, min(max(affordable, FEWEST_TRIALS), game.standard_trials))
    match = Match(game, rules, parse_seed(request["seed"]), blocks)
    progress = _Progress()
    results, error = _play(request["code"], match, house, progress, _Prints(progress))
    if error:
        return {"error": error}
    own, change = results[0], None
    if request["earlier"]:
        pairs = [
            Paired(each.trial, match.condition_of(each.trial) or "", each.score, earlier)
            for each, earlier in zip(own, request["earlier"], strict=True)
        ]
        found = compare_trials(pairs, higher_wins=game.higher_wins)
        change = asdict(found.difference) | {"sentence": _verdict(found)}
    conditions = by_condition(match, own)
    return asdict(overall(list(conditions.values()))) | {
        "trials": len(own),
        "conditions": {name: asdict(each) for name, each in conditions.items()},
        "change": change,
        "scores": [each.score for each in own],
        "error": None,
    }


def _verdict(found: Comparison) -> str:
    size = f"{abs(found.difference.mean):.2f} ± {found.difference.ci95 or 0:.2f}"
    return {
        "a": f"Your change made the bot better, by {size} a trial.",
        "b": f"Your change made the bot worse, by {size} a trial.",
        "same": "Your change made no difference in any trial.",
        "unclear": f"These trials cannot tell whether your change helped: {size} could be chance.",
    }[found.verdict]


def answer(text: str, tell: Callable[[str], None] = lambda _: None) -> str:
    """Answer a request of runner.js, in JSON. `tell` may get the start of a trial before that."""
    request = json.loads(text)
    game = find_game(request["game"])
    rules = game.rules(request["rules"])
    if request["map"]:  # the server has checked it, which takes pydantic
        rules = rules._replace(map=request["map"])
    action = _score if request["action"] == "score" else partial(_race, tell=tell)
    try:
        return json.dumps(copy_context().run(action, game, rules, request))
    except UserError as error:
        return json.dumps({"error": _described(error, None)})
