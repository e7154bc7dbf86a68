"""What the cases need around them: bots, a league, or a server."""

import json
import os
import re
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.error import HTTPError

from harness import RunningServer, running_server
from releases import Release, install
from speed_cases import GAMES, PLUGIN
from speed_inputs import write_inputs

Size = Literal["small", "large"]


@dataclass
class Scene:
    """A release's own folder, with the words that fill the gaps in the cases' lines."""

    release: Release
    folder: Path
    game: str
    size: Size
    seed: int
    stack: ExitStack
    words: dict[str, object] = field(default_factory=dict)
    server: RunningServer | None = None

    def sized(self, small: int, large: int) -> int:
        return small if self.size == "small" else large

    def serve(self, *flags: str) -> RunningServer:
        self.server = self.stack.enter_context(running_server(*flags, env=self.release.env))
        self.server.wait_until_idle()
        self.words |= {"url": self.server.url, "address": self.server.address}
        return self.server


SetUp = Callable[[Scene], None]


def _with_plugin(release: Release, folder: Path) -> Release:
    site = folder / "site"
    if not site.exists():
        release.simplerace("new", "game", folder / PLUGIN)
        install(folder / PLUGIN, site)
    paths = filter(None, [release.env.get("PYTHONPATH"), str(site)])
    return replace(release, env=release.env | {"PYTHONPATH": os.pathsep.join(paths)})


def _bots(scene: Scene) -> None:
    scene.release = replace(
        scene.release, env=scene.release.env | {"SIMPLERACE_CONFIG": str(scene.folder)}
    )
    if scene.game == PLUGIN:
        scene.release = _with_plugin(scene.release, scene.folder.parent)
    game = GAMES[scene.game]
    trials = scene.sized(2, game.large_trials)
    scene.words |= {
        "game": scene.game,
        "seed": scene.seed,
        "builtin": game.builtin,
        "opponent": game.builtin if game.has_opponents else "",
        "trials": trials,
        "few": max(2, trials // 25),
    }
    write_inputs()
    scene.release.simplerace("new", "python", "starter", "--game", scene.game)
    scene.release.simplerace("score", "starter", "--game", scene.game, "--trials", 1)  # warms up


def playing(scene: Scene) -> None:
    _bots(scene)
    scene.serve()


def extras(scene: Scene) -> None:
    _bots(scene)
    for language in ("java", "javascript", "c", "rust", "go"):
        scene.release.simplerace("new", language, language)


def league(scene: Scene) -> None:
    """A course with a class list, a milestone and a ladder, whose teams have handed in."""
    _bots(scene)
    run, few = scene.release.simplerace, scene.words["few"]
    run("league", "init", "course", "--game", scene.game, "--seed", scene.seed)
    settings = f'game = "{scene.game}"\ntimezone = "UTC"\n'
    settings += f"trials = {few}\nprovisional_trials = {few}\nfinals_trials = {few}\n"
    settings += '[[milestones]]\nname = "One"\ndue = 2099-01-01T12:00:00Z\n'
    settings += "goals = [{score = 1, points = 1}]\n"
    if GAMES[scene.game].has_opponents:
        settings += f"[ladder]\non = true\ntrials = {few}\nmatches = 1\n"
    Path("course/league.toml").write_text(settings)
    teams = range(1, 1 + scene.sized(3, 24))
    students = "".join(f"s{n},Student {n},s{n}@example.edu,team-{n}\n" for n in teams)
    Path("class.csv").write_text(f"student_id,name,email,team\n{students}")
    run("league", "roster", "course", "class.csv")
    source = Path("starter/bot.py").read_text()
    for number in teams:
        Path("changed.py").write_text(f"{source}# {number}\n")
        run("league", "add", "course", f"team-{number}", "changed.py")


def _token_in(text: str) -> str:
    return str(re.findall(r"sr_\w+", text)[0])


def site(scene: Scene) -> None:
    league(scene)
    run = scene.release.simplerace
    team = _token_in(run("league", "token", "course", "team-1").result)
    staff = _token_in(run("league", "staff", "course", "Staff", "--role", "organiser").result)
    run("league", "run", "course")
    server = scene.serve("--league", "course")
    scene.words |= {"team": team, "staff": staff, "rival": "team-2", "run": 0}
    with suppress(HTTPError):  # an earlier release lists no runs
        scene.words["run"] = json.loads(server.ask("/api/team/runs", team))["runs"][0]["id"]


def department(scene: Scene) -> None:
    league(scene)
    scene.release.simplerace("league", "run", "course")
    shutil.copytree("course", "leagues/course-0")
    for number in range(1, scene.sized(2, 20)):
        scene.release.simplerace("league", "init", f"leagues/course-{number}")
    scene.serve("--leagues", "leagues")
    scene.words["administrator"] = Path("leagues/administrator.token").read_text().strip()
