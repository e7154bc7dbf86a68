"""Teams, their tokens, and the organiser's decisions about them."""

import hashlib
import secrets
import unicodedata
from datetime import UTC, datetime
from difflib import get_close_matches

from simplerace_errors import UserError
from simplerace_league.league import League
from simplerace_league.records import Team

MAX_TEAMS = 20_000
MAX_NAME = 64


def show_time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).astimezone().isoformat(timespec="seconds")


def clean_name(text: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise UserError(f"{text!r:.80} cannot be a name; use 1 to {MAX_NAME} printable characters")
    return name


def teams_by_name(league: League) -> dict[str, Team]:
    """Each team under its name and its alias, in lower case."""
    teams = league.records().teams.values()
    return {name.casefold(): team for team in teams for name in (team.alias, team.name)}


def find_team(league: League, name: str) -> Team:
    teams, key = teams_by_name(league), clean_name(name).casefold()
    if key not in teams:
        close = get_close_matches(key, teams, n=1)
        hint = f"did you mean {teams[close[0]].name}?" if close else "`league teams` lists them"
        raise UserError(f"there is no team {name!r}; {hint}")
    return teams[key]


def add_teams(league: League, aliases: dict[str, str]) -> list[Team]:
    """Add teams, given as name to public name."""
    with league.transaction():
        if len(league.records().teams) + len(aliases) > MAX_TEAMS:
            raise UserError(f"a league holds up to {MAX_TEAMS:,} teams; split it")
        taken, ids = set(teams_by_name(league)), []
        for pair in aliases.items():
            names = [clean_name(each) for each in pair]
            if clash := next((each for each in names if each.casefold() in taken), None):
                raise UserError(f"{clash!r} is another team's name or alias; choose another")
            taken.update(each.casefold() for each in names)
            added = league.db.execute("INSERT INTO teams (name, alias) VALUES (?, ?)", names)
            ids.append(added.lastrowid or 0)
        teams = league.records().teams
        return [teams[id_] for id_ in ids]


def set_alias(league: League, team: Team, alias: str) -> None:
    alias = clean_name(alias)
    with league.transaction():
        if teams_by_name(league).get(alias.casefold(), team).id != team.id:
            raise UserError(f"{alias!r} is another team's name or alias; choose another")
        _decide(league, team, "alias", alias, f"alias set to {alias}")


def issue_token(league: League, team: Team) -> str:
    """The team's earlier token stops working. Only the hash is kept."""
    token = _new_token()
    _decide(league, team, "token_hash", _hash(token), "token issued")
    return token


def revoke_token(league: League, team: Team) -> None:
    _decide(league, team, "token_hash", None, "token revoked")


def team_with_token(league: League, token: str) -> Team | None:
    row = league.db.execute("SELECT * FROM teams WHERE token_hash = ?", [_hash(token)]).fetchone()
    return Team(*row) if row else None


def issue_stage_token(league: League) -> str:
    """It lets the organiser's browser see the finals before they are published."""
    token = _new_token()
    league.set_fact("stage_token_hash", _hash(token))
    return token


def is_stage_token(league: League, token: str) -> bool:
    return league.records().facts.get("stage_token_hash") == _hash(token)


def extend(league: League, team: Team, until: float) -> None:
    _decide(league, team, "extension", until, f"deadline extended to {show_time(until)}")


def choose_version(league: League, team: Team, version: int | None) -> None:
    """With None, the latest counts again."""
    entries = {entry.version: entry for entry in league.records().versions[team.id]}
    entry = entries.get(version or 0)
    if version is not None and not entry:
        raise UserError(f"{team.name} has {len(entries)} versions, and no version {version}")
    if entry and entry.failed:
        raise UserError(f"version {version} did not start; `league rejudge` tries it again")
    what = "the latest version counts" if version is None else f"version {version} chosen"
    _decide(league, team, "chosen", entry and entry.id, what)


def disqualify(league: League, team: Team, reason: str) -> None:
    _decide(league, team, "disqualified", reason, f"disqualified: {reason}")


def reinstate(league: League, team: Team, reason: str) -> None:
    _decide(league, team, "disqualified", None, f"reinstated: {reason}")


def _decide(league: League, team: Team, column: str, value: object, what: str) -> None:
    with league.transaction():
        league.db.execute(f"UPDATE teams SET {column} = ? WHERE id = ?", [value, team.id])
        league.log_event(what, team)


def _new_token() -> str:
    return f"sr_{secrets.token_hex(16)}"  # the letters keep a spreadsheet from reading a number


def _hash(token: str) -> str:
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()
