"""Times every case beside the baseline, and lists the worst gap first.

If the baseline cannot do a case, the case is set beside the time of the floor's 20,000 steps.
"""

import math
import re
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from subprocess import TimeoutExpired
from tempfile import mkdtemp
from typing import NamedTuple, get_args
from urllib.error import HTTPError

import floor
import speed_cases as cases
import speed_scenes as scenes
from harness import FailedError
from releases import Release
from speed_scenes import Scene, SetUp, Size


class Group(NamedTuple):
    set_up: SetUp
    lines: dict[str, str]
    games: list[str]


GROUPS = {
    "play": Group(scenes.playing, cases.PLAYING, list(cases.GAMES)),
    "extras": Group(scenes.extras, cases.EXTRAS, ["simplerace"]),
    "league": Group(scenes.league, cases.LEAGUE, list(cases.GAMES)),
    "site": Group(scenes.site, cases.SITE, list(cases.GAMES)),
    "department": Group(scenes.department, cases.DEPARTMENT, ["simplerace"]),
}


class Gap(NamedTuple):
    case: str
    seconds: float  # infinite if it failed or ran out of time
    reference_seconds: float
    reference: str
    problem: str = ""

    @property
    def ratio(self) -> float:
        return self.seconds / self.reference_seconds

    def __str__(self) -> str:
        times = f"{self.seconds:8.3f} s {self.reference_seconds:8.3f} s {self.reference:8}"
        return f"{self.ratio:6.2f} {times} {self.case}  {self.problem}".rstrip()


@cache
def floor_seconds() -> float:
    return floor.STEPS / floor.measure()


def _request(scene: Scene, method: str, path: str, token: str | None = None) -> float:
    assert scene.server
    began = time.perf_counter()
    try:
        scene.server.ask(path, token, b"{}" if method == "POST" else None)
    except (HTTPError, TimeoutError) as error:
        raise FailedError(str(error)) from error
    return time.perf_counter() - began


def seconds_of(line: str, scene: Scene, limit_seconds: float) -> float:
    release, line = replace(scene.release, limit_seconds=limit_seconds), line.format(**scene.words)
    kind, _, rest = line.partition(" ")
    with chdir(scene.folder):
        if kind in ("GET", "POST"):
            return sum(_request(scene, *line.split()) for _ in range(3)) / 3
        if kind == "python":
            return release.python("-c", cases.PYTHON.format(**scene.words) + rest).seconds
        return release.simplerace(*shlex.split(line)).seconds


def measure(case: str, line: str, theirs: Scene | None, ours: Scene, limit: float) -> Gap:
    before = None
    if theirs:
        try:
            before = seconds_of(line, theirs, limit)
        except TimeoutExpired:
            before = limit
        except FailedError:
            pass
    seconds, problem = math.inf, ""
    try:
        seconds = seconds_of(line, ours, limit)
    except TimeoutExpired:
        problem = f"took over {limit:g} s"
    except FailedError as error:
        problem = " ".join(str(error).split())
    if theirs and before:
        return Gap(case, seconds, before, theirs.release.name, problem)
    return Gap(case, seconds, floor_seconds(), "floor", problem)


@dataclass(frozen=True)
class Survey:
    baseline: Release
    now: Release
    seed: int
    pattern: str
    limit_seconds: float

    def gaps(self) -> Iterator[Gap]:
        for size, (title, group) in product(get_args(Size), GROUPS.items()):
            for game in group.games:
                yield from self._gaps_of(title, group, game, size)

    def _gaps_of(self, title: str, group: Group, game: str, size: Size) -> Iterator[Gap]:
        labels = {
            name: f"{size} {game} {title}: {name}"
            for name in group.lines
            if cases.GAMES[game].has_opponents or name not in cases.NEED_OPPONENTS
        }
        wanted = [name for name, label in labels.items() if re.search(self.pattern, label)]
        if not wanted:
            return
        with ExitStack() as stack:
            ours, theirs = self._scene(self.now, group, game, size, stack), None
            with suppress(FailedError):  # the baseline has none of these features
                theirs = self._scene(self.baseline, group, game, size, stack)
            for name, label in labels.items():
                if name in wanted or name in cases.NEEDED:
                    yield measure(label, group.lines[name], theirs, ours, self.limit_seconds)
                if name == wanted[-1]:
                    break

    def _scene(
        self, release: Release, group: Group, game: str, size: Size, stack: ExitStack
    ) -> Scene:
        parent = Path("now" if release is self.now else "baseline").resolve()
        parent.mkdir(exist_ok=True)
        scene = Scene(release, Path(mkdtemp(dir=parent)), game, size, self.seed, stack)
        with chdir(scene.folder):
            group.set_up(scene)
        return scene


def print_table(survey: Survey) -> None:
    gaps = []
    for gap in survey.gaps():
        print(gap, file=sys.stderr, flush=True)  # as progress
        gaps.append(gap)
    if not gaps:
        raise FailedError(f"No case matches {survey.pattern}. Try 'small hockey play: score'.")
    print(f"\n{'ratio':>6} {'now':>10} {'beside':>10}")
    for gap in sorted(gaps, key=lambda gap: -gap.ratio):
        print(gap)
    if failed := sum(bool(gap.problem) for gap in gaps):
        raise FailedError(f"{failed} of the {len(gaps)} cases did not finish.")
