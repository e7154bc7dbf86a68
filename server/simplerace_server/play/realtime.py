"""Real time: the match keeps its schedule, and a bot's newest action holds until the next."""

from simplerace_games.game import Rows
from simplerace_protocol.framing import Message
from simplerace_server.connection import Connection
from simplerace_server.play.match import Match
from simplerace_server.play.remote import SILENCE_SECONDS, Remote

MAX_UNANSWERED = 10  # socket buffers would hide minutes of backlog


class RealtimeBot(Remote):
    def __init__(self, connection: Connection, match: Match) -> None:
        super().__init__(connection, match)
        self._last_trials_tick = 0
        self._silent_steps = 0
        self._on_time = False

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        super().start(trials, seat, sensors, actions)
        self._last_trials_tick = self._sent

    def ask(self, step: int) -> None:
        self._step, self._on_time = step, False
        if self.verdict == "ok" and self._sent - self._answered < MAX_UNANSWERED:
            self.answer = self._new_future()
            self._send_frame()

    def before_step(self) -> None:
        self.answer = None
        if self.verdict == "ok" and not self._on_time:
            self.late_steps += 1
            self._silent_steps += 1
            if self._silent_steps > SILENCE_SECONDS * self.match.game.steps_per_second:
                self._time_out()

    def _reply(self, tick: int, message: Message) -> None:
        self._silent_steps = 0
        if tick > self._last_trials_tick:
            self._actions[:] = self._frames.actions(message, 1)
        if tick == self._sent and self.answer:
            self._on_time = True
            self._release()
