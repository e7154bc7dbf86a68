"""Checking a bot against a league's languages and packages."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from simplerace_cli.checks import Report
from simplerace_cli.practice.launching import selection_of
from simplerace_cli.submit import league_address, request
from simplerace_league.contest.environment import Environment
from simplerace_league.contest.requirements import FILE, check_requirements
from simplerace_protocol.errors import UserError


def fetch_environment(url: str) -> Environment:
    try:
        answer = request(f"{league_address(url, '--league')}/api/environment")
        return TypeAdapter(Environment).validate_python(answer)
    except (UserError, ValidationError) as error:
        cause = error.cause if isinstance(error, UserError) else f"{url} is not a league"
        raise UserError(
            error.code if isinstance(error, UserError) else "no_league_there",
            cause,
            "give --league the address of a running league of 2.0.0 or later, or a league's folder",
        ) from None


def check_fit(bot: Path, league: Environment, report: Report) -> None:
    found = selection_of(bot, league.game).found
    program = found.manifest.program
    if program is None or program in league.programs:
        if program and not league.programs[program]:
            report(False, f"language: the league does not have {program}.")
            raise UserError(
                "no_such_program",
                f"your bot needs the program {program}, which this league does not have",
                f"use {', '.join(league.languages) or 'a language that the task names'}",
            )
        report(True, "language")
    else:
        report(None, f"The league does not say whether it has the program {program}.")
    files = found.listing
    if not any(Path(name).name == FILE for name in files):
        return
    if league.python is None:
        report(None, f"The league plays on a cluster, so {FILE} cannot be checked.")
        return
    try:
        warnings = check_requirements(files, league.python)
    except UserError as error:
        report(False, f"packages: {error.cause}.")
        raise
    for warning in warnings:
        report(None, warning)
    if not warnings:
        report(True, "packages")
