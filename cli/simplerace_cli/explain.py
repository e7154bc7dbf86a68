"""`simplerace explain`."""

import json
import secrets
import tempfile
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from simplerace_cli import extras, reports
from simplerace_cli import practice_options as flags
from simplerace_cli.practising import practise
from simplerace_cli.terminal import GameName, note, out, say
from simplerace_errors import UserError
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.game import Game
from simplerace_protocol import MAX_LANES
from simplerace_server.explanation import Explanation
from simplerace_server.explanation import explain as explain_trials
from simplerace_server.replay import Replay

TRIALS = 30
MAX_TRIALS = 1000


def explain(
    bot: Annotated[str, Argument(metavar="BOT", help=flags.BOT)],
    beside: Annotated[
        str | None,
        Option(metavar="BOT", help="Measure the costs beside this bot, not the strongest one."),
    ] = None,
    trials: Annotated[
        int | None,
        Option(min=1, max=MAX_TRIALS, metavar="N", help="For each condition; 30 unless given."),
    ] = None,
    game: GameName = DEFAULT_GAME,
    seed: flags.Seed = None,
    lanes: flags.Lanes = MAX_LANES,
    job_count: flags.Jobs = None,
    rule: flags.RuleChanges = None,
    map_file: flags.MapFile = None,
    as_json: Annotated[bool, Option("--json", help="Print only the findings, as JSON.")] = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write the page here, and do not open it.")
    ] = None,
) -> None:
    """Say where a bot loses its points, and show it."""
    found_game = find_game(game)
    if beside and not found_game.faults:
        raise UserError(f"{game} shows only a bot's worst trials; leave out --beside")
    if html and not html.parent.is_dir():
        raise UserError(f"there is no folder {html.parent} for the page; make it first")
    options = flags.Options(found_game, lanes, job_count, None, False, False, False, None, True)
    requested = {
        "mode": "score",
        "trials": trials or min(TRIALS, found_game.standard_trials),
        "seed": secrets.randbits(128) if seed is None else seed,
        "trial": None,
        "rules": flags.parse_rules(found_game, rule, map_file),
    }
    if found_game.faults and not beside and find_spec("numba"):
        beside = found_game.faults.strong_rival
    own = practise([bot], requested, options, also_needed=[beside] if beside else [])
    rival = practise([beside], requested, options).replay() if beside else None
    late_steps = {each.trial: each.late_steps for each in own.outcomes[0].trials}
    found_game.compile(own.match.steps)
    found = explain_trials(own.replay(), late_steps, rival)
    page = _write_page(own.bots[0].name, found, own.replay(), html) if html or not as_json else None
    if as_json:
        print(json.dumps(_as_json(found, own.match.seed)))
        return
    _print(found_game, found, page)
    reports.print_seed(own.outcomes[0].done)
    if page and out.is_terminal and not html:
        webbrowser.open(page.as_uri())


def _write_page(name: str, found: Explanation, replay: Replay, path: Path | None) -> Path | None:
    if reason := extras.missing("web"):
        if path:
            raise UserError(f"there is no page, because {reason}")
        note(f"There is no page of plots, because {reason}")
        return None
    from simplerace_web.explanations import explanation_file

    path = path or Path(tempfile.mkdtemp(prefix="simplerace-"), "explanation.html")
    path.write_text(explanation_file(name, found, replay), encoding="utf-8")
    return path.resolve()


def _as_json(found: Explanation, seed: int) -> dict[str, Any]:
    return {
        **vars(found),
        "seed": hex(seed),
        "findings": [
            each._asdict() | {"moment": each.moment and each.moment._asdict()}
            for each in found.findings
        ],
        "worst": [each._asdict() for each in found.worst],
    }


def _print(game: Game, found: Explanation, page: Path | None) -> None:
    def watch(trial: int, step: int) -> str:
        return f": {page.as_uri()}#trial={trial}&step={step}" if page else f", from step {step}."

    say(found.summary)
    for number, each in enumerate(found.costly, 1):
        say(f"\n{number}. {each.title} costs {game.words.amount(round(each.cost, 1))} a trial.")
        steps = f"{each.steps:.0f} steps on this for each point, and {found.rival}"
        say(f"   Your bot spends {steps} spends {each.rival_steps:.0f}.")
        say(f"   {each.advice}")
        if each.moment:
            say(f"   Watch it in trial {each.moment.trial}{watch(*each.moment[:2])}")
    if found.rival and found.rest >= 0.5:
        rest = game.words.amount(round(found.rest, 1))
        say(f"\nAnother {rest} go in ordinary driving, such as the way that it takes turns.")
    say("\nThese were its worst trials.")
    for trial in found.worst:
        scored = f"In trial {trial.trial} it scored {game.words.amount(trial.score)}."
        say(" ".join([f"  {scored}", *trial.ending]))
    say(f"\nThe plots and these moments are in {page}" if page else "")
