"""Keeping a platform's gradebook up to date while a league is open."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from simplerace_league.background import in_background
from simplerace_league.course import sending
from simplerace_league.service import Service
from simplerace_protocol.errors import UserError
from simplerace_web.lti.client import PlatformError
from simplerace_web.lti.gradebook import PlatformGradebook
from simplerace_web.lti.members import fetch_members
from simplerace_web.lti.services import Services

log = logging.getLogger(__name__)

POLL_SECONDS = 3
RETRY_SECONDS = 60  # after a fault on our own side


@asynccontextmanager
async def with_platform(services: Services, name: str, service: Service) -> AsyncIterator[None]:
    """An attachment that sends the league's marks, and lets it fetch its class list."""
    service.platform_members = partial(fetch_members, services)
    try:
        async with in_background(Sender(services, service).keep_sending(name)):
            yield
    finally:
        service.platform_members = None


class Sender:
    def __init__(self, services: Services, service: Service) -> None:
        self._services, self._service = services, service
        self._stamp: object = None
        self._plan: sending.SendingPlan | None = None

    async def keep_sending(self, name: str) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                await self.send_what_is_due()
            except Exception as error:
                is_a_bug = not isinstance(error, UserError | OSError)
                log.error("The marks of %s are not sent: %s", name, error, exc_info=is_a_bug)
                await asyncio.sleep(RETRY_SECONDS)

    async def send_what_is_due(self) -> None:
        """If nothing has changed and nothing is due, this costs one small query."""
        service = self._service
        if (stamp := await service.read(sending.stamp)) != self._stamp:
            self._plan, self._stamp = await service.read(sending.plan), stamp
        if self._plan is None or service.league.now() < self._plan.due_at:
            return
        self._stamp, problem = None, ""
        gradebook = PlatformGradebook(self._services, self._plan.course)
        try:
            columns = await gradebook.make_columns(self._plan.wanted, self._plan.known)
            await service.change(sending.store_columns, columns)
            await self._send_scores(gradebook)
        except PlatformError as error:
            problem = str(error)
        await service.change(sending.finish_round, problem)

    async def _send_scores(self, gradebook: PlatformGradebook) -> None:
        service, seen, due = self._service, None, deque[sending.WantedMark]()
        while True:
            # Marks that are hidden or erased while others are being sent must not go out.
            if (stamp := await service.read(sending.stamp)) != seen:
                seen, due = stamp, deque(await service.read(sending.due_scores))
            if not due:
                return
            score = due.popleft()
            await gradebook.read_comments(score.cell.column_url)
            attempt = await service.change(sending.begin, score)
            answer = await gradebook.send(score, attempt.time)
            problem = "" if 200 <= answer.status < 300 else answer.refusal
            await service.change(sending.finish, attempt, problem)
            if answer.is_outage:
                # Without the body, which may name the student and so belongs in their own row.
                cause = f"the platform answered with status {answer.status}"
                raise PlatformError("platform_unreachable", cause)
