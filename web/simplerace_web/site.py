"""A league's pages as files that work from a plain folder."""

import shutil
from pathlib import Path

from simplerace_league.league import League
from simplerace_web import views
from simplerace_web.render import STATIC, render
from simplerace_web.viewer_frames import animation_of


def write_site(league: League, out: Path) -> None:
    def write(file: str, template: str, **values: object) -> None:
        page = render(template, home="folder", league=league.settings.name, **values)
        (out / file).write_text(page, encoding="utf-8")

    shutil.copytree(STATIC, out / "static", copy_function=shutil.copyfile)
    table = views.table(league, public=False)
    write("index.html", "standings", **table)
    finals = views.finals(league, public=False)
    write("finals.html", "finals", **finals)
    clips = {
        (pairing["run"], half["trial"])
        for pairing in finals["pairings"]
        for half in pairing["halves"]
        if half["trial"] is not None
    }
    clips |= {(heat["run"], heat["trial"]) for heat in finals["heats"] if heat["trial"] is not None}
    for team in league.records().teams.values():
        if league.records().versions[team.id]:
            view = views.team(league, team, table["table"])
            write(f"team-{team.id}.html", "team", **view)
            clips |= {(clip.run, clip.trial) for clip in view["clips"]}
    league.game.compile(len(clips) * league.game.rules({}).steps)
    for run, trial in clips:
        if replay := views.replay(league, run, trial, public=False):
            animation = animation_of(replay, replay.trials[0])
            write(f"replay-{run}-{trial}.html", "replay", title="Replay", animations=[animation])
