"""The rules that span several settings. Each mistake names the one that is best changed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, get_args

from simplerace_games import find_game
from simplerace_games.game import Game
from simplerace_league.course.milestones import GoalKind
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import mistake_at
from simplerace_server.play.practice import MAX_STEPS

if TYPE_CHECKING:
    from simplerace_league.settings.model import GoalSettings, Settings

Mistakes = Iterator[UserError]

_MAKE_EVEN = "make it even, so that half are in each seat"


def conflicts(settings: "Settings") -> Mistakes:
    """Find every such mistake. After a lenient reading, a required value may be None."""
    game = find_game(settings.game)
    if settings.registration == "code" and not settings.registration_code.strip():
        yield _conflict(
            "registration_code", "signing up needs a code", "give one for teams to type"
        )
    entries, updates = settings.entries_close, settings.updates_close
    if entries and updates and updates < entries:
        yield _conflict(
            "updates_close", "it is before the last date for new teams", "make it later"
        )
    if settings.finals_trials % 2 and game.seats > 1:
        yield _conflict("finals_trials", "the number is odd", _MAKE_EVEN)
    yield from _wrong_rules("rules", settings.rules, game)
    yield from _wrong_rules("finals_rules", settings.finals_rules, game)
    yield from _too_long("trials", settings.trials * len(game.conditions), settings.rules, game)
    heats = 1 if game.seats > 1 else settings.finalists - 1
    finals_rules = settings.rules | settings.finals_rules
    yield from _too_long("finals_trials", settings.finals_trials * heats, finals_rules, game)
    yield from _in_the_ladder(settings, game)
    yield from _in_the_milestones(settings, game)


def _conflict(key: str, cause: str, remedy: str) -> UserError:
    return mistake_at(key, UserError("conflicting_settings", cause, remedy))


def _wrong_rules(table: str, rules: dict[str, Any], game: Game) -> Mistakes:
    for key, value in rules.items():
        try:
            game.rules({key: value})
        except UserError as error:
            mistake = mistake_at(table, error)
            mistake.fields = {f"{table}.{key}": error.remedy or error.cause}
            yield mistake


def _too_long(key: str, trials: int, rules: dict[str, Any], game: Game) -> Mistakes:
    try:
        steps = game.rules(rules).steps * trials
    except UserError:  # _wrong_rules reports that
        return
    if steps > MAX_STEPS:
        remedy = f"lower one of them, so that it is at most {MAX_STEPS:,}"
        yield _conflict(key, f"trials × steps is {steps:,}", remedy)


def _in_the_ladder(settings: "Settings", game: Game) -> Mistakes:
    if settings.ladder.on and game.seats < 2:
        yield _conflict("ladder.on", f"{game.name} has only one seat", "turn the ladder off")
    if settings.ladder_trials % 2:
        yield _conflict("ladder.trials", "the number is odd", _MAKE_EVEN)
    if settings.ladder.on:
        yield from _too_long("ladder.trials", settings.ladder_trials, settings.rules, game)
    if settings.finalists_from == "ladder" and not settings.ladder.on:
        yield _conflict("finalists_from", "the ladder is off", "turn it on, or use the scores")
    if settings.finalists_from == "ladder" and settings.entry != "hosted":
        yield _conflict("finalists_from", "connected teams are not on the ladder", "use the scores")


def _in_the_milestones(settings: "Settings", game: Game) -> Mistakes:
    if settings.milestones and settings.entry == "connected":
        cause = "milestones play code that was handed in"
        yield _conflict("milestones", cause, "remove them, or let teams upload their bots")
    names = set()
    for place, milestone in enumerate(settings.milestones):
        key = f"milestones.{place}"
        name = (milestone.name or "").casefold()
        if name in names:
            yield _conflict(
                f"{key}.name", "another milestone has the same name", "choose a new one"
            )
        names.add(name)
        yield from _wrong_rules(f"{key}.rules", milestone.rules, game)
        trials = (milestone.trials or settings.trials) * len(game.conditions)
        yield from _too_long(f"{key}.trials", trials, settings.rules | milestone.rules, game)
        for number, goal in enumerate(milestone.goals or []):
            yield from _in_a_goal(f"{key}.goals.{number}", goal, settings, game)


def _in_a_goal(key: str, goal: "GoalSettings", settings: "Settings", game: Game) -> Mistakes:
    if len(goal.kinds) != 1:
        cause = f"the goal has {' and '.join(goal.kinds) or 'only points'}"
        yield _conflict(
            key, cause, f"give each goal exactly one of {', '.join(get_args(GoalKind))}"
        )
    if goal.beats and game.seats < 2:
        yield _conflict(f"{key}.beats", f"{game.name} has only one seat", "compare scores instead")
    if goal.ladder_place and not settings.ladder.on:
        yield _conflict(f"{key}.ladder_place", "the ladder is off", "turn it on")
    if goal.finals_place and settings.finalists < 2:
        yield _conflict(f"{key}.finals_place", "there are no finals", "have 2 or more finalists")
    if goal.between:
        nothing, everything = goal.between
        if nothing == everything or (everything > nothing) != game.higher_wins:
            better = "higher" if game.higher_wins else "lower"
            cause = "the second score, which earns all the points, is no better than the first"
            yield _conflict(f"{key}.between", cause, f"make it the {better} one")
