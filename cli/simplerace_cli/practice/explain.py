"""`simplerace explain`."""

import json
import tempfile
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import simplerace
from simplerace._explaining import ExplanationResult, choose_rival, usual_trials
from simplerace_cli.outputs import check_output
from simplerace_cli.practice import options as flags
from simplerace_cli.practice import runs
from simplerace_cli.practice.printing import print_seed
from simplerace_cli.terminal import GameName, has_web, out, say
from simplerace_games import DEFAULT_GAME
from simplerace_games.game import Game
from simplerace_protocol import MAX_LANES
from simplerace_server.play.explanation import Explanation

MAX_TRIALS = 1000


def explain(
    bot: Annotated[str, Argument(metavar="BOT", help=flags.BOT)],
    beside: Annotated[
        str | None,
        Option(
            metavar="BOT",
            help="The stronger bot to measure yours against. By default this is the strongest "
            "built-in bot.",
        ),
    ] = None,
    trials: Annotated[
        int | None,
        Option(
            min=1,
            max=MAX_TRIALS,
            metavar="N",
            help="How many trials to play in each condition. By default at most 30 are played.",
        ),
    ] = None,
    game: GameName = DEFAULT_GAME,
    seed: flags.Seed = None,
    lanes: flags.Lanes = MAX_LANES,
    job_count: flags.Jobs = None,
    rule: flags.RuleChanges = None,
    map_file: flags.MapFile = None,
    as_json: Annotated[bool, Option("--json", help="Print only the findings, as JSON.")] = False,
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the page in this file instead of opening it."),
    ] = None,
) -> None:
    """Say where a bot loses its points.

    It plays your bot and a stronger one on the same trials, names the mistakes that cost the most,
    and opens a page that shows them. In games other than simplerace, it shows only the worst
    trials.
    """
    check_output(html, "page", [bot, beside, map_file])
    options = flags.options(game, lanes, job_count, record=True)
    trials = trials or usual_trials(options.game)
    request = flags.request(options.game, rule, map_file, mode="score", trials=trials, seed=seed)
    rival = choose_rival(options.game, beside or None)
    with flags.explaining_failure(request, options):
        runs.require_bots([rival] if rival else [], options.game)
        own = runs.run([bot], request, options)
        rivals = runs.run([rival], request, options).evaluation() if rival else None
    result = simplerace.explain(own.evaluation(), beside=rivals)
    page = _write_page(result, html) if html or not as_json else None
    if as_json:
        print(json.dumps(result))
        return
    _print(options.game, result.found, page)
    print_seed(own.outcomes[0].done)
    if page and out.is_terminal and not html:
        webbrowser.open(page.as_uri())


def _write_page(result: ExplanationResult, path: Path | None) -> Path | None:
    if not has_web("there is no page of plots", required=bool(path)):
        return None
    path = path or Path(tempfile.mkdtemp(prefix="simplerace-"), "explanation.html")
    path.write_text(result.page(), encoding="utf-8")
    return path.resolve()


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
            where = watch(each.moment.trial, each.moment.step)
            say(f"   Watch it in trial {each.moment.trial}{where}")
    if found.rival and found.rest >= 0.5:
        rest = game.words.amount(round(found.rest, 1))
        say(f"\nIt loses another {rest} in ordinary driving, such as the way that it turns.")
    say("\nThese were its worst trials.")
    for trial in found.worst:
        scored = f"It scored {game.words.amount(trial.score)}."
        lines = trial.ending if game.words.ending_has_scores else [scored, *trial.ending]
        say(f"  Trial {trial.trial}: {' '.join(lines)}")
    say(f"\nThe plots and these moments are in {page}" if page else "")
