"""The scores that the games declare for their built-in bots."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from simplerace_games import GAMES

DOCS = Path(__file__).parents[2] / "docs"


def test_the_car_races_are_the_published_ones():
    rules, field = ((DOCS / name).read_text("utf-8") for name in ("rules.md", "field.md"))
    published = dict(re.findall(r"(?m)^\| `(\w+)` \|.* ([\d.]+) ± ", rules))
    published |= re.findall(r"(?m)^\| `([\w-]+)` \| [A-Z][^|]+\| [\d.]+ \| ([\d.]+) \|$", field)
    [published["champion"]] = re.findall(r"Its CompetitionScore is \*\*([\d.]+)", field)
    declared = GAMES["simplerace"].standard_scores
    assert declared == {bot: float(published[bot]) for bot in declared}


@pytest.mark.slow
@pytest.mark.parametrize("game", ["hockey", "circuit", "rover"])
def test_the_other_games_are_what_the_bots_score(game):
    def score(bot):
        program = Path(sys.executable).with_name("simplerace")
        command = [program, "score", bot, "--game", game, "--seed", "2027", "--json"]
        return json.loads(subprocess.check_output(command))["mean"]

    declared = GAMES[game].standard_scores
    assert declared and declared == pytest.approx({bot: score(bot) for bot in declared}, abs=0.005)
