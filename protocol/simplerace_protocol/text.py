"""Which characters a name may hold, and a terminal may be sent."""

import re

# Invisible, but needed: Persian and Indic scripts and emoji use the joiners, and flags the tags.
JOINERS = "\u200c\u200d\U000e0020-\U000e007f"
# Python calls an emoji unprintable if it is newer than that Python.
_ALSO_PRINTABLE = re.compile(f"[{JOINERS}\U0001f000-\U0001faff]")


def is_printable(text: str) -> bool:
    """False if the text has a control character, or one that changes the direction of writing."""
    return text.isprintable() or _ALSO_PRINTABLE.sub("", text).isprintable()


def printable(text: object) -> str:
    """Replace control characters, which could take over a terminal."""
    return "".join(each if is_printable(each) or each in "\n\t" else "\ufffd" for each in str(text))
