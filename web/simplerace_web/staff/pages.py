"""The staff's pages. Each only checks that the caller is staff; the operations decide the rest."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, Generic, NamedTuple, TypeVar

from aiohttp import web

from simplerace_games import GAMES, find_game
from simplerace_games.columns import columns_of
from simplerace_league.contest.reports import failed_milestone_runs
from simplerace_league.contest.results import table
from simplerace_league.contest.status import source, team_details
from simplerace_league.contest.studying import recent_runs
from simplerace_league.course.marks import MarksRow, some_marks
from simplerace_league.course.platform import platform_course
from simplerace_league.course.sending import deliveries
from simplerace_league.overview import overview
from simplerace_league.people.callers import PUBLIC, STAFF, Caller
from simplerace_league.people.importing import count_links
from simplerace_league.people.leaving import dropped_students
from simplerace_league.people.signing_up import WaitingTeam, sign_ups, why_no_sign_up
from simplerace_league.people.staff import (
    announcement,
    create_first_organiser,
    history_of,
    list_staff,
)
from simplerace_league.people.teams import Person, TeamSummary, list_teams
from simplerace_league.service import Service
from simplerace_league.settings import Section, Settings, declared
from simplerace_league.settings.changing import editable_settings
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_web import authentication
from simplerace_web.addresses import url
from simplerace_web.middleware import RateLimit, html, read_form, status_of
from simplerace_web.render import league_page
from simplerace_web.staff.searching import matches

ROWS_ON_A_PAGE = 100
FOLDED = (Section.TRIALS, Section.CONNECTED, Section.RULES, Section.FINALS_RULES, Section.LIMITS)
LOW_DISK_BYTES = 1 << 30
TEAM = r"/teams/{team:\d{1,9}}"
Row = TypeVar("Row")


class Asked(NamedTuple):
    """What a page's address says."""

    numbers: dict[str, int]  # from its path
    query: dict[str, str]


class Paged(NamedTuple, Generic[Row]):
    rows: Sequence[Row]
    number: int
    pages: int
    found: int
    search: str


def routes(service: Service) -> list[web.RouteDef]:
    attempts = RateLimit("attempts", 30)

    async def first_page(request: web.Request) -> web.Response:
        caller = await authentication.caller_of(service, request)
        if not caller.is_staff:
            return _sign_in_page(service, caller, request)
        found = await overview(service, caller)
        values = vars(found) | {
            "now": service.league.now(),
            "is_disk_low": found.free_bytes < LOW_DISK_BYTES,
        }
        return html(await service.read(staff_page, caller, "overview", **values))

    async def setup_form(request: web.Request) -> web.Response:
        key = request.query.get("key", "")
        return html(league_page(service.league, "staff/setup", key=key, token=None, error=None))

    async def set_up(request: web.Request) -> web.Response:
        attempts.count(request.remote)
        fields = await read_form(request)
        key, name = fields.get("key", ""), fields.get("name", "")
        try:
            token = await service.change(create_first_organiser, key, name)
        except UserError as error:
            page = league_page(service.league, "staff/setup", key=key, token=None, error=error)
            return html(page, status_of(error))
        response = html(league_page(service.league, "staff/setup", token=token), 201)
        return await authentication.signed_in(service, request, response, token)

    return [
        web.get("/staff", first_page),
        web.get("/staff/setup", setup_form),
        web.post("/staff/setup", set_up),
        page_route(service, "/teams", _teams_page),
        page_route(service, TEAM, _team_page),
        page_route(service, TEAM + r"/versions/{version:\d{1,4}}", _source_page),
        page_route(service, "/sign-ups", _sign_ups_page),
        page_route(service, "/roster", _roster_page),
        page_route(service, "/marks", _marks_page),
        page_route(service, "/results", _results_page),
        page_route(service, "/history", _history_page),
        page_route(service, "/settings", _settings_page),
        page_route(service, "/people", _people_page),
    ]


def page_route(
    service: Service, path: str, make: Callable[[League, Caller, Asked], str]
) -> web.RouteDef:
    async def handle(request: web.Request) -> web.Response:
        caller = await authentication.caller_of(service, request)
        if not caller.is_staff:
            return _sign_in_page(service, caller, request)
        numbers = {key: int(text) for key, text in request.match_info.items()}
        return html(await service.read(make, caller, Asked(numbers, dict(request.query))))

    return web.get(f"/staff{path}", handle)


def staff_page(league: League, caller: Caller, template: str, /, **values: Any) -> str:
    return league_page(
        league,
        f"staff/{template}",
        reader=caller,
        is_organiser=caller.role == "organiser",
        zone=league.settings.zone,
        has_sign_ups=league.settings.registration == "approval" or sign_ups(league, caller).teams,
        builtin_bots=league.builtin_bots,
        **values,
    )


def _sign_in_page(service: Service, caller: Caller, request: web.Request) -> web.Response:
    path = request.path.removeprefix(url(""))
    return authentication.sign_in_page(
        service.league, "staff", 403 if caller.role == "team" else 401, path=path
    )


def page_of(rows: Sequence[Row], asked: Asked, text_of: Callable[[Row], object]) -> Paged[Row]:
    search, number = asked.query.get("q", "").strip()[:100], asked.query.get("page", "1")
    if search:
        rows = [row for row in rows if matches(search, str(text_of(row)))]
    pages = max(1, ceil(len(rows) / ROWS_ON_A_PAGE))
    at = min(max(1, int(number[:9]) if number.isdecimal() else 1), pages)
    return Paged(
        rows[(at - 1) * ROWS_ON_A_PAGE : at * ROWS_ON_A_PAGE], at, pages, len(rows), search
    )


def _text_of(student: Person) -> str:
    return " ".join([student.student_id, student.name, student.email])


def _searched_text(team: TeamSummary | WaitingTeam) -> str:
    return "\n".join([team.name, team.alias, *map(_text_of, team.students)])


def _teams_page(league: League, caller: Caller, asked: Asked) -> str:
    shows: dict[str, Callable[[TeamSummary], object]] = {
        "nothing": lambda team: not (team.versions or team.awaits_approval),
        "broken": lambda team: team.update_problem,
    }
    show = asked.query.get("show", "")
    teams = [*filter(shows.get(show), list_teams(league, caller).teams)]
    paged = page_of(teams, asked, _searched_text)
    dropped = dropped_students(league, caller) if paged.search else []
    found = [each for each in dropped if matches(paged.search, _text_of(Person.of(each)))]
    return staff_page(league, caller, "teams", paged=paged, show=show, dropped=found)


def _sign_ups_page(league: League, caller: Caller, asked: Asked) -> str:
    paged = page_of(sign_ups(league, caller).teams, asked, _searched_text)
    refused = why_no_sign_up(league, PUBLIC)
    return staff_page(league, caller, "sign_ups", paged=paged, refused=refused)


def _roster_page(league: League, caller: Caller, asked: Asked) -> str:
    linked, students = count_links(league, caller)
    dropped = dropped_students(league, caller)
    return staff_page(
        league,
        caller,
        "roster",
        linked=linked,
        students=students,
        dropped=dropped,
        course=platform_course(league),
    )


def _team_page(league: League, caller: Caller, asked: Asked) -> str:
    team = team_details(league, caller, asked.numbers["team"])
    earlier_teams: dict[str, list[str]] = defaultdict(list)  # of its students, with the milestones
    for mark in (each for student in team.marks for each in student.explanations):
        if mark.team != team.team and mark.milestone not in earlier_teams[mark.team]:
            earlier_teams[mark.team].append(mark.milestone)
    failed_runs = failed_milestone_runs(league, caller, team.id)
    return staff_page(
        league,
        caller,
        "team",
        me=team,
        earlier_teams=earlier_teams,
        failed_runs=failed_runs,
        runs=recent_runs(league, caller, team.id),
    )


def _source_page(league: League, caller: Caller, asked: Asked) -> str:
    team, version = asked.numbers["team"], asked.numbers["version"]
    files, report = source(league, caller, team, version), team_details(league, caller, team)
    return staff_page(league, caller, "source", report=report, version=version, files=files)


def _marks_page(league: League, caller: Caller, asked: Asked) -> str:
    pages: list[Paged[MarksRow]] = []

    def on_page(rows: list[MarksRow]) -> Sequence[MarksRow]:
        pages.append(page_of(rows, asked, _searched_in_marks))
        return pages[0].rows

    found, ids = some_marks(league, caller, on_page), team_ids(league, caller)
    sent = deliveries(league, caller)
    return staff_page(league, caller, "marks", marks=found, paged=pages[0], ids=ids, sent=sent)


def _searched_in_marks(row: MarksRow) -> str:
    return f"{_text_of(Person.of(row.student))}\n{row.team.name}"


def team_ids(league: League, caller: Caller) -> dict[str, int]:
    caller.require(*STAFF)
    return {team.name: team.id for team in league.read.team_names()}


def _results_page(league: League, caller: Caller, asked: Asked) -> str:
    found = table(league, caller)
    paged = page_of(found.standings.qualifying, asked, lambda row: row.team)
    return staff_page(league, caller, "results", table=found.standings, ids=found.ids, paged=paged)


def _history_page(league: League, caller: Caller, asked: Asked) -> str:
    lines = history_of(league, caller)[::-1]
    paged = page_of(lines, asked, lambda line: f"{line.who} {line.team or ''} {line.what}")
    return staff_page(league, caller, "history", paged=paged)


def _people_page(league: League, caller: Caller, asked: Asked) -> str:
    people, news = list_staff(league, caller).staff, announcement(league, caller)
    return staff_page(
        league, caller, "people", staff=people, announcement=news, linked=platform_course(league)
    )


def _settings_page(league: League, caller: Caller, asked: Asked) -> str:
    found = editable_settings(league, caller)
    game = find_game(found.current.game)
    standard = Settings.parse({"game": game.name})
    usual = standard.model_dump(warnings=False) | {"rules": game.rules({})._asdict()}
    usual["ladder"]["trials"] = standard.ladder_trials
    sections = list(Section)
    if game.seats < 2:
        sections.remove(Section.LADDER)
    if found.current.entry == "hosted":
        sections.remove(Section.CONNECTED)
    return staff_page(
        league,
        caller,
        "settings",
        form=found,
        settings=declared(Settings),
        sections=sections,
        folded=FOLDED,
        usual=usual,
        played=game,
        games={name: name for name in GAMES},
        rules=columns_of(game.rules_type),
    )
