"""What every game owes the rest of the program."""

from importlib import import_module
from operator import is_

import pytest

from simplerace_games import GAMES
from simplerace_games.game import Restartable, column, zero_rows
from simplerace_protocol.layout import GROUPS

each_game = pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)


@each_game
def test_its_declarations_fit_together(game):
    groups = [each.group for each in game.sensors.values()]
    assert set(groups) <= set(GROUPS) and groups == sorted(groups, key=GROUPS.index)
    game.check_actions(zero_rows(1, game.action_type))
    assert game.rules(game.rules({})._asdict()) == game.rules({})
    assert set(game.conditions.values()) <= {None, *game.house_bots}
    assert game.house_bots and all(bot.__doc__ for bot in game.house_bots.values())


@each_game
@pytest.mark.parametrize("is_full", [False, True], ids=["solo", "every-seat"])
def test_a_trial_keeps_its_buffers_and_ranges_and_is_the_same_on_any_lane(game, is_full):
    house = (list(game.house_bots) * game.seats)[: game.seats if is_full else 1]
    rules, rows = game.rules({"steps": 30}), []
    for trials in ([3], [2, 3][-game.lanes(2) :]):
        batch = game.batch(rules, 1, trials, house)
        assert isinstance(batch, Restartable) or game.object_type
        seen, steps, buffers = batch.sensors[0], 1, [*batch.sensors, *batch.actions]
        while batch.step():
            steps += 1
            for name, each in game.sensors.items():
                assert all(each.low <= x <= each.high for x in column(seen, game.sensor_type, name))
        assert steps <= 30 and len(buffers) == 2 * len(house)
        assert all(map(is_, buffers, [*batch.sensors, *batch.actions])), "change them in place"
        rows.append((seen[-len(game.sensors) :], batch.scores(0)[-1]))
    assert rows[0] == rows[1]


@each_game
def test_it_has_its_pages_its_types_and_a_starter(game):
    assert f"GAMES.{game.name} =" in game.script.read_text("utf-8")
    assert all(each for each in game.words if not isinstance(each, bool))
    assert set(game.words.front_bots) <= set(game.house_bots)
    if game.name != "simplerace":
        assert import_module(f"simplerace.{game.name}").Sensors is game.sensor_type
        assert game.python_starter.is_file()
