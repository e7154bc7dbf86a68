"""A league's pages as files that work from a plain folder."""

import shutil
from pathlib import Path

from simplerace_league import queries
from simplerace_league.queries import STAGE
from simplerace_league.service import League
from simplerace_web.render import STATIC, render
from simplerace_web.viewer_frames import animation_of


def write_site(league: League, out: Path) -> None:
    def write(file: str, template: str, **values: object) -> None:
        page = render(template, home="folder", league=league.settings.name, **values)
        (out / file).write_text(page, encoding="utf-8")

    shutil.copytree(STATIC, out / "static", copy_function=shutil.copyfile)
    finals = queries.finals(league, STAGE)  # who sees the close, and no real names
    write("index.html", "standings", page=finals.table)
    write("finals.html", "finals", page=finals)
    clips = {
        (pairing["run"], half["trial"])
        for pairing in finals.pairings
        for half in pairing["halves"]
        if half["trial"] is not None
    }
    clips |= {(heat["run"], heat["trial"]) for heat in finals.heats if heat["trial"] is not None}
    for row in finals.table.standings.qualifying:
        team = finals.table.ids[row.team]
        if profile := queries.team_profile(league, STAGE, team):
            write(f"team-{team}.html", "team", page=profile, rank=row.rank)
            clips |= {(clip.run, clip.trial) for clip in profile.clips}
    league.game.compile(len(clips) * league.game.rules({}).steps)
    for run, trial in clips:
        if replay := queries.replay(league, STAGE, run, trial):
            animation = animation_of(replay, replay.trials[0])
            write(f"replay-{run}-{trial}.html", "replay", title="Replay", animations=[animation])
