"""Install the game, and run `pytest`. `simplerace check --game example` checks much more."""

from random import Random

from example_game import Action, Rules, State, is_over, score, step

from simplerace import evaluate


def test_a_disc_that_slides_off_loses() -> None:
    state = State(Rules(), ring=5, places=[4.9 + 0j, 0j], speeds=[1 + 0j, 0j])
    after = step(state, [Action(), Action()], Random(1))
    assert is_over(after)
    assert (score(after, 0), score(after, 1)) == (0, 1)


def test_a_house_bot_beats_a_bot_that_does_nothing() -> None:
    idle = evaluate(lambda s: Action(), game="example", trials=20, seed=1)
    careful = evaluate("careful", game="example", trials=20, seed=1)
    assert careful["mean"] > idle["mean"]
