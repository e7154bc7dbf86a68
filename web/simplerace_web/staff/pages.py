"""What staff look at: teams, their source, sign-ups, marks, results and the history."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from math import ceil
from typing import Any, Generic, NamedTuple, TypeVar

from aiohttp import web

from simplerace_league import queries
from simplerace_league.queries import PUBLIC, Caller, iso_time
from simplerace_league.service import League, Service
from simplerace_web import authentication
from simplerace_web.handing_in import report_json
from simplerace_web.middleware import Refusal, download
from simplerace_web.staff.routing import Address, json_route, page_route, staff_page

ROWS_ON_A_PAGE = 100
TEAM = r"/teams/{team:\d{1,9}}"
VERSION = TEAM + r"/versions/{version:\d{1,4}}"
Row = TypeVar("Row")


class Paged(NamedTuple, Generic[Row]):
    rows: Sequence[Row]
    number: int
    pages: int
    found: int
    search: str


def routes(service: Service) -> list[web.RouteDef]:
    async def archive(request: web.Request) -> web.StreamResponse:
        caller = await authentication.required_staff(service, request)
        team, version = (int(request.match_info[key]) for key in ("team", "version"))
        path = await service.read(queries.entry_archive, caller, team, version)
        return download(path, f"team-{team}-version-{version}.zip")

    return [
        page_route(service, "/teams", _teams_page),
        page_route(service, TEAM, _team_page),
        page_route(service, VERSION, _source_page),
        page_route(service, "/sign-ups", _sign_ups_page),
        page_route(service, "/marks", _marks_page),
        page_route(service, "/results", _results_page),
        page_route(service, "/history", _history_page),
        page_route(service, "/people", _people_page),
        json_route(service, "/teams", lambda league, caller, _: {"teams": _teams(league, caller)}),
        json_route(service, TEAM, _team),
        json_route(service, "/sign-ups", lambda league, by, _: {"teams": _sign_ups(league, by)}),
        json_route(service, "/marks", lambda league, by, _: queries.marks(league, by).as_json()),
        json_route(
            service, "/standings", lambda league, by, _: asdict(queries.standings(league, by))
        ),
        json_route(service, "/history", lambda league, by, _: {"history": _history(league, by)}),
        web.get(f"/api/staff{VERSION}", archive),
    ]


def page_of(rows: Sequence[Row], address: Address, text_of: Callable[[Row], object]) -> Paged[Row]:
    search, number = address.query.get("q", "").strip()[:100], address.query.get("page", "1")
    if search:
        rows = [row for row in rows if _matches(search, str(text_of(row)))]
    pages = max(1, ceil(len(rows) / ROWS_ON_A_PAGE))
    at = min(max(1, int(number[:9]) if number.isdecimal() else 1), pages)
    return Paged(
        rows[(at - 1) * ROWS_ON_A_PAGE : at * ROWS_ON_A_PAGE], at, pages, len(rows), search
    )


def _matches(search: str, text: str) -> bool:
    return search.casefold() in text.casefold()


def _student(student: Any) -> dict[str, str]:
    return {key: getattr(student, key) for key in ("student_id", "name", "email")}


def _searched_text(team: dict[str, Any]) -> str:
    students = (text for each in team["students"] for text in each.values())
    return "\n".join([team["name"], team["alias"], *students])


def _students(league: League, caller: Caller, team: int | None = None) -> dict[int, list[Any]]:
    found = defaultdict(list)
    for each in queries.students(league, caller, team):
        found[each.team].append(_student(each))
    return found


def _teams(league: League, caller: Caller) -> list[dict[str, Any]]:
    students, zone = _students(league, caller), league.settings.zone
    scores = {row.team: row for row in queries.standings(league, caller).qualifying}
    return [
        team._asdict()
        | {
            "extension": iso_time(team.extension, zone) if team.extension else None,
            "students": students[team.id],
            **{key: getattr(scores.get(team.name), key, None) for key in ("rank", "score", "ci95")},
        }
        for team in queries.teams(league, caller)
    ]


def _sign_ups(league: League, caller: Caller) -> list[dict[str, Any]]:
    return [
        {"id": id_, "name": name, "alias": alias, "students": [_student(each) for each in members]}
        for id_, name, alias, members in queries.sign_ups(league, caller)
    ]


def _history(league: League, caller: Caller, team: int | None = None) -> list[dict[str, Any]]:
    lines = queries.history(league, caller, team)
    return [each._asdict() | {"time": iso_time(each.time, league.settings.zone)} for each in lines]


def _report(league: League, caller: Caller, address: Address) -> queries.Report:
    if not queries.team_profile(league, caller, address.numbers["team"]):
        raise Refusal(404, "there is no such team; it may have been merged or removed")
    return queries.report(league, caller, address.numbers["team"])


def _team(league: League, caller: Caller, address: Address) -> dict[str, Any]:
    report = _report(league, caller, address)
    return report_json(report) | {
        "id": report.id,
        "receipts": report.receipts,
        "disqualified": report.disqualified,
        "students": _students(league, caller, report.id)[report.id],
        "marks": queries.marks(league, caller, report.team).as_json()["marks"],
        "history": _history(league, caller, report.id),
    }


def _teams_page(league: League, caller: Caller, address: Address) -> str:
    shows: dict[str, Callable[[dict[str, Any]], object]] = {
        "nothing": lambda team: not (team["versions"] or team["awaits_approval"]),
        "broken": lambda team: team["update_problem"],
    }
    show = address.query.get("show", "")
    teams = [*filter(shows.get(show), _teams(league, caller))]
    paged = page_of(teams, address, _searched_text)
    dropped = queries.dropped_students(league, caller) if paged.search else []
    found = [each for each in dropped if _matches(paged.search, "\n".join(_student(each).values()))]
    return staff_page(league, caller, "teams", paged=paged, show=show, dropped=found)


def _sign_ups_page(league: League, caller: Caller, address: Address) -> str:
    paged = page_of(_sign_ups(league, caller), address, _searched_text)
    refused = queries.why_no_sign_up(league, PUBLIC)
    return staff_page(league, caller, "sign_ups", paged=paged, refused=refused)


def _team_page(league: League, caller: Caller, address: Address) -> str:
    report = _report(league, caller, address)
    marks = queries.marks(league, caller, report.team)
    return staff_page(
        league,
        caller,
        "team",
        report=report,
        me=report_json(report),
        students=queries.students(league, caller, report.id),
        marks=marks,
        earlier_teams=_earlier_teams(marks),
        failed_runs=queries.failed_milestone_runs(league, caller, report.id),
        history=queries.history(league, caller, report.id)[::-1],
    )


def _earlier_teams(marks: queries.Marks) -> dict[str, list[str]]:
    """The other teams that these students were in when milestones were due, with the milestones."""
    found: dict[str, list[str]] = defaultdict(list)
    for student in marks.students:
        for mark in student.explanations:
            if mark.team != student.team and mark.milestone not in found[mark.team]:
                found[mark.team].append(mark.milestone)
    return found


def _source_page(league: League, caller: Caller, address: Address) -> str:
    report, version = _report(league, caller, address), address.numbers["version"]
    files = queries.source(league, caller, report.id, version)
    return staff_page(league, caller, "source", report=report, version=version, files=files)


def _marks_page(league: League, caller: Caller, address: Address) -> str:
    marks = queries.marks(league, caller)
    paged = page_of(
        marks.students, address, lambda s: "\n".join([s.student_id, s.name, s.email, s.team])
    )
    ids = {team.name: team.id for team in queries.teams(league, caller)}
    return staff_page(league, caller, "marks", marks=marks, paged=paged, ids=ids)


def _results_page(league: League, caller: Caller, address: Address) -> str:
    table = queries.table(league, caller)
    return staff_page(
        league,
        caller,
        "results",
        table=table.standings,
        ids=table.ids,
        paged=page_of(table.standings.qualifying, address, lambda row: row.team),
        milestones=queries.course(league, caller).milestones,
    )


def _history_page(league: League, caller: Caller, address: Address) -> str:
    lines = queries.history(league, caller)[::-1]
    paged = page_of(lines, address, lambda line: f"{line.who}\n{line.team or ''}\n{line.what}")
    return staff_page(league, caller, "history", paged=paged)


def _people_page(league: League, caller: Caller, address: Address) -> str:
    staff, announcement = queries.staff(league, caller), queries.announcement(league, caller)
    return staff_page(league, caller, "people", staff=staff, announcement=announcement)
