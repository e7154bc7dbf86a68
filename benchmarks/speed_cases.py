"""Every feature, as a user calls it.

A case is a name and a line. The line is a request if it begins with GET or POST, a Python program
if it begins with `python`, and else the arguments of `simplerace`. A request names its caller last.
"""

from typing import NamedTuple


class Game(NamedTuple):
    builtin: str
    large_trials: int
    has_opponents: bool = True


PLUGIN = "mygame"
GAMES = {
    "simplerace": Game("sensible", 500),
    "hockey": Game("striker", 500),
    "circuit": Game("driver", 8),
    "rover": Game("planner", 40, has_opponents=False),
    PLUGIN: Game("simple", 200),
}

PYTHON = """
import simplerace
from starter import bot
Bot = getattr(bot, "Bot", None) or bot.act
options = dict(game="{game}", trials={trials}, seed={seed})
"""
_ENVS = """python import numpy
from simplerace.envs import RaceEnv, RaceParallelEnv, RaceVectorEnv
def step(env, steps):
    env.reset(seed={seed})
    action = env.action_space.sample()
    for _ in range(steps):
        if numpy.all(numpy.logical_or(*env.step(action)[2:4])):
            env.reset()
"""
_PLAY = "--game {game} --trials {trials} --seed {seed}"

# In any game.
PLAYING = {
    "new": "new python another --game {game}",
    "bots": "bots --game {game}",
    "check": "check starter --game {game}",
    "score built-in": f"score {{builtin}} {_PLAY}",
    "score": f"score starter {_PLAY}",
    "score on a server": f"score starter {_PLAY} --server {{address}}",
    "compare": f"compare starter {{builtin}} {_PLAY}",
    "explain": f"explain starter {_PLAY} --html explained.html",
    "round robin": f"race starter starter/bot.py {{builtin}} --round-robin {_PLAY}",
    "race": f"race starter {{opponent}} {_PLAY} --replay race.replay",
    "replay": "replay race.replay --no-open",
    "replay --html": "replay race.replay --html race.html --trial 0",
    "replay --bot": "replay race.replay --bot starter --notes",
    "rematch": "race starter race.replay",
    "open_replay()": "python simplerace.open_replay('race.replay').only(0).save('one.replay')",
    "evaluate() built-in": "python simplerace.evaluate('{builtin}', **options)",
    "evaluate()": "python simplerace.evaluate(Bot, **options)",
    "compare()": "python simplerace.compare(Bot, '{builtin}', **options)",
    "explain()": "python simplerace.explain(Bot, **options)",
    "RaceEnv": _ENVS + "step(RaceEnv(game='{game}', version=2), 40 * {trials})",
    "RaceVectorEnv": _ENVS + "step(RaceVectorEnv({trials}, game='{game}', version=2), 1000)",
}

# In the car race only.
EXTRAS = {
    "--version": "--version",
    "--help": "--help",
    "new game": "new game another",
    "score arrays": f"score arrays.py {_PLAY}",
    "score champion": f"score champion {_PLAY}",
    "score simulate": "score search.py --trials {few} --seed {seed}",
    **{
        f"score {language}": f"score {language} {_PLAY}"
        for language in ("java", "javascript", "c", "rust", "go")
    },
    "race with notes": f"race noting.py sensible {_PLAY} --replay notes.replay",
    "replay --notes": "replay notes.replay --notes",
    "train": "train mlp --out trained.json --generations {few} --seed {seed}",
    "league demo": "league demo --trials {few}",
    "league cec2007": "league cec2007 --trials {few}",
    "league doctor": "league doctor",
    "RaceParallelEnv": _ENVS + "env = RaceParallelEnv(version=2)\n"
    "for _ in range({few}):\n"
    "    env.reset()\n"
    "    while env.agents: env.step(dict.fromkeys(env.agents, env.action_space('red').sample()))",
}

LEAGUE = {
    "league init": "league init other --game {game}",
    "league add": "league add course team-1 starter",
    "league run": "league run course",
    **{
        f"league {name}": f"league {name} course"
        for name in ("standings", "teams", "history", "marks", "gradebook", "handout", "similar")
    },
    "league ladder": "league ladder course",
    "league report": "league report course --out reports",
    "league rename": "league rename course team-3 renamed",
    "league extend": "league extend course team-2 2099-06-01 --milestone One --reason illness",
    "league links": "league links course --url http://127.0.0.1",
    "league sources": "league sources course sources.zip",
    "league backup": "league backup course backup",
    "league finals": "league finals course",
    "league trials": "league trials course",
    "league publish": "league publish course",
    "league export": "league export course exported",
    "league verify": "league verify exported",
    "league init --from": "league init next --from course",
    "league erase": "league erase course --all --yes",
}

_PUBLIC = """/ /health /editor /drive /manual/ /starters/python.zip /league /league/teams/1
/league/finals /league/handout /league/ladder /league/ladder/1 /league/tv /api/standings
/api/ladder /api/environment"""
_TEAM = "/team /api/team /api/team/runs /api/team/members /api/team/versions/1"
_STAFF = """/staff /staff/teams /staff/teams/1 /staff/marks /staff/results /staff/history
/staff/roster /staff/settings /staff/people /staff/downloads /api/staff/overview /api/staff/teams
/api/staff/marks /api/staff/history /api/staff/report /api/staff/downloads/gradebook.csv"""
_AS_TEAM = "--url {url} --token {team}"
SITE = {
    **{path: f"GET {path}" for path in _PUBLIC.split()},
    **{path: f"GET {path} {{team}}" for path in _TEAM.split()},
    **{path: f"GET {path} {{staff}}" for path in _STAFF.split()},
    "/api/staff/announce": "POST /api/staff/announce {staff}",
    "download": f"download {{run}} {_AS_TEAM}",
    "challenge": f"challenge {{rival}} {_AS_TEAM}",
    "check --league": "check starter --league {url}",
    "submit": f"submit changed.py --wait {_AS_TEAM}",
}

DEPARTMENT = {
    "/ of many leagues": "GET /",
    "/course-0/league": "GET /course-0/league",
    "/admin": "GET /admin {administrator}",
    "/admin/platforms": "GET /admin/platforms {administrator}",
}

# Later cases use what these make, so they run even if the filter leaves them out.
NEEDED = {
    "race",
    "race with notes",
    "league run",
    "league finals",
    "league publish",
    "league export",
}
NEED_OPPONENTS = {"round robin", "league ladder", "challenge", "/league/tv", "/api/ladder"}
NEED_OPPONENTS |= {"/league/ladder", "/league/ladder/1", "/league/finals"}
