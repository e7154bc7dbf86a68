"""The commands of `simplerace league`, gathered in one group."""

from collections import defaultdict
from typing import Any

from typer.core import TyperGroup

import simplerace_web.operations  # noqa: F401  # it declares those that make pages
from simplerace_cli.league import HELP, demos, playing
from simplerace_cli.league.commands import command_for
from simplerace_cli.terminal import new_app
from simplerace_league.operations import Group, Operation, operations


class _Grouped(TyperGroup):
    """Its help lists the commands by task."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for group in Group:
            rows = [
                (name, command.get_short_help_str(limit=200))
                for name, command in sorted(self.commands.items())
                if getattr(command, "rich_help_panel", None) == group.heading
            ]
            if rows:
                with formatter.section(group.heading):
                    formatter.write_dl(rows)


app = new_app()


@app.callback(cls=_Grouped, help=HELP)
def league() -> None:
    pass


def _add_commands() -> None:
    for function, group in (
        (playing.init, Group.SETUP),
        (demos.demo, Group.SETUP),
        (demos.cec2007, Group.SETUP),
        (playing.run, Group.RESULTS),
        (playing.verify, Group.FILES),
    ):
        app.command(rich_help_panel=group.heading)(function)
    by_command: dict[str, list[Operation]] = defaultdict(list)
    for each in sorted(operations().values(), key=lambda each: each.command or ""):
        if each.command:
            by_command[each.command.split()[0]].append(each)
    for name, found in by_command.items():
        app.command(name, rich_help_panel=found[0].group.heading)(command_for(found))


_add_commands()
