"""`simplerace explain`, and the tutorial that is built on it."""

import json
import re
from pathlib import Path

import pytest

from simplerace_server.play.explanation import explain
from simplerace_server.play.replay import Replay
from tests.docs.harness import examples, read
from tests.support import simplerace

TRIALS = "--seed 1 --trials 10"


def tutorial_bots():
    first, *changes = examples("docs/tutorial.md")
    bots = [first]
    for change in changes:
        bots.append(
            re.sub(r"def act\(.*?\n\n\n", lambda _, new=change: new + "\n\n", bots[-1], flags=re.S)
        )
    return bots


@pytest.fixture(scope="module")
def champion(tmp_path_factory):
    file = tmp_path_factory.mktemp("explain") / "champion.replay"
    simplerace("score", "champion", *TRIALS.split(), "--jobs", 1, "--replay", file)
    return Replay.from_bytes(file.read_bytes())


@pytest.fixture
def explained(cli, champion):
    """As the command does it, but `champion` plays only once."""

    def run(bot):
        cli(f"score {bot} {TRIALS} --jobs 1 --replay own.replay")
        return explain(Replay.from_bytes(Path("own.replay").read_bytes()), {}, champion)

    return run


PLANTED = {
    "circling": "if s.score >= 6:\n"
    "        return Action(int(s.speed < 5), -1 if s.angle_to_waypoint > 1.2 else 1)",
    "overshooting": "return drive(s, s.angle_to_waypoint, 20)",
    "slow": "if abs(s.speed) > 3:\n        return Action(0, good(s).steer)",
    "chasing": "s = s._replace(opponent_present=0)",
    "idle": "if s.score == 8:\n        return Action(0, 0)",
}


@pytest.mark.parametrize("fault", PLANTED)
@pytest.mark.slow
def test_a_planted_fault_is_named_first(explained, fault):
    good = tutorial_bots()[-1].replace("def act(", "def good(")
    planted = f"def act(s):\n    {PLANTED[fault]}\n    return good(s)\n\n\nrun(act)"
    Path("bot.py").write_text(good.replace("run(act)", planted))
    found = explained("bot.py")
    assert found.findings[0].fault == fault and found.findings[0].moment.steps > 10
    assert found.findings[0].cost <= found.rival_score - found.score


def test_late_steps_are_not_taken_for_idling(cli):
    Path("bot.py").write_text("from simplerace import Action, run\nrun(lambda s: Action(0, 0))")
    cli("score bot.py --trials 1 --rule steps=300 --seed 1 --replay own.replay")
    replay = Replay.from_bytes(Path("own.replay").read_bytes())
    assert explain(replay, {}).findings[0].fault == "idle"
    assert explain(replay, dict.fromkeys(range(3), 280)).findings[0].fault == "late"


@pytest.mark.slow
def test_the_tutorial_leads_from_the_starter_to_a_score_of_18(cli, explained):
    cli("new python mybot")
    steps = read("docs/tutorial.md").split("\n## ")[1:5]
    for step, code in zip(steps, tutorial_bots(), strict=True):
        before, command = (
            re.search(r"explain (\S+)", step)[1],
            re.search("compare .*--seed 1", step)[0],
        )
        titles = [each.title.lower() for each in explained(before).findings if each.cost > 0]
        named = re.findall(r"\*\*(.*?)\*\*", step)
        assert named and all(any(t.startswith(name) for t in titles) for name in named), titles
        assert "first finding" not in step or titles[0].startswith(named[0])
        Path(command.split()[1]).write_text(code)
        shorter = "" if step is steps[-1] else "--trials 70"
        found = json.loads(cli(f"{command} {shorter} --json").stdout)
        assert found["verdict"] == "a", command
    assert found["a"]["standard"] and found["a"]["competition_score"] > 18


def test_each_finding_links_to_a_moment_on_the_page(cli):
    said = cli("explain sensible --beside gp --trials 3 --seed 1 --html page.html").stdout
    assert re.search(r"1\. \w+.* costs [\d.]+ waypoints a trial", said)
    page = Path("page.html").read_text()
    links = re.findall(r"page\.html#trial=(\d+)&step=(\d+)", said)
    for trial, step in links:
        assert f'href="#trial={trial}&amp;step={step}' in page and f'"trial":{trial}' in page
    assert links


def test_another_game_gets_its_worst_trials_and_how_they_ended(cli):
    found = json.loads(cli("explain striker --game hockey --trials 4 --seed 1 --json").stdout)
    assert found["findings"] == [] and all(each["ending"] for each in found["worst"])
    assert len(found["worst"]) == 3 and found["worst"][0]["score"] <= found["score"]


def test_a_conceded_goal_is_not_called_an_own_goal(tmp_path):
    bot = tmp_path / "idle.py"
    bot.write_text("from simplerace import run\nrun(lambda s: (0, 0, 0, 0), game='hockey')\n")
    printed = simplerace(
        *["explain", "--game", "hockey", "--seed", "1", "--trials", "10"], bot
    ).stdout
    assert "conceded one" in printed and "own goal" not in printed


def test_a_worst_trial_gives_its_score_once(cli):
    output = cli("explain greedy --seed 1 --trials 2 --jobs 1 --rule steps=50").stdout
    worst = output.partition("These were its worst trials.")[2]
    assert worst.count("Your bot took") == worst.count("Trial ") > 0
    assert "scored" not in worst
