"""Comparing what is said today with what a release printed."""

import re
from datetime import datetime


def without_additions(today, before):
    """Today's JSON, less the keys that the release did not have."""
    if isinstance(today, dict) and isinstance(before, dict):
        return {key: without_additions(today[key], before[key]) for key in before if key in today}
    if isinstance(today, list) and isinstance(before, list) and len(today) == len(before):
        return list(map(without_additions, today, before))
    return today


def assert_same(today, before):
    assert without_additions(today, before) == before


def decisions(history):
    """The cells of each row that has a time."""
    return [re.split(r" {2,}", row.strip()) for row in re.findall(r"(?m)^\d{4}-.*", history)]


def with_readable_extensions(text):
    """The history now writes the end of an extension for people, in the same zone."""

    def readable(found):
        time = datetime.fromisoformat(found["time"])
        return f"extended to {time.day} {time:%b %Y, %H:%M:%S}"

    return re.sub(r"extended to (?P<time>\S+\d)(?= \()", readable, text)
