import pytest

from simplerace_games.simplerace import GAME


@pytest.mark.parametrize("house", GAME.house_bots)
def test_a_house_bot_drives_the_same_in_a_batch_that_spares_its_angles(house):
    whole, spared = (GAME.batch(GAME.rules({}), 1, range(3), [None, house]) for _ in range(2))
    spared.only_observe(0)
    for _ in range(500):
        whole.step()
        spared.step()
        assert (spared.actions, spared.sensors[0]) == (whole.actions, whole.sensors[0])
