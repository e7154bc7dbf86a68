"""A team's own page and API: signing in, uploading, and following what becomes of an entry."""

import asyncio
import io
import re
import tempfile
from dataclasses import asdict
from typing import IO, Any

from aiohttp import web

from simplerace_errors import UserError
from simplerace_league import entries, schedule, teams
from simplerace_league.league import League
from simplerace_league.play.jobs import host_of
from simplerace_league.records import Entry, Team
from simplerace_league.report import RunReport, report_of
from simplerace_league.sandbox import probe
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.interpreter import describe
from simplerace_server import bundle
from simplerace_web import authentication
from simplerace_web.middleware import RateLimit, Refusal, html
from simplerace_web.render import render

CURL_HINT = "send the whole file as the body, as curl --data-binary @FILE does"
UPLOAD_SECONDS = 300
MAX_ZIP_MEMBERS = 100_000  # clutter included: merely listing them takes memory


class HandingIn:
    def __init__(self, league: League) -> None:
        self._league = league
        self._sign_ins = RateLimit("sign-ins", 300)  # a class shares one address
        self._uploads = RateLimit("uploads", 10)
        self._uploading: set[int] = set()
        self._one_at_a_time = asyncio.Lock()
        self._working_host: Host | None = None

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/team", self._page),
            web.post("/sign-in", self._sign_in),
            web.post("/sign-out", self._sign_out),
            web.get("/api/team", self._status_json),
            web.post("/api/entries", self._upload),
        ]

    def _render(self, template: str, status: int = 200, **values: Any) -> web.Response:
        return html(render(template, league=self._league.settings.name, **values), status)

    async def _sign_in(self, request: web.Request) -> web.Response:
        self._sign_ins.count(request.remote)
        token = str((await request.post()).get("token", "")).strip()
        if teams.team_with_token(self._league, token):
            return authentication.redirect(request, "/team", token)
        if teams.is_stage_token(self._league, token):
            return authentication.redirect(request, "/league/stage", token)
        return self._render("sign_in", 401, stage=False, wrong=True)

    async def _sign_out(self, request: web.Request) -> web.Response:
        return authentication.redirect(request, "/team", "")

    async def _page(self, request: web.Request) -> web.Response:
        league = self._league
        team = authentication.team_of(league, request)
        if team is None:
            return self._render("sign_in", stage=False, wrong=False)
        return self._render(
            "own",
            me=self._status(team),
            team=team,
            settings=league.settings,
            python=describe(league.settings.python),
            origin=request.url.origin(),
        )

    async def _status_json(self, request: web.Request) -> web.Response:
        return web.json_response(self._status(authentication.required_team(self._league, request)))

    def _status(self, team: Team) -> dict[str, Any]:
        league = self._league
        report = report_of(league, team, public=True)
        return {
            "team": team.name,
            "alias": team.alias,
            "refused": entries.why_refused(league, team, league.now()),
            "queue": schedule.place_in_queue(league, team),
            "versions": [_version(entry) for entry in report.versions],
            "counts": report.counts,
            "problem": report.update_problem,
            "latest": _run(report.latest),
            "failed": _run(report.failed),
        }

    async def _upload(self, request: web.Request) -> web.Response:
        league = self._league
        team = authentication.required_team(league, request)
        self._uploads.count(team.id)
        if reason := entries.why_refused(league, team, league.now()):
            raise Refusal(403, reason)
        if request.content_type.startswith("multipart/"):
            raise Refusal(415, CURL_HINT)
        if team.id in self._uploading:
            raise Refusal(429, "another upload of your team is under way; let it finish")
        self._uploading.add(team.id)
        try:
            with tempfile.TemporaryFile(dir=league.folder / "entries") as file:
                await _receive(request, file)
                received = league.now()  # what follows is our time, not the team's
                async with self._one_at_a_time:
                    await self._require_sandbox()
                    packed = await asyncio.to_thread(_pack, file)
                    entry = entries.hand_in(league, team, *packed, received)
        finally:
            self._uploading.discard(team.id)
        receipt = {"receipt": entries.receipt(team, entry)}
        return web.json_response(_version(entry) | receipt, status=201)

    async def _require_sandbox(self) -> None:
        host = host_of(self._league)
        if host != self._working_host and (problem := await probe.sandbox_problem(host)):
            raise Refusal(503, problem)
        self._working_host = host


async def _receive(request: web.Request, file: IO[bytes]) -> None:
    megabytes = entries.MAX_UPLOAD_BYTES >> 20
    too_large = Refusal(413, f"an upload may have {megabytes} MB; leave out what it does not need")
    if (request.content_length or 0) > entries.MAX_UPLOAD_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.content.iter_any():
                if file.tell() + len(chunk) > entries.MAX_UPLOAD_BYTES:
                    raise too_large
                file.write(chunk)
    except TimeoutError:
        raise Refusal(408, f"the upload took over {UPLOAD_SECONDS} s; try again") from None


def _pack(file: IO[bytes]) -> tuple[str, bytes]:
    file.seek(0)
    data = file.read()
    if data.startswith((b"PK\3\4", b"PK\5\6")):
        if data.count(b"PK\1\2") > MAX_ZIP_MEMBERS:
            raise UserError("the zip has far too many files; leave out .git and environments")
        if b"PK\5\6" not in data:
            raise UserError(f"the zip cannot be read, as its end is missing; {CURL_HINT}")
        return entries.pack(bundle.read_zip(io.BytesIO(data)))
    # curl sends a file's name without @, and with -d drops its line ends.
    if b"\0" in data or b"import" not in data or not re.search(rb"[\n\r;]", data):
        raise UserError(f"that is neither a zip nor a Python bot in UTF-8; {CURL_HINT}")
    return entries.pack({"bot.py": data})


def _version(entry: Entry) -> dict[str, Any]:
    return {
        "version": entry.version,
        "received": teams.show_time(entry.received),
        "kind": entry.kind,
        "sha256": entry.content if entry.kind == "code" else None,
        "failed": entry.failed,
    }


def _run(run: RunReport | None) -> dict[str, Any] | None:
    if run is None:
        return None
    replays = {
        name: f"/league/replays/{run.run}/{trial.trial}"
        for name, trial in (("best", run.best), ("worst", run.worst))
        if trial.verdict == "ok"
    }
    keys = ("kind", "version", "ms_a_step", "cap_ms", "problem", "build_log", "run_log")
    return {key: getattr(run, key) for key in keys} | asdict(run.score) | {"replays": replays}
