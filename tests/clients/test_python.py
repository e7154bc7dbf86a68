"""The Python SDK, against a real server and against a scripted one."""

import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import fmean

import numpy as np
import pytest

from simplerace import Action, Rules, Sensors, SimpleraceError, run, simulate
from simplerace_games.simplerace.batch import RaceBatch
from simplerace_games.simplerace.house import greedy, sensible
from simplerace_protocol.framing import Msgpack


@pytest.fixture
def play(server):
    return partial(run, server=server.address, seed=3, step_ms=10_000, rules={"steps": 150})


class Greedy:
    def act(self, s):
        return Action(motor=1, steer=-1 if s.angle_to_waypoint > 0 else 1)


class GreedyArrays:
    def act(self, s):
        return Action(1, np.where(s.angle_to_waypoint > 0, -1, 1))


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.parametrize(
    ("bot", "arrays"),
    [
        pytest.param(Greedy, False, id="class"),
        pytest.param(greedy, False, id="function"),
        pytest.param(lambda s: {"steer": greedy(s).steer, "motor": 1}, False, id="dict"),
        pytest.param(lambda s: [*greedy(s)], False, id="list"),
        pytest.param(lambda s: np.array(greedy(s), np.int8), False, id="numpy-numbers"),
        pytest.param(GreedyArrays, True, id="arrays"),
        pytest.param(lambda s: GreedyArrays().act(s)._asdict(), True, id="dict-of-arrays"),
    ],
)
def test_every_form_of_a_bot_drives_alike(play, bot, arrays, lanes):
    races = RaceBatch(Rules(steps=150), 3, range(4), ["greedy", "sensible"])
    while races.step():
        pass
    done = play(bot, arrays=arrays, lanes=lanes, trials=4, opponent="sensible")
    assert done["mean"] == fmean(races.scores(0)) > 0
    assert done["opponent_mean"] == fmean(races.scores(1))


def test_each_trial_has_its_own_instance_and_the_same_sensors_on_any_lanes(play):
    def seen_on(lanes):
        seen = {}

        class Bot:
            def start(self, trial):
                self.seen = seen[trial.number, trial.seat, trial.rules["steps"]] = []

            def act(self, s):
                self.seen.append(repr(s))
                return sensible(s)

        play(Bot, mode="score", trials=2, lanes=lanes, rules={"steps": 5})
        return seen

    alone = seen_on(1)
    assert {key: len(each) for key, each in alone.items()} == {(n, 0, 5): 5 for n in range(6)}
    assert seen_on(2) == alone


def test_the_forward_model_gives_the_servers_next_frame(play):
    pairs = []

    class Rammer:
        predicted = None

        def act(self, s):
            if self.predicted:
                pairs.append((self.predicted, s))
            action = Action(1, -1 if s.angle_to_opponent > 0 else 1)
            opponents = s._replace(speed=0, angle_to_waypoint=opponent_angle(s))
            self.predicted = simulate(s, action, greedy(opponents))
            return action

    def opponent_angle(s):
        bearing = np.arctan2(s.waypoint_y - s.opponent_y, s.waypoint_x - s.opponent_x)
        return np.sin(s.opponent_heading - bearing)

    play(Rammer, opponent="greedy", trials=4, rules={"steps": 400, "mass": 8})
    assert any(real.collided for _, real in pairs)
    assert any(real.opponent_passed for _, real in pairs)
    for predicted, real in pairs:
        if real.passed or real.opponent_passed:  # a hidden waypoint came into view
            assert predicted[11:25] == real[11:25]
        else:
            assert predicted == real
    at_rest = Sensors._make([0.0] * len(Sensors._fields))
    assert simulate(at_rest, Action(1, 0)).x == 0.4  # the standard mass again, after the run


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize("returned", [None, 5, (1,), (1, 0, 0), {"motor": 1}, ("go", "left")])
def test_a_wrong_return_value_is_explained(play, returned, lanes):
    with pytest.raises(TypeError, match=r"act returned .* motor and steer"):
        play(lambda s: returned, trials=lanes)


def test_a_crash_in_start_names_its_trial(play):
    class Bot(Greedy):
        def start(self, trial):
            1 / (trial.number - 2)

    with pytest.raises(ZeroDivisionError, match="failed in trial 2"):
        play(Bot, trials=4)


@pytest.mark.parametrize(
    ("bot", "options", "code", "words"),
    [
        (lambda s: Action(0.5, 0), {}, "bad_action", "motor was 0.5"),
        (greedy, {"opponent": "nobody"}, "bad_message", "choose from greedy"),
        (greedy, {"token": "wrong"}, "unauthorized", "token"),
        (greedy, {"server": "http://"}, "closed", "HOST:PORT"),
    ],
)
def test_refusals_have_a_code_and_a_remedy(play, bot, options, code, words):
    with pytest.raises(SimpleraceError, match=words) as raised:
        play(bot, **options)
    assert raised.value.code == code


def test_an_instance_is_refused_with_the_remedy():
    with pytest.raises(TypeError, match=r"run\(MyBot\), not"):
        run(Greedy())


def test_a_cold_bot_acts_on_step_0_and_an_uncaught_refusal_is_one_line(server):
    script = """if True:
        import sys
        from simplerace import run
        run(lambda s: print(s.x) or (1, 0), rules={"steps": 2}, seed=2**100)
        assert not {"numpy", "numba", "pydantic"} & set(sys.modules)
        run(lambda s: (2, 0))
    """
    environment = os.environ | {"SIMPLERACE_SERVER": server.address}
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert result.stdout.split() == ["200.0", "200.4"]
    summary, refusal = result.stderr.splitlines()
    assert summary.endswith("late steps: 0")
    assert refusal.startswith("simplerace: motor was 2")


WELCOME = {"type": "welcome", "sensors": ["height"], "actions": ["thrust"], "new": 1}
DONE = {"type": "done", "mean": 0, "trials": 1, "late_steps": 0, "new": 1}


def start(clock):
    return {"type": "start", "trial": 0, "lanes": 1, "seat": 0, "clock": clock, "rules": {"g": 9}}


def frame(tick):
    groups = {"first_person": {"height": tick, "new": 1}, "third_person": {}}
    return {"type": "frame", "tick": tick, "step": tick, "new": 1, **groups}


@contextmanager
def scripted_server(*messages):
    """Sends everything at once. Yields its address, and a list that gets the client's messages."""
    codec, heard = Msgpack(4096), []

    def serve():
        with listener.accept()[0] as peer:
            peer.sendall(b"".join(map(codec.encode, messages)))
            peer.shutdown(socket.SHUT_WR)
            buffer = bytearray().join(iter(lambda: peer.recv(4096), b""))
        heard.extend(iter(lambda: codec.take(buffer), None))

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(20)
        served = pool.submit(serve)
        yield f"127.0.0.1:{listener.getsockname()[1]}", heard
        served.result()


@pytest.mark.parametrize(("clock", "ticks"), [("lockstep", [1, 2, 3, 4]), ("realtime", [3, 4])])
def test_unknown_messages_are_ignored_and_real_time_skips_to_the_newest_frame(clock, ticks):
    first_trial = [start(clock), frame(1), frame(2), {"type": "news"}, frame(3), {"type": "end"}]
    script = [{"type": "news"}, WELCOME, *first_trial, start(clock), frame(4), DONE]
    with scripted_server(*script) as (address, heard):
        assert run(lambda s: [s.height], server=address) == DONE
    assert heard[1:] == [{"type": "act", "tick": tick, "thrust": tick} for tick in ticks]


def test_the_environment_wins_over_arguments(monkeypatch):
    with scripted_server(DONE) as (address, heard):
        monkeypatch.setenv("SIMPLERACE_SERVER", address)
        monkeypatch.setenv("SIMPLERACE_TOKEN", "launched")
        run(Greedy, server="no address://", token="typed")
    assert (heard[0]["token"], heard[0]["name"]) == ("launched", "Greedy")


def test_a_server_that_leaves_early_is_an_error():
    with scripted_server(WELCOME) as (address, _), pytest.raises(SimpleraceError, match="before"):
        run(Greedy, server=address)


def test_a_bot_needs_only_msgpack():
    """A league's own Python may have nothing else."""
    code = (
        "import sys, simplerace.circuit, simplerace.hockey, simplerace.rover; print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"pydantic", "numpy", "numba", "simplerace_server", "simplerace_bots"} & set(
        loaded.stdout.split()
    )


def test_importing_the_sdk_loads_no_other_game_and_no_numpy():
    code = "import sys, simplerace; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "simplerace_games.simplerace" in loaded
    others = {f"simplerace_games.{name}" for name in ("hockey", "circuit", "rover")}
    assert not {"numpy", *others}.intersection(loaded)


def test_the_environments_need_no_server_and_no_built_in_bots():
    """A team's sandbox has neither."""
    code = """if True:
        import sys
        sys.modules.update(simplerace_bots=None, simplerace_server=None)
        from simplerace import evaluate, from_policy
        from simplerace.envs import RaceEnv
        env = RaceEnv(opponent="sensible")
        env.reset()
        env.step([1, 1])
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_environments_say_what_to_install():
    code = "import sys; sys.modules['gymnasium'] = None; import simplerace.envs"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert re.search(r"\nImportError: .*pip install .*gymnasium", said)
