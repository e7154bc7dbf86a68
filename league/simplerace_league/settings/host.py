"""What runs on the host. A server's administrator sets it for all leagues, in server.toml.

Its keys are written into each league.toml, so a league still reads only its own file.
"""

import shutil
from pathlib import Path

import tomlkit

from simplerace_league.operations import record
from simplerace_league.people.callers import ADMINISTRATOR
from simplerace_league.settings.changing import HOST_KEYS, described
from simplerace_league.settings.fields import Setting, declared
from simplerace_league.settings.migration import upgraded
from simplerace_league.settings.model import Limits, Settings
from simplerace_league.settings.text import FILE, Keys, document_of, read_keys, rewritten
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_protocol.files import write_atomically
from simplerace_protocol.validation import mistake_at, parse_toml, together, unknown_key

SERVER_FILE = "server.toml"
_TOP_KEYS = ("sandbox", "workers", "python", "toolchains", "cluster")


def host_settings() -> dict[str, Setting]:
    """List the settings by their paths, such as limits.memory_mb. Values are kept by those too."""
    limits = {f"limits.{key}": each for key, each in declared(Limits).items()}
    return {key: declared(Settings)[key] for key in _TOP_KEYS} | limits


def read_host_settings(folder: Path) -> Keys:
    return parse_toml(SERVER_FILE, _text_in(folder), _checked)


def save_host_settings(folder: Path, values: Keys) -> None:
    """Make server.toml have just these values, and keep its comments."""
    values = _checked(_nested(values))
    _check_paths(values)
    before, document = read_host_settings(folder), document_of(_text_in(folder))
    for path in before | values:
        table, _, key = path.rpartition(".")
        parent = document.setdefault(table, tomlkit.table()) if table else document
        if path not in values:
            del parent[key]
        elif values[path] != before.get(path):
            parent[key] = values[path]
    text = tomlkit.dumps(document).lstrip().encode()
    parse_toml(SERVER_FILE, text, _checked)
    write_atomically(folder / SERVER_FILE, text)


def apply_host_settings(league: League, values: Keys) -> None:
    """Write the values into league.toml. A key that the server no longer sets gets its default."""
    with league.db.writing():
        text = upgraded((league.folder / FILE).read_bytes())
        league.check_settings(text)  # someone may be editing it
        written, set_before = read_keys(text), league.metadata().get(HOST_KEYS, [])
        wanted, before = dict.fromkeys(set_before) | values, _by_path(written)
        changes = _nested({path: e for path, e in wanted.items() if e != before.get(path)})
        if set_before != sorted(values):
            league.write.set_metadata(HOST_KEYS, sorted(values))
        if changes:
            league.check_settings(text := rewritten(text, changes))
            what = "; ".join(described(changes, written))
            record(league, ADMINISTRATOR, "settings", reason=what)
            league.replace_settings(text)
            league.reload_settings()


def release_host_settings(league: League) -> None:
    """Let the organiser of a league that is served alone change all its limits again."""
    if league.metadata().get(HOST_KEYS):
        with league.db.writing():
            league.write.set_metadata(HOST_KEYS, [])


def _text_in(folder: Path) -> bytes:
    file = folder / SERVER_FILE
    return file.read_bytes() if file.exists() else b""


def _checked(keys: Keys) -> Keys:
    for key in keys:
        if key not in (known := [*_TOP_KEYS, "limits"]):
            raise mistake_at(key, unknown_key(key, known))
    Settings.parse(keys)
    return _by_path(keys)


def _check_paths(values: Keys) -> None:
    """Refuse a mistyped path, which would stop the bots of every league."""
    mistakes = []
    if (python := values.get("python")) and not (
        Path(python).is_absolute() and shutil.which(python)
    ):
        error = UserError("bad_value", f"{python!r:.80} is no program", "give its whole path")
        mistakes.append(mistake_at("python", error))
    for each in values.get("toolchains", []):
        if not (Path(each).is_absolute() and Path(each).is_dir()):
            error = UserError("bad_value", f"{each!r:.80} is no folder", "give its whole path")
            mistakes.append(mistake_at("toolchains", error))
    if mistakes:
        raise together(mistakes)


def _by_path(keys: Keys) -> Keys:
    limits = {f"limits.{key}": value for key, value in keys.get("limits", {}).items()}
    return {key: keys[key] for key in _TOP_KEYS if key in keys} | limits


def _nested(values: Keys) -> Keys:
    keys: Keys = {}
    for path, value in values.items():
        table, _, key = path.rpartition(".")
        (keys.setdefault(table, {}) if table else keys)[key] = value
    return keys
