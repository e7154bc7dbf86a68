"""The limits of an upload, which `submit` checks too, without loading the league."""

from simplerace_protocol.errors import UserError
from simplerace_protocol.text import is_printable

MAX_UPLOAD_BYTES = 50 * 1024**2
MAX_LABEL = 100


def check_label(label: str) -> None:
    if len(label) > MAX_LABEL or not is_printable(label):
        raise UserError(
            "bad_label",
            f"a label is one line of at most {MAX_LABEL} printable characters",
            "write a shorter or plainer one",
            field="label",
        )
