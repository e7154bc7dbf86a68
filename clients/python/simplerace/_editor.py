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
from typing import Any, NamedTuple, NoReturn

import simplerace
from simplerace._bots import kind_of
from simplerace._connection import SimpleraceError
from simplerace._local import LocalBot, finish
from simplerace._notes import NoteTaker
from simplerace_games import find_game
from simplerace_games.game import Batch, Game
from simplerace_games.notes import Fields
from simplerace_protocol.errors import UserError
from simplerace_protocol.records import TrialResult, parse_seed
from simplerace_server.clock import Clock
from simplerace_server.play.animation import Camera, Side
from simplerace_server.play.blocks import score_blocks
from simplerace_server.play.comparison import Comparison, Paired, compare_trials
from simplerace_server.play.match import Block, Match, Player, Watcher, distinct_names, play
from simplerace_server.play.scoring import by_condition, overall

FILE = "bot.py"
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


class _Nowhere(io.TextIOBase):
    """Drops what is printed. The page shows the notes that are made of it."""

    def write(self, text: str) -> int:
        return len(text)


class _Played(NamedTuple):
    results: list[list[TrialResult]]  # of each player, or none after an error
    notes: list[Fields]
    error: Json | None


class _RunCalled(BaseException):
    """Ends the file at its call of `run`."""

    def __init__(self, bot: Any, arrays: bool, game: str | None) -> None:
        self.bot, self.arrays, self.game = bot, arrays, game


def _run(bot: Any, *, arrays: bool = False, game: str | None = None, **_: object) -> NoReturn:
    kind_of(bot, arrays)  # so that a wrong bot is an error in this line of the file
    raise _RunCalled(bot, arrays, game)


@contextmanager
def _as_a_new_program(seed: int) -> Iterator[ModuleType]:
    """Give the file its own module, folder and output, and put back what it may have changed."""
    main, depth = ModuleType("__main__"), sys.getrecursionlimit()
    main.__file__ = FILE
    random.seed(seed)  # the same seed shows the same trial again
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        redirect_stdout(_Nowhere()),
        redirect_stderr(_Nowhere()),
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


def _load(code: str, main: ModuleType, match: Match) -> LocalBot:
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


def _play(code: str, match: Match, house: Sequence[str], progress: _Progress) -> _Played:
    """Run the file and play its bot. The notes of its top level belong to step 0."""
    top_level = NoteTaker([0] if match.noted else [], lanes=1)
    bot, results, error = None, [], None
    try:
        with _as_a_new_program(match.seed) as main:
            bot = top_level.around(_load, 0)(code, main, match)
            players = [bot, *(Player(name, name) for name in house)]
            results = finish(play(match, players, Clock(), [progress]))
    except BaseException as raised:  # a bot may call exit()
        error = _described(raised, progress.step)
    notes = [[0, *note] for _lane, *note in top_level.take()]
    if bot and bot.notes.of_lane:
        bot.keep_unsent_notes(progress.step or 0)
        notes += bot.notes.of_lane[0]
    return _Played(results, notes, error)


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
    match = Match(game, rules, parse_seed(request["seed"]), [block], noted=[0])
    camera = Camera(game, rules)
    names, animation = distinct_names(["bot", *house]), None

    def unfinished() -> Json:
        return camera.finish([Side(name, "ok") for name in names], 0) | {"ending": None}

    progress = _Early(camera, lambda: tell(json.dumps({"early": unfinished()})))
    results, notes, error = _play(request["code"], match, house, progress)
    if results:
        sides = [Side(name, "ok", own[0].score) for name, own in zip(names, results, strict=True)]
        animation = camera.finish(sides, 0)
    elif progress.step is not None:
        animation = unfinished()
    return {"animation": animation, "notes": notes, "error": error}


def _score(game: Game, rules: Any, request: Json) -> Json:
    affordable = SCORE_STEPS // (rules.steps * len(game.conditions))
    blocks, house = score_blocks(game, min(max(affordable, FEWEST_TRIALS), game.standard_trials))
    match = Match(game, rules, parse_seed(request["seed"]), blocks)
    results, _, error = _play(request["code"], match, house, _Progress())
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
