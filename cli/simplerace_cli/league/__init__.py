"""`simplerace league`."""

from simplerace_cli.league import (
    demos,
    exporting,
    ladder,
    marks,
    play,
    setup,
    similar,
    staff,
    standings,
    students,
    teaching,
    teams,
)
from simplerace_cli.terminal import new_app

app = new_app()


@app.callback()
def league() -> None:
    """Run a competition or a class, from entries to marks."""


for command in (
    setup.init,
    teaching.roster,
    teaching.links,
    setup.add,
    teams.teams,
    teams.token,
    teams.approve,
    staff.staff,
    staff.announce,
    teams.alias,
    teams.rename,
    teams.merge,
    teams.remove,
    students.drop,
    students.erase,
    setup.extend,
    setup.choose,
    play.run,
    play.finals,
    standings.standings,
    ladder.ladder,
    play.stage,
    play.publish,
    marks.handout,
    marks.marks,
    marks.late,
    marks.override,
    marks.accept,
    marks.release,
    teaching.gradebook,
    teaching.report,
    teaching.sources,
    similar.similar,
    play.disqualify,
    play.rejudge,
    play.reopen,
    standings.history,
    exporting.export,
    exporting.verify,
    exporting.backup,
    exporting.doctor,
    demos.demo,
    demos.cec2007,
):
    app.command()(command)
