"""Making columns and sending marks, by the Assignment and Grade Services."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

from simplerace_league.course.platform import PlatformCourse
from simplerace_league.course.sending import GradebookColumn, WantedMark, is_current
from simplerace_web.lti.client import Answer, PlatformError
from simplerace_web.lti.services import Services, check_origin, parsed

_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/{}"
_TYPE = "application/vnd.ims.lis.{}+json"


class _LineItem(BaseModel, extra="allow"):
    id: str
    resource_id: str | None = Field(None, alias="resourceId")


class _Result(BaseModel, coerce_numbers_to_str=True):
    user_id: str = Field(alias="userId")
    comment: str | None = None


class PlatformGradebook:
    def __init__(self, services: Services, course: PlatformCourse) -> None:
        assert course.line_items_url
        self._services, self._course, self._url = services, course, course.line_items_url
        self._comments: dict[str, dict[str, str | None]] = {}  # by column and student

    async def make_columns(
        self, wanted: dict[str, GradebookColumn], known: dict[str, GradebookColumn]
    ) -> dict[str, GradebookColumn]:
        """Make or change the wanted columns, and return all of ours that the platform has.

        A column is changed only if its milestone was, so a teacher may rename or rescale it.
        """
        scope, kind = _SCOPE.format("lineitem"), _TYPE.format("v2.lineitemcontainer")
        there: dict[str | None, _LineItem] = {}
        async for answer in self._services.pages(self._course, scope, self._url, kind):
            for each in parsed(list[_LineItem], answer):
                there.setdefault(each.resource_id, each)
        columns = {}
        for key, column in (known | wanted).items():
            item = there.get(column.resource_id)
            if key in wanted and not (item and is_current(known.get(key), column)):
                item = await self._save(column, item)
            if item:
                check_origin(item.id, self._url)
                columns[key] = column.model_copy(update={"url": item.id})
        return columns

    async def send(self, score: WantedMark, time: int) -> Answer:
        cell = score.cell
        body: dict[str, Any] = {
            "userId": cell.platform_id,
            "timestamp": _moment(time),
            "activityProgress": "Initialized",
            "gradingProgress": "NotReady",  # with no score, this clears the mark
            "scoreMaximum": cell.max_points,
        }
        if score.handed_in is not None:
            body |= {"activityProgress": "Completed", "gradingProgress": "FullyGraded"}
            body["scoreGiven"] = cell.points
            body["submission"] = {"submittedAt": _moment(min(score.handed_in, time))}
        if comment := self._comments[cell.column_url].get(cell.platform_id):
            body["comment"] = comment
        scope, kind = _SCOPE.format("score"), _TYPE.format("v1.score")
        address = _below(cell.column_url, "scores")
        return await self._services.ask(self._course, scope, "POST", address, kind, body)

    async def read_comments(self, column_url: str) -> None:
        """Learn the teacher's comments, which a score without them would clear."""
        if column_url in self._comments:
            return
        found = self._comments[column_url] = {}
        scope, kind = _SCOPE.format("result.readonly"), _TYPE.format("v2.resultcontainer")
        pages = self._services.pages(self._course, scope, _below(column_url, "results"), kind)
        try:
            async for answer in pages:
                if answer.is_outage:
                    raise PlatformError("platform_unreachable", answer.refusal)
                found |= {each.user_id: each.comment for each in parsed(list[_Result], answer)}
        except PlatformError as error:
            if error.code != "platform_refused":  # a platform need not let us read its gradebook
                raise

    async def _save(self, column: GradebookColumn, item: _LineItem | None) -> _LineItem:
        body = item.model_dump() if item else {}
        body.pop("resource_id", None)
        body |= {
            "label": column.label,
            "scoreMaximum": column.max_points,
            "resourceId": column.resource_id,
        }
        method, address = ("PUT", item.id) if item else ("POST", self._url)
        check_origin(address, self._url)
        scope, kind = _SCOPE.format("lineitem"), _TYPE.format("v2.lineitem")
        answer = await self._services.ask(self._course, scope, method, address, kind, body)
        return parsed(_LineItem, answer)


def _below(column_url: str, name: str) -> str:
    path, mark, query = column_url.partition("?")
    return f"{path.rstrip('/')}/{name}{mark}{query}"


def _moment(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")
