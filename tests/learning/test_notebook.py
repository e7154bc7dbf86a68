"""Races, rows, replays, `compare` and `explain` from Python."""

import csv
import json
import pickle

import pytest

from simplerace import _notebook, compare, evaluate, explain, open_replay
from simplerace_games import GAMES
from simplerace_protocol.errors import UserError
from simplerace_server.play.replay import recompute
from tests.support import simplerace

SHORT = {"trials": 3, "seed": 5, "rules": {"steps": 200}}
FLAGS = "--trials", 3, "--seed", 5, "--rule", "steps=200"


def code_of(function, *bots, **options):
    with pytest.raises(UserError) as caught:
        function(*bots, **options)
    return caught.value.code


def as_text(rows):
    return [{k: "" if v is None else str(v) for k, v in each.items()} for each in rows]


def printed_rows(*words):
    return list(csv.DictReader(simplerace(*words, *FLAGS, "--csv").stdout.splitlines()))


@pytest.mark.parametrize("bots", [("gp", "greedy"), ("gp", "ctrnn"), ("ctrnn", "gp")])
def test_an_opponent_gives_the_rows_of_race(bots):
    assert as_text(evaluate(bots[0], opponent=bots[1], **SHORT).rows) == printed_rows("race", *bots)


def test_a_result_is_still_a_dict_and_its_replay_gives_its_scores(tmp_path):
    bot = GAMES["simplerace"].house_bots["sensible"]
    result = evaluate(bot, opponent=lambda s: (1, 0), replay=tmp_path / "a.replay", **SHORT)
    assert json.loads(json.dumps(result)) == result
    assert pickle.loads(pickle.dumps(result)).rows == result.rows
    assert open_replay(tmp_path / "a.replay") == result.replay
    recomputed = [sorted(scores) for _, scores in recompute(result.replay)]
    assert recomputed == [sorted([each["score"], each["opponent_score"]]) for each in result.rows]
    assert [each.trial for each in result.replay.only(2, 0).trials] == [2, 0]
    assert code_of(result.replay.only, 3) == "no_such_trial"
    assert code_of(explain, result) == "too_many_bots"
    assert code_of(evaluate, bot, replay=tmp_path / "no" / "a.replay") == "bad_option"


def test_compare_takes_bots_or_results_and_agrees_with_its_command():
    found = compare("gp", "greedy", **SHORT)
    assert as_text(found.rows) == printed_rows("compare", "gp", "greedy")
    assert compare(found["a"], found["b"]) == found == compare("gp", found["b"])
    other = evaluate("greedy", **SHORT | {"seed": 6})
    assert code_of(compare, found["a"], other) == "trials_differ"
    assert code_of(compare, found["a"], found["b"], trials=9) == "conflicting_options"
    assert code_of(compare, found["a"], "gp", opponent="greedy") == "trials_differ"


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_a_bot_plays_the_trials_of_a_result_again(game):
    bot = next(iter(game.house_bots))
    result = evaluate(bot, game=game.name, trials=2, rules={"steps": 30})
    assert compare(bot, result)["a"] == result


def test_explain_takes_a_bot_or_a_replay_and_agrees_with_its_command():
    printed = simplerace("explain", "greedy", "--beside", "gp", *FLAGS, "--json").stdout
    found = explain("greedy", beside="gp", **SHORT)
    assert found == json.loads(printed) == explain(found.replay, beside="gp")
    assert code_of(explain, evaluate("greedy", **SHORT)) == "no_replay"
    assert code_of(explain, found.replay, beside=found.replay.only(0)) == "trials_differ"


def test_a_replay_shows_itself_in_a_sandbox_or_says_what_to_install(monkeypatch):
    replay = evaluate(lambda s: (1, 0), replay=True, **SHORT).replay
    shown = replay._repr_html_()
    assert 'sandbox="allow-scripts"' in shown
    assert shown.count("<") == 2
    assert "&amp;lt;lambda&amp;gt;" in shown
    monkeypatch.setattr(_notebook, "has_extra", lambda extra: False)
    assert "pip install aiohttp jinja2" in replay._repr_html_()
