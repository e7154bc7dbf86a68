"""Refusing built-in bots and our learners' weights, in a league that takes none from teams.

This only tells a team early. What stops a bot is that its sandbox has no `simplerace_bots`.
"""

import io
import re
import zipfile

from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle

MAX_FILE_BYTES = 4 * 1024**2  # that of a weights file
_WEIGHTS = re.compile(rb'"format"\s*:\s*"simplerace-weights"')
_IMPORT = re.compile(rb"(?m)^(?:from|import) +simplerace_bots\b")
_OWN_BOT = "hand in a bot that you wrote yourself"


def refuse_builtin(name: str, archive: bytes) -> None:
    """Refuse an entry that is a built-in bot or uses one. One without an archive is such a bot."""
    found = _builtin_in(archive) if archive else (f"{name} is a built-in bot", _OWN_BOT)
    if found:
        cause, remedy = found
        raise UserError(
            "builtin_entry",
            f"{cause}, and this league takes no built-in bots or learners from teams "
            "(builtin_entries = false)",
            remedy,
        )


def _builtin_in(archive: bytes) -> tuple[str, str] | None:
    """Find a use of a built-in bot, and return the cause and the remedy of its refusal."""
    manifest = bundle.stored_manifest(archive)
    with zipfile.ZipFile(io.BytesIO(archive)) as held:
        for each in held.infolist():
            data = held.read(each) if each.file_size <= MAX_FILE_BYTES else b""
            name = f"{each.filename!r:.80}"
            if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and _WEIGHTS.search(data):
                cause = f"{name} is a weights file of a built-in learner"
                return cause, f"leave that file out, and {_OWN_BOT}"
            # Another file may only be for training at home.
            if each.filename == manifest.script and _IMPORT.search(data):
                return f"{name} imports simplerace_bots", f"remove that import, and {_OWN_BOT}"
    if manifest.mentions(r"\bsimplerace_bots\b"):
        return f"its {bundle.MANIFEST} runs simplerace_bots", _OWN_BOT
    return None
