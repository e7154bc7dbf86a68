"""Replays and pages that show themselves in a notebook."""

from collections.abc import Callable
from html import escape
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from simplerace_games.game import counted
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import has_extra, missing_extra
from simplerace_protocol.files import write_atomically
from simplerace_server.play.replay import Replay

MOST_TRIALS_SHOWN = 5  # each is stored in the notebook's file


def web_module(name: str) -> Any:
    """Load a module of the pages, which are an extra and a layer above the SDK."""
    return import_module(f"simplerace_web.{name}")


def in_frame(title: str, make_page: Callable[[], str]) -> str:
    """Put a page in a frame that cannot reach the notebook, or say what to install."""
    if not has_extra("web"):
        return f"<p>{escape(str(missing_extra('web', 'there is no viewer')))}</p>"
    # Without this base, a link to a moment would load the notebook's address into the frame.
    page = '<base href="about:srcdoc">' + make_page()
    return (
        f'<iframe title="{escape(title)}" sandbox="allow-scripts" srcdoc="{escape(page)}" '
        'style="width: 100%; height: 800px; border: 0"></iframe>'
    )


class NotebookReplay(Replay):
    """A replay that shows its first trials in a notebook."""

    @classmethod
    def of(cls, replay: Replay) -> "NotebookReplay":
        return cls(**dict(replay))

    def only(self, *trials: int) -> "NotebookReplay":
        """The same replay with only these trials."""
        by_number = {each.trial: each for each in self.trials}
        if not trials or not by_number.keys() >= set(trials):
            raise UserError(
                "no_such_trial",
                f"the trials {list(trials)} are not all in this replay",
                f"name one or more of its trials, such as {self.trials[0].trial}",
            )
        return self.model_copy(update={"trials": [by_number[n] for n in dict.fromkeys(trials)]})

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(Path(path), self.to_bytes())

    def __repr__(self) -> str:
        trials = counted(len(self.trials), "trial")
        return f"Replay of {trials} of {self.game}, with seed {self.seed:#x}"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return in_frame(repr(self), self._page)

    def _page(self) -> str:
        shown = self.trials[:MOST_TRIALS_SHOWN]
        title = self.trials[0].seats[0].name
        if len(shown) < len(self.trials):
            title += f": the first {len(shown)} of {len(self.trials)} trials"
        animations = [web_module("viewer_frames").animation_of(self, each) for each in shown]
        return str(web_module("render").replay_file(title, animations))
