"""Failed trials in words that quote nothing of them, since a milestone's trials are secret."""

from collections import Counter
from collections.abc import Sequence

from simplerace_league.contest.ranking import ABSENT
from simplerace_league.records import TrialScore

NEVER_STARTED = "It did not start, so it played none of its trials."
_WORDS = {
    "closed": "crashed or exited",
    "timeout": "stopped answering",
    "too_slow": "was too slow",
    "build_failed": "could not be built",
    "start_failed": "ended while it was starting",
    "never_connected": "took too long to start",
    "process_limit": "used too many processes and threads",
    "memory_limit": "used too much memory",
    "disk_limit": "used too much disk",
    "shutdown": "was interrupted",
    ABSENT: "was not there",
}
_OTHERWISE = "sent an answer that was not valid"


def in_words(trials: Sequence[TrialScore]) -> str | None:
    """Say what happened in how many of the trials, or give None if none failed."""
    counts = Counter(
        _WORDS.get(each.verdict, _OTHERWISE) for each in trials if each.verdict != "ok"
    )
    if not counts:
        return None
    what = ", and ".join(f"{words} in {count:,}" for words, count in counts.most_common())
    return f"It {what} of its {len(trials):,} trials. A failed trial gets the worst score."
