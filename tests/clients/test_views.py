"""A bot gets a view in place of a named tuple only if it cannot tell."""

from functools import partial

import pytest

from simplerace import Action, Sensors, evaluate
from simplerace._views import only_reads_fields


class Chaser:
    def act(self, s):
        return Action(motor=1 if s.speed < 7 else 0, steer=-1 if s.angle_to_waypoint > 0 else 1)


class Keeper:
    def act(self, s):
        self.last = s


def reads_after_a_store(s):
    limit = 7 * s.score
    return s.x, limit * s.y


def renames(s):
    other = s
    return other.x


def writes(s):
    s.x = 1


def adds(s):
    s.x += 1


def stops(s):
    breakpoint()


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        pytest.param(Chaser().act, True, id="method"),
        pytest.param(reads_after_a_store, True, id="function"),
        pytest.param(Keeper().act, False, id="keeps"),
        pytest.param(renames, False, id="renames"),
        pytest.param(writes, False, id="writes"),
        pytest.param(adds, False, id="adds"),
        pytest.param(stops, False, id="debugger"),
        pytest.param(lambda s: s[0], False, id="indexes"),
        pytest.param(lambda s: [*s], False, id="unpacks"),
        pytest.param(lambda s: s._asdict(), False, id="tuples-method"),
        pytest.param(lambda s: s.sped, False, id="unknown-field"),
        pytest.param(lambda s: isinstance(s, Sensors), False, id="passes"),
        pytest.param(lambda s, t=None: (s, t.x), False, id="beside-another-read"),
        pytest.param(lambda s, t=None: (s or t).x, False, id="chooses"),
        pytest.param(lambda s: lambda: s.x, False, id="closure"),
        pytest.param(lambda s: locals(), False, id="locals"),
        pytest.param(lambda *given: given[0].x, False, id="decorator"),
        pytest.param(partial(renames), False, id="no-function"),
    ],
)
def test_only_reads_fields(act, expected):
    assert only_reads_fields(act, Sensors._fields) is expected


def test_views_show_what_tuples_do():
    read, kept = [], []

    def reads(s):
        read.append((s.speed, s.x, s.opponent_score))
        return Action(1, -1 if s.angle_to_waypoint > 0 else 1)

    def keeps(s):
        kept.append(s)
        return Action(1, -1 if s.angle_to_waypoint > 0 else 1)

    assert only_reads_fields(reads, Sensors._fields)
    options = {"seed": 1, "trials": 3, "rules": {"steps": 100}}
    assert evaluate(reads, **options).rows == evaluate(keeps, **options).rows
    assert {type(s) for s in kept} == {Sensors}
    assert read == [(s.speed, s.x, s.opponent_score) for s in kept]


def test_a_debugger_sees_the_sensors_of_the_trial_that_failed():
    calls = []

    def fails(s):
        calls.append(s.x)
        return Action(0 // (len(calls) - 5))

    with pytest.raises(ZeroDivisionError) as raised:
        evaluate(fails, seed=1, trials=3)
    assert raised.value.__notes__ == ["The bot failed in trial 1, step 1."]
    assert repr(raised.traceback[-1].locals["s"]).startswith("Sensors(speed=0.0, ")
