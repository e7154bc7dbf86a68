"""A replay's notes as lines of text."""

from collections.abc import Iterator, Sequence

from simplerace_cli.terminal import note
from simplerace_games.notes import Fields
from simplerace_server.play.replay import RecordedTrial, notes_of

MOST_TRIALS_NAMED = 10


def print_notes(trials: Sequence[RecordedTrial], *, are_fresh: bool) -> None:
    """Print one line for each note, and say which trials have none."""
    for trial in trials:
        for line in _lines(trial):
            print(_on_one_line(line))
    bare = [each.trial for each in trials if not any(seat.notes for seat in each.seats)]
    if bare and are_fresh:
        note(f"The bot made no notes in {_named(bare)}.")
    elif bare:
        note(
            f"The replay has no notes for {_named(bare)}. A run keeps only those of its first "
            "trials in each condition; --bot BOT makes them for any trial."
        )


def _lines(trial: RecordedTrial) -> Iterator[str]:
    named = [(seat.name, each) for seat in trial.seats for each in notes_of(seat)]
    for name, (step, kind, *values) in sorted(named, key=lambda pair: pair[1][0]):
        words = values if kind == "note" else [kind, *map(_word, values)]
        yield f"trial {trial.trial} step {step} {name}: {' '.join(words)}"


def _word(value: str | float | Fields) -> str:
    if isinstance(value, list):
        return " ".join(f"{x:g},{y:g}" for x, y in value)
    return value if isinstance(value, str) else f"{value:g}"


def _on_one_line(text: str) -> str:
    """Write line breaks and a terminal's control codes as escapes."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _named(trials: Sequence[int]) -> str:
    if len(trials) > MOST_TRIALS_NAMED:
        return f"{len(trials):,} trials, of which the first is {trials[0]}"
    return f"trial{'s' if len(trials) > 1 else ''} {', '.join(map(str, trials))}"
