"""Printing. Results go to stdout, all else to stderr, and users' text is never markup."""

import csv
import io
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from simplerace_games import DEFAULT_GAME
from simplerace_protocol.errors import Advice, UserError
from simplerace_protocol.extras import has_extra, missing_extra, require_extra
from simplerace_protocol.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

GameName = Annotated[str, typer.Option("--game", metavar="NAME", help="The name of the game.")]

out = Console(markup=False, highlight=False, emoji=False)
out.width = out.width if out.is_terminal else 200  # a file has no edge at which to fold a table
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def with_command(text: str, operation: str = "") -> str:
    """Add the league's command for the operation that an error or some advice names."""
    name, _, argument = (text.operation if isinstance(text, Advice) else operation).partition(".")
    if not name:
        return text
    from simplerace_league.operations import operations

    found = operations().get(name)
    if found and not found.command:
        return f"{text} See league.toml."
    words = (
        [found.command or name, *(each.flag for each in found.arguments if each.name == argument)]
        if found
        else [name]
    )
    return f"{text} See `simplerace league {' '.join(words)}`."


def say(text: str) -> None:
    out.print(printable(with_command(text)), soft_wrap=True)


def note(text: str, style: str | None = None) -> None:
    err.print(printable(with_command(text)), style=style, soft_wrap=True)


def warn(text: str) -> None:
    note(f"Warning: {with_command(text)}", "yellow")


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno >= logging.WARNING else note)(record.getMessage())


_log = logging.getLogger(__package__)
_log.addHandler(_LogHandler())
_log.setLevel(logging.INFO)
_log.propagate = False


def print_check(passed: bool | None, text: str) -> None:
    say(f"{'    ' if passed is None else 'ok  ' if passed else 'NO  '}{text}")


def print_csv(headers: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows([headers, *rows])


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns hold words, and the rest figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for number, header in enumerate(headers):
        table.add_column(header, justify="left" if number < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else printable(cell) for cell in row))
    out.print(table)


def require_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise UserError("bad_arguments", "choose --json or --csv, not both")


def game_flag(game: str) -> str:
    """For the end of a command that we suggest."""
    return "" if game == DEFAULT_GAME else f" --game {game}"


def progress_bar() -> "Progress":
    from rich import progress

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=err,
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
        disable=not err.is_terminal,
    )


@contextmanager
def step_progress(
    title: str, total: int, *, hidden: bool = False
) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes how many more steps were played."""
    if hidden or not err.is_terminal:
        yield lambda _: None
        return
    with progress_bar() as bar:
        task = bar.add_task(title, total=total)
        yield lambda steps: bar.advance(task, steps)


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def _allow_any_character() -> None:
    """Files and pipes get UTF-8, where Windows would choose a code page that lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def run_app(app: typer.Typer) -> None:
    """What the user can correct is raised as a UserError or OSError, and shown as one sentence."""
    _allow_any_character()
    try:
        app()
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        note(f"Error: {where}{error.strerror or error}.", "red")
        sys.exit(1)
    except UserError as error:
        note(with_command(f"Error: {error.sentence}", error.operation), "red")
        sys.exit(1)


LateFor = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="Count this version late for the milestone of this name, which spends grace days or "
        "costs points. That is the default only if the team has nothing on time. You can repeat "
        "this option.",
    ),
]
NotLate = Annotated[
    bool, typer.Option("--not-late", help="Count this version late for no milestone.")
]


def late_milestones(late_for: list[str] | None, not_late: bool) -> list[str] | None:
    """None leaves it to the league."""
    if late_for and not_late:
        raise UserError("bad_arguments", "choose --late-for or --not-late, not both")
    return [] if not_late else late_for or None


def has_web(consequence: str, *, required: bool) -> bool:
    """Check for the web extra. Its lack is a warning, or an error if the user asked for a page."""
    if required:
        require_extra("web", consequence)
    elif not has_extra("web"):
        warn(str(missing_extra("web", consequence)))
    return has_extra("web")
