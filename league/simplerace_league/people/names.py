"""The names of teams. No two teams share a name, or an alias, in any letter case."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from simplerace_protocol.errors import UserError
from simplerace_protocol.text import JOINERS, is_printable

MAX_TEAMS = 20_000
MAX_NAME = 64


class NameTaken(UserError):
    """Another team has this name. It does not say which, since that team's name may be private."""


class TeamName(NamedTuple):
    id: int
    name: str
    alias: str


def clean_name(text: str) -> str:
    # A joiner does nothing after a Latin letter or a space, but would let two names look alike.
    visible = re.sub(f"(^|[\\s!-\u024f])[{JOINERS}]+", r"\1", text)
    name = unicodedata.normalize("NFC", " ".join(visible.split()))
    if not (0 < len(name) <= MAX_NAME and is_printable(name)):
        raise UserError(
            "bad_name",
            f"{text!r:.80} cannot be a name",
            f"use 1 to {MAX_NAME} printable characters",
        )
    return name


def by_name(teams: Iterable[TeamName]) -> dict[str, TeamName]:
    """Each team under its name and its alias, in lower case. A name goes before an alias."""
    teams = list(teams)
    return {t.alias.casefold(): t for t in teams} | {t.name.casefold(): t for t in teams}


def find_name(teams: Iterable[TeamName], name: str) -> TeamName:
    known, key = by_name(teams), clean_name(name).casefold()
    if key not in known:
        cause = f"there is no team {name!r}"
        if close := get_close_matches(key, known, n=1):
            raise UserError("no_such_team", cause, f"did you mean {known[close[0]].name}?")
        raise UserError("no_such_team", cause, "look in the list of teams", operation="teams")
    return known[key]


def check_unique(teams: list[TeamName]) -> None:
    """Refuse too many teams, or a shared name or alias, in the teams as a change leaves them."""
    if len(teams) > MAX_TEAMS:
        raise UserError(
            "too_many_teams",
            f"a league holds up to {MAX_TEAMS:,} teams",
            "split them among several leagues",
        )
    # A name may be private, so refusing an alias that equals one would give it away.
    owners: dict[tuple[str, str], int] = {}
    for team in teams:
        for kind, name in (("alias", team.alias), ("name", team.name)):
            if owners.setdefault((kind, name.casefold()), team.id) != team.id:
                raise NameTaken(
                    "name_taken", f"{name!r} is another team's name or alias", "choose another"
                )


def closest_name(name: str, others: Iterable[str], cutoff: float) -> str | None:
    """Find the name of which this may be a typo. Names with other numbers differ on purpose."""
    number = re.findall(r"\d", name)
    alike = {each.casefold(): each for each in others if re.findall(r"\d", each) == number}
    close = get_close_matches(name.casefold(), alike, n=1, cutoff=cutoff)
    return alike[close[0]] if close else None
