"""`simplerace check --game`, on the template with one planted fault each."""

import pytest

from simplerace_cli.checks import games as game_checks
from simplerace_cli.checks.check import check
from simplerace_games import find_game
from simplerace_protocol.errors import UserError
from tests.installing import template

SHORT = ('"whole")] = 300', '"whole")] = 60')
START = "    angle = random.uniform(0, cmath.tau)\n"


@pytest.mark.parametrize(
    ("changes", "case", "advice"),
    [
        ([('1 right", "", -1, 1', '1 right", "", 1, 3')], "all_zeros", "Shift its range"),
        ([('"m/step", -2, 2', '"m/step", 0, 2')], "sensors_keep", "v. was -.*Widen"),
        ([("Action((x > 0)", "Action(3 * (x > 0)")], "house_bots", "for simple, push_x was"),
        ([("return int(is", "return -1 + int(is")], "house_bots", "worst_score"),
        ([("0.9 * state", "0.018 / state.rules.push * state")], "each_rule", "push = 0, .*Zero"),
        ([("random.uniform(2, 6)", "Random().uniform(2, 6)")], "the_same", "second time"),
        ([(START, "    angle = hash('text') % 6\n")], "the_same", "another process"),
        (
            [
                ("def start(", "STARTED = []\n\n\ndef start("),
                (START, f"{START}    STARTED[:] = [angle]\n"),
                ("0.9 * state", "(0.8 + STARTED[0] / 100) * state"),
            ],
            "lanes_do",
            "alone and among others",
        ),
        ([("return int(is", "return Random().random() + int(is")], "a_replay", "another score"),
        ([('"grey"', '"gray"')], "it_can", "'gray' is not a colour"),
        ([("red, blue = state.places", "red, blue = state.places\n    state.speeds[0] = 0j")],
         "it_can", "Change nothing in draw"),
    ],
)  # fmt: skip
def test_a_planted_fault_fails_its_check_with_a_remedy(install, changes, case, advice):
    install("sumo", template("sumo", SHORT, *changes))
    (found,) = (each for each in game_checks.CHECKS if each.__name__.startswith(case))
    with pytest.raises(game_checks.Failed, match=advice):
        found(find_game("sumo"))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (("0.9 * state", "1 / 0 * state"), "ZeroDivisionError: division by zero ("),
        (('0, RING, "grey"', '0, RING / (not is_over(state)), "grey"'), "ZeroDivisionError"),
        (("return push_towards(-s.x", "return 0 and push_towards(-s.x"), "bot careful returned 0"),
        (("    return State(state.rules", "    State(state.rules"), "step returned None"),
        (("return Sensors(", "return list.append([], ("), "sense returned None"),
    ],
)
@pytest.mark.slow
def test_an_error_in_the_game_is_one_line(install, capsys, change, said):
    closed = [("imag, state.ring)", "imag, state.ring))")] if "list" in change[1] else []
    install("sumo", template("sumo", change, *closed))
    with pytest.raises(UserError, match="correct that error first"):
        check(game="sumo")
    assert said in capsys.readouterr().out
