"""The leagues and tokens that the commands remember, in the user's own folder of settings."""

import os
from pathlib import Path

from pydantic import BaseModel, ValidationError
from typer import get_app_dir

from simplerace_protocol.errors import UserError
from simplerace_protocol.files import write_atomically


class Logins(BaseModel, defer_build=True):
    league: str | None = None  # the one that was used last
    tokens: dict[str, str] = {}  # by the league's whole address, with its scheme and path


def path() -> Path:
    return Path(os.environ.get("SIMPLERACE_CONFIG") or get_app_dir("simplerace"), "logins.json")


def read() -> Logins:
    try:
        return Logins.model_validate_json(path().read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return Logins()
    except ValidationError:
        raise UserError(
            "damaged_logins", f"{path()} is damaged", "run `simplerace logout` to delete it"
        ) from None


def write(logins: Logins) -> None:
    path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path(), logins.model_dump_json(indent=2).encode(), private=True)
