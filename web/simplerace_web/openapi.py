"""The shape of each operation's route, and the API's description in OpenAPI."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import Field, TypeAdapter, create_model

from simplerace_league.operations import Created, File, Group, Operation, Said, operations
from simplerace_protocol.validation import Strict
from simplerace_web.middleware import Refused
from simplerace_web.practice_pages import RaceRequest, StartedRace
from simplerace_web.staff.downloads import TaskList

_FILE: dict[str, Any] = {"description": "The file", "content": {"application/octet-stream": {}}}


@dataclass
class Route:
    """What the description says of one route."""

    name: str
    method: str
    path: str
    help: str
    group: Group
    result: Any  # its type
    status: int = 200
    values: type[Strict] = Strict
    takes_file: bool = False
    needs_token: bool = True


class TaskKind(Strict):
    kind: str = Field(description="The end of the path that started the task.")


_WITHOUT_AN_OPERATION = [
    Route("tasks", "GET", "/api/staff/tasks", "List the tasks.", Group.FILES, TaskList),
    Route(
        "task-file",
        "GET",
        "/api/staff/tasks/{kind}/file",
        "Get a task's result.",
        Group.FILES,
        File,
        values=TaskKind,
    ),
    Route(
        "delete-task",
        "POST",
        "/api/staff/tasks/{kind}/delete",
        "Stop a task, or delete its result.",
        Group.FILES,
        Said,
        values=TaskKind,
    ),
    Route(
        "race",
        "POST",
        "/api/races",
        "Start a race of built-in bots.\n\nIt needs a team's token only where practice does.",
        Group.RESULTS,
        StartedRace,
        status=201,
        values=RaceRequest,
        needs_token=False,
    ),
    Route(
        "openapi",
        "GET",
        "/api/openapi.json",
        "Describe this API.",
        Group.FILES,
        dict[str, Any],
        needs_token=False,
    ),
]


def method_of(operation: Operation) -> str:
    return "GET" if operation.kind == "read" else "POST"


def takes_file(operation: Operation) -> bool:
    return bool(operation.argument_from("file") or operation.argument_from("bot"))


def takes_query(operation: Operation) -> bool:
    """Whether its values are in the address, because the body is a file or there is none."""
    return operation.kind == "read" or takes_file(operation)


def public_path(operation: Operation) -> str | None:
    """A read that needs no role has a route for the public too."""
    return f"/api/{operation.name}" if operation.kind == "read" and not operation.roles else None


def _routes() -> Iterator[Route]:
    for each in operations().values():
        route = Route(
            each.name,
            method_of(each),
            each.path,
            each.help,
            each.group,
            each.result_type,
            status=201 if issubclass(each.result_type, Created) else 200,
            values=each.model,
            takes_file=takes_file(each),
            needs_token=bool(each.roles) or each.kind == "read",
        )
        if each.kind == "task":
            route = replace(route, result=Said, status=202)
        if each.argument_from("bot") and "team" not in each.roles:
            bot = Field(None, description="A built-in bot, in place of the body.")
            route.values = create_model(each.name, __base__=each.model, bot=(str | None, bot))
        yield route
        if path := public_path(each):
            yield replace(route, name=f"public-{each.name}", path=path, needs_token=False)
    yield from _WITHOUT_AN_OPERATION


@cache
def describe() -> dict[str, Any]:
    routes = list(_routes())
    inputs: list[Any] = [("refused", "serialization", TypeAdapter(Refused))]
    for each in routes:
        inputs += [
            (each.name, "validation", TypeAdapter(each.values)),
            (each.name, "serialization", TypeAdapter(each.result)),
        ]
    schemas, shared = TypeAdapter.json_schemas(inputs, ref_template="#/components/schemas/{model}")
    refusal = _json("A refusal", schemas["refused", "serialization"])
    paths: dict[str, dict[str, Any]] = {}
    for each in routes:
        values = shared["$defs"][schemas[each.name, "validation"]["$ref"].rpartition("/")[2]]
        answer = (
            _FILE if each.result is File else _json("Done", schemas[each.name, "serialization"])
        )
        paths.setdefault(each.path, {})[each.method.lower()] = {
            "operationId": each.name,
            "summary": " ".join(each.help.partition("\n\n")[0].split()),
            "description": each.help,
            "tags": [each.group.heading],
            "security": [{"token": []}] if each.needs_token else [],
            "responses": {str(each.status): answer, "default": refusal},
            **_request(each, values),
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "simplerace", "version": version("simplerace")},
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _request(route: Route, values: dict[str, Any]) -> dict[str, Any]:
    if route.method == "POST" and not route.takes_file and "{" not in route.path:
        return {"requestBody": _json("The values", values)}
    parameters = [
        {
            "name": name,
            "in": "path" if f"{{{name}}}" in route.path else "query",
            "required": name in values.get("required", []),
            "schema": schema,
        }
        for name, schema in values["properties"].items()
    ]
    return {"parameters": parameters} | ({"requestBody": _FILE} if route.takes_file else {})


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
