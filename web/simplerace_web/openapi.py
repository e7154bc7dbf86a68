"""The shape of each operation's route, and the API's description in OpenAPI."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from simplerace_league.operations import Created, File, Operation, Said, operations

_BYTES: dict[str, Any] = {"content": {"application/octet-stream": {}}}


@dataclass
class Refused:
    error: str  # the cause and the remedy
    code: str
    fields: dict[str, str]  # each key that is at fault, with its message
    operation: str | None = None  # that the remedy advises
    page: dict[str, str] | None = None  # where staff find that operation
    will: list[str] | None = None  # what it would do, if it asks first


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


@cache
def describe() -> dict[str, Any]:
    found = operations().values()
    inputs: list[Any] = [("refused", "serialization", TypeAdapter(Refused))]
    for each in found:
        result = TypeAdapter(Said) if each.kind == "task" else each.result
        inputs += [
            (each.name, "validation", TypeAdapter(each.model)),
            (each.name, "serialization", result),
        ]
    schemas, shared = TypeAdapter.json_schemas(inputs, ref_template="#/components/schemas/{model}")
    refusal = _json("A refusal", schemas["refused", "serialization"])
    paths: dict[str, dict[str, Any]] = {}
    for each in found:
        values = shared["$defs"][schemas[each.name, "validation"]["$ref"].rpartition("/")[2]]
        route = _route(each, values, schemas[each.name, "serialization"])
        route["responses"]["default"] = refusal
        paths.setdefault(each.path, {})[method_of(each).lower()] = route
        if path := public_path(each):
            paths[path] = {"get": route | {"operationId": f"public-{each.name}", "security": []}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "simplerace", "version": version("simplerace")},
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _route(operation: Operation, values: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    status = (
        202
        if operation.kind == "task"
        else 201
        if issubclass(operation.result_type, Created)
        else 200
    )
    answer = _json("Done", result)
    if operation.result_type is File and operation.kind != "task":
        answer = {"description": "The file", **_BYTES}
    route = {
        "operationId": operation.name,
        "summary": operation.summary,
        "description": operation.help,
        "tags": [operation.group.heading],
        "security": [{"token": []}] if operation.roles or operation.kind == "read" else [],
        "responses": {str(status): answer},
    }
    if not takes_query(operation):
        return route | {"requestBody": _json("The values", values)}
    parameters = [
        {
            "name": name,
            "in": "path" if f"{{{name}}}" in operation.path else "query",
            "required": name in values.get("required", []),
            "schema": schema,
        }
        for name, schema in values["properties"].items()
    ]
    return (
        route
        | {"parameters": parameters}
        | ({"requestBody": _BYTES} if takes_file(operation) else {})
    )


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
