"""Where a bot loses its points, for `simplerace.explain` and its command."""

from typing import Any

from simplerace._learning import evaluate
from simplerace._notebook import NotebookReplay, in_frame, web_module
from simplerace._scoring import Evaluation, play_here
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.game import Game
from simplerace_protocol import MAX_LANES
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import has_extra
from simplerace_server.play import explanation
from simplerace_server.play.explanation import Explanation, own_seat
from simplerace_server.play.match import Block, Match
from simplerace_server.play.replay import Recorder, Replay, batches

TRIALS = 30


class ExplanationResult(dict[str, Any]):
    """The keys of `explain --json`, with the `replay` that they describe."""

    def __init__(self, name: str, found: Explanation, replay: Replay) -> None:
        super().__init__(
            vars(found),
            seed=hex(replay.seed),
            findings=[
                each._asdict() | {"moment": each.moment and each.moment._asdict()}
                for each in found.findings
            ],
            worst=[each._asdict() for each in found.worst],
        )
        self.name, self.found, self.replay = name, found, NotebookReplay.of(replay)

    def page(self) -> str:
        """The plots and the viewer, as a page that needs no other file."""
        return str(web_module("explanations").explanation_file(self.name, self.found, self.replay))

    def _repr_html_(self) -> str:
        return in_frame(self.found.summary, self.page)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.found.summary)


def usual_trials(game: Game) -> int:
    return min(TRIALS, game.standard_trials)


def choose_rival(game: Game, beside: Any) -> Any:
    """The bot to play beside the explained one, or None if a house bot or no bot will do."""
    if beside is None:
        return game.faults.strong_rival if game.faults and has_extra("fast") else None
    if not game.faults:
        raise UserError(
            "conflicting_options",
            f"in {game.name}, explain shows only a bot's worst trials, and compares it with "
            "no other bot",
            "name no bot to play beside it",
        )
    return beside


def explain(bot: Any, beside: Any, options: dict[str, Any]) -> ExplanationResult:
    arrays = options.pop("arrays", False)
    if not isinstance(bot, Evaluation | Replay):
        game = find_game(options.get("game", DEFAULT_GAME))
        beside = choose_rival(game, beside)
        options["trials"] = options.get("trials") or usual_trials(game)
        options["replay"] = options.get("replay") or True
        bot = evaluate(bot, arrays=arrays, **options)
    elif options:
        raise UserError(
            "conflicting_options",
            "these trials have been played already",
            f"leave out {', '.join(options)}",
        )
    own = _replay_of(bot)
    game = find_game(own.game)
    beside = choose_rival(game, beside)
    game.compile(game.rules(own.rules).steps * len(own.trials))
    rows = bot.rows if isinstance(bot, Evaluation) else []
    late_steps = {each["trial"]: each["late_steps"] for each in rows}
    rival = None if beside is None else _rivals_replay(own, beside, arrays)
    first = own.trials[0]
    name = bot.name if isinstance(bot, Evaluation) else first.seats[own_seat(own, first)].name
    return ExplanationResult(name, explanation.explain(own, late_steps, rival), own)


def _replay_of(played: Evaluation | Replay) -> Replay:
    """The replay, if it is that of one bot among house bots."""
    replay = played.replay if isinstance(played, Evaluation) else played
    if replay is None:
        raise UserError("no_replay", "this result has no replay", "give evaluate replay=True")
    for trial in replay.trials:
        seats = [number for number, seat in enumerate(trial.seats) if not seat.house]
        if len(seats) > 1 or (any(seats) and not replay.scores_every_seat):
            raise UserError(
                "too_many_bots",
                "explain cannot tell which of the bots in this replay is yours",
                "give it a score, or a race against a house bot",
            )
    return replay


def _rivals_replay(own: Replay, rival: Any, arrays: bool) -> Replay:
    """Play the rival in the first seat of the same trials, unless it has played them."""
    if isinstance(rival, Evaluation | Replay):
        replay = _replay_of(rival)
        if _trials_of(replay) != _trials_of(own):
            raise UserError(
                "trials_differ",
                "the two bots did not play the same trials",
                "play both bots with the same game, seed, rules, trials and opponent",
            )
        return replay
    game, bots, blocks = find_game(own.game), [rival], []
    for trials in batches(own.trials, MAX_LANES):
        house = [seat.house for seat in trials[0].seats[1:]]
        lineup = (0, *range(len(bots), len(bots) + len(house)))
        blocks.append(Block(range(trials[0].trial, trials[-1].trial + 1), lineup))
        bots += house
    recorder = Recorder()
    play_here(Match(game, game.rules(own.rules), own.seed, blocks), bots, arrays, recorder)
    return recorder.replay()


def _trials_of(replay: Replay) -> object:
    opponents = {each.trial: [seat.house for seat in each.seats[1:]] for each in replay.trials}
    return replay.game, replay.seed, replay.rules, opponents
