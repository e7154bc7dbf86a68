"""What `simplerace check` asks of a bot and of a game."""

from collections.abc import Callable

# Takes whether a check passed, or None for a remark, and a sentence.
Report = Callable[[bool | None, str], None]
