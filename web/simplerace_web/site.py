"""A league's pages as files that work from a plain folder."""

import gc
import shutil
from pathlib import Path

from simplerace_games import find_game
from simplerace_league.contest import results
from simplerace_league.contest.results import team_profile
from simplerace_league.ladder import views
from simplerace_league.people.callers import STAGE
from simplerace_league.store.folder import League
from simplerace_server.play.replay import Replay
from simplerace_web.render import STATIC, Heading, heading_of, render, static_text
from simplerace_web.viewer_frames import animation_of


def write_site(league: League, out: Path) -> None:
    site = Site(out)
    site.write_tables(league)
    league.forget()
    gc.collect()
    site.write_replays()


class Site:
    """It is written in two parts, so that the league and the compiler never take memory at once."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._heading: Heading | None = None
        self._replays: dict[tuple[int, int], bytes] = {}  # by run and trial

    def write_tables(self, league: League) -> None:
        self._heading = heading_of(league)
        shutil.copytree(STATIC, self._out / "static", copy_function=shutil.copyfile)
        (self._out / "static/games").mkdir()
        script = f"games/{league.game.name}.js"
        (self._out / "static" / script).write_text(static_text(script), encoding="utf-8")
        finals = results.finals(league, STAGE)  # who sees the close, and no real names
        self._write("index.html", "standings", page=finals.table)
        self._write("finals.html", "finals", page=finals)
        if self._heading.has_ladder:
            self._write("ladder.html", "ladder", ladder=views.ladder(league, STAGE))
        clips = [
            (each["run"], half["trial"]) for each in finals.pairings for half in each["halves"]
        ]
        clips += [(clip["run"], clip["trial"]) for heat in finals.heats for clip in heat["clips"]]
        for row in finals.table.standings.qualifying:
            team = finals.table.ids[row.team]
            if profile := team_profile(league, STAGE, team):
                self._write(f"team-{team}.html", "team", page=profile, rank=row.rank)
                clips += [(clip.run, clip.trial) for clip in profile.clips]
        for run, trial in clips:
            if trial is not None and (replay := results.replay(league, STAGE, run, trial)):
                self._replays[run, trial] = replay.to_bytes()

    def write_replays(self) -> None:
        for (run, trial), data in self._replays.items():
            replay = Replay.from_bytes(data)
            if (run, trial) == next(iter(self._replays)):
                find_game(replay.game).compile(len(self._replays) * replay.rules["steps"])
            animations = [animation_of(replay, replay.trials[0])]
            self._write(
                f"replay-{run}-{trial}.html", "replay", title="Replay", animations=animations
            )
            gc.collect(1)  # a page's frames are left in cycles, and would add up

    def _write(self, file: str, template: str, **values: object) -> None:
        page = render(template, home="folder", league=self._heading, **values)
        (self._out / file).write_text(page, encoding="utf-8")
