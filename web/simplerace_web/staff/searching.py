"""Whether a row of a list fits what someone typed into its search field."""

import re
import unicodedata

# Unicode does not split these letters into a plain one and an accent. Apostrophes are left out.
_PLAIN = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i"}
    | {"'": "", "\u2019": ""}
)


def matches(search: str, text: str) -> bool:
    """Whether one line of the text holds the search, or has words that begin with all its words.

    Letter case and accents do not count.
    """
    search = _folded(search)
    starts = [rf"\b{word}" for word in re.findall(r"\w+", search)]
    return any(
        search in line or (starts and all(re.search(start, line) for start in starts))
        for line in _folded(text).splitlines()
    )


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).casefold()
    return re.sub("[\u0300-\u036f]", "", letters).translate(_PLAIN)
