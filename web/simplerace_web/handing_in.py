"""A team's own page and API: signing in, uploading, and following what becomes of an entry."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from datetime import tzinfo
from functools import partial
from typing import Any

from aiohttp import web

from simplerace_league import commands, queries
from simplerace_league.queries import Caller, Entry, OwnStatus, Report, RunReport
from simplerace_league.service import League, Service
from simplerace_server.launch import bundle
from simplerace_server.play.explanation import Explanation
from simplerace_web import authentication
from simplerace_web.addresses import site_address, url
from simplerace_web.explanations import TeamExplanations
from simplerace_web.middleware import RateLimit, Refusal, html, read_form
from simplerace_web.render import league_page

UPLOAD_SECONDS = 300
STOPPING_SECONDS = 30


class HandingIn:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._sign_ins = RateLimit("sign-ins", 300)  # a class shares one address
        self._uploads = RateLimit("uploads", 10)
        self._uploading: set[int | None] = set()
        self._explanations = TeamExplanations(service)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/team", self._page),
            web.post("/sign-in", self._sign_in),
            web.post("/sign-out", self._sign_out),
            web.get("/api/team", self._status_json),
            web.post("/api/entries", self._upload),
        ]

    async def close(self, _: web.Application) -> None:
        self._explanations.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._service.finish_uploads(), STOPPING_SECONDS)

    async def _sign_in(self, request: web.Request) -> web.Response:
        self._sign_ins.count(request.remote)
        fields = await read_form(request)
        token = fields.get("token", "").strip()
        caller = await self._service.read(queries.caller_with_token, token)
        if caller.role == "public":
            to = fields["to"] if fields.get("to") in ("staff", "stage") else "team"
            return await self._service.read(authentication.sign_in_page, to, 401, wrong=True)
        page = {"team": "/team", "stage": "/league/stage"}.get(caller.role, "/staff")
        return await authentication.signed_in(
            self._service, request, authentication.redirect(page), token
        )

    async def _sign_out(self, request: web.Request) -> web.Response:
        """A team's page ends only the team's session. Otherwise all of them end."""
        kinds = ("team",) if request.query.get("of") == "team" else authentication.SESSION_KINDS
        return await authentication.signed_out(
            self._service, request, authentication.redirect("/team"), *kinds
        )

    async def _page(self, request: web.Request) -> web.Response:
        caller = await authentication.caller_of(self._service, request, "team")
        if caller.role != "team":
            return await self._service.read(authentication.sign_in_page, "team", 200)
        status = await self._service.read(queries.own_status, caller)
        run = status.report.latest
        is_scored = run and run.kind == "provisional" and run.has_replays
        explained = (run.run, self._explanations.of(caller, run.run)) if run and is_scored else None
        address = site_address(request)
        return html(await self._service.read(_own_page, caller, status, explained, address))

    async def _status_json(self, request: web.Request) -> web.Response:
        caller = await authentication.required_team(self._service, request)
        return web.json_response(await self._service.read(_own_json, caller))

    async def _upload(self, request: web.Request) -> web.Response:
        async def admit() -> Caller:
            caller = await authentication.acting_team(self._service, request, self._uploads)
            if request.content_type.startswith("multipart/"):
                raise Refusal(415, bundle.CURL_HINT)
            if caller.team in self._uploading:
                raise Refusal(429, "another upload of your team is under way; let it finish")
            self._uploading.add(caller.team)
            cleanup.callback(self._uploading.discard, caller.team)
            return caller

        with ExitStack() as cleanup:
            hand_in = partial(commands.hand_in, late_for=late_for(request))
            receipt = await self._service.upload(body_of(request), admit, hand_in)
        return web.json_response(
            _version(receipt.entry, receipt.zone) | {"receipt": receipt.text}, status=201
        )


def late_for(request: web.Request) -> list[str] | None:
    """The milestones for which an upload is to count late. An empty value means none."""
    names = request.query.getall("late_for", None)
    return names and [name for name in names if name]


async def body_of(request: web.Request) -> AsyncIterator[bytes]:
    most = commands.MAX_UPLOAD_BYTES
    too_large = Refusal(413, f"an upload may have {most >> 20} MB; leave out what it does not need")
    if (request.content_length or 0) > most:
        raise too_large
    deadline, size = asyncio.get_running_loop().time() + UPLOAD_SECONDS, 0
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await request.content.readany()
        except TimeoutError:
            raise Refusal(408, f"the upload took over {UPLOAD_SECONDS} s; try again") from None
        if not chunk:
            return
        if (size := size + len(chunk)) > most:
            raise too_large
        yield chunk


def _own_page(
    league: League,
    caller: Caller,
    status: OwnStatus,
    explained: tuple[int, Explanation | None] | None,
    address: str,
) -> str:
    return league_page(
        league,
        "own",
        challenges=queries.challenges(league, caller) if league.settings.ladder.on else None,
        most_challenges=league.settings.ladder.challenges,
        me=_status(status),
        entries=status.report.versions,
        announcement=queries.announcement(league, caller),
        course=queries.course(league, caller),
        team_id=status.report.id,
        game=league.game,
        explained=explained,
        may_pick=status.may_pick,
        extension=status.report.extension,
        settings=queries.public_settings(league, caller),
        address=address,
    )


def _status(status: OwnStatus) -> dict[str, Any]:
    return report_json(status.report) | {
        "refused": status.refused,
        "queue": status.queue,
        "awaits_approval": status.awaits_approval,
    }


def _own_json(league: League, caller: Caller) -> dict[str, Any]:
    news, course = queries.announcement(league, caller), queries.course(league, caller)
    return _status(queries.own_status(league, caller)) | {
        "announcement": news
        and {"time": queries.iso_time(news.time, course.zone), "text": news.text},
        "course": course.as_json(),
    }


def report_json(report: Report) -> dict[str, Any]:
    return {
        "team": report.team,
        "alias": report.alias,
        "versions": [
            _version(entry, report.zone) | _outcome(report, entry) for entry in report.versions
        ],
        "counts": report.counts,
        "chosen": report.chosen,
        "picked": report.picked,
        "summary": report.summary,
        "warning": report.warning,
        "problem": report.update_problem,
        "latest": _run(report.latest),
        "failed": _run(report.failed),
    }


def _version(entry: Entry, zone: tzinfo) -> dict[str, Any]:
    return {
        "version": entry.version,
        "received": queries.iso_time(entry.received, zone),
        "kind": entry.kind,
        "sha256": entry.content if entry.kind == "code" and not entry.erased else None,
        "failed": entry.failed,
    }


def _outcome(report: Report, entry: Entry) -> dict[str, Any]:
    score, ci95 = report.scores.get(entry.version, (None, None))
    return {
        "state": report.states[entry.version],
        "provisional_score": score,
        "provisional_ci95": ci95,
    }


def _run(run: RunReport | None) -> dict[str, Any] | None:
    if run is None:
        return None
    replays = {
        name: url(f"/league/replays/{run.run}/{trial.trial}")
        for name, trial in (("best", run.best), ("worst", run.worst))
        if run.has_replays and trial.verdict == "ok"
    }
    keys = ("kind", "version", "ms_a_step", "cap_ms", "problem", "build_log", "run_log")
    return {key: getattr(run, key) for key in keys} | asdict(run.score) | {"replays": replays}
