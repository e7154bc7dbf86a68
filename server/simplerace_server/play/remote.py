"""A player at the other end of a connection, and one that plays there in real time."""

import asyncio
import math
import reprlib
from array import array
from contextlib import suppress

from simplerace_games.game import Rows
from simplerace_protocol import Fault
from simplerace_protocol.framing import Message
from simplerace_protocol.messages import End, Start
from simplerace_protocol.records import TrialResult
from simplerace_server.connection import Connection
from simplerace_server.play.budget import verdict_of
from simplerace_server.play.frames import frames_of
from simplerace_server.play.match import Match, Player

SILENCE_SECONDS = 10
MAX_STALE_REPLIES = 100  # between two frames

MAX_UNANSWERED = 10  # socket buffers would hide minutes of backlog


class Remote(Player):
    """One lasts for a whole connection, so that ticks never repeat."""

    def __init__(self, connection: Connection, match: Match) -> None:
        super().__init__(connection.hello.name)
        self.lanes = connection.lanes
        self.connection = connection
        self.match = match
        self._clock = connection.clock
        self._new_future = asyncio.get_running_loop().create_future
        self._frames = frames_of(match.game.name)
        self._uses_layout = connection.speaks_msgpack and not match.game.object_type
        self._sent = 0  # the newest frame's tick
        self._answered = 0  # the newest reply's tick
        self._stale_replies = 0
        self._step_of_tick: dict[int, int] = {}  # in a batch whose notes are kept
        self._step = self._batch_lanes = 0
        self._sensors: Rows = array("d")
        self._actions: Rows = array("d")
        connection.on_message = self._receive
        connection.ended.add_done_callback(self._on_end)

    @property
    def step(self) -> int:
        """The latest step that it was asked for."""
        return self._step

    @property
    def has_answered(self) -> bool:
        return self._answered > 0

    async def wait_for(self, work: "asyncio.Future[None]", reason: str) -> None:
        with suppress(Fault):  # `_on_end` gives a bot that left its verdict
            await self.connection.wait_for(work, reason, math.inf)

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        self._batch_lanes, self._sensors, self._actions = len(trials), sensors, actions
        self._step, self._step_of_tick = 0, {}
        match = self.match
        self.connection.allow_replies(8 * len(actions))
        self.connection.send_model(
            Start(
                trial=trials[0],
                lanes=len(trials),
                seat=seat,
                steps=match.rules.steps,
                clock="realtime" if match.realtime else "lockstep",
                step_ms=match.cap.step_ms,
                reserve_ms=match.cap.reserve_ms,
                notes=[*self.notes.of_lane] or None,
                **match.game.public_rules(match.rules),
            )
        )

    def end(self, results: list[TrialResult]) -> None:
        self.late_steps = 0
        self._actions = array("d")  # the batch keeps the actions that it was played with
        self.connection.send_model(End(trials=results))

    def _reply(self, tick: int, message: Message) -> None:
        """Take the first reply to a frame."""
        raise NotImplementedError

    def _send_frame(self) -> None:
        self._sent += 1
        if self.notes.of_lane:
            self._step_of_tick[self._sent] = self._step
        self._stale_replies = 0
        if self._batch_lanes == 1 and self._uses_layout:
            self.connection.write(self._frames.layout.pack(self._sent, self._step, self._sensors))
        else:
            self.connection.send(self._frames.frame(self._sent, self._step, self._sensors))

    def _receive(self, message: Message) -> None:
        if message["type"] not in ("act", "acts"):
            raise Fault("bad_message", f"{message['type']!r:.40} is not expected here", "send act")
        tick = message.get("tick")
        if type(tick) is float and tick.is_integer():
            tick = int(tick)
        if type(tick) is not int:
            raise Fault("bad_message", f"tick was {reprlib.repr(tick)}", "echo the frame's tick")
        if tick > self._sent:
            raise Fault(
                "bad_action", f"tick {reprlib.repr(tick)} was never sent", "echo the frame's tick"
            )
        if tick > self._answered:
            self._answered = tick
            if (step := self._step_of_tick.pop(tick, None)) is not None and message.get("notes"):
                self._take_notes(step, message["notes"])
            self._reply(tick, message)
        else:
            self._stale_replies += 1
            if self._stale_replies > MAX_STALE_REPLIES:
                raise Fault(
                    "bad_message", "too many replies to old frames", "answer each frame once"
                )

    def _take_notes(self, step: int, notes: object) -> None:
        self.notes.take(step, notes)

    def _use_neutral_action(self) -> None:
        self._actions[:] = array("d", bytes(8 * len(self._actions)))

    def _release(self) -> None:
        """Let the step go on."""
        if self.answer and not self.answer.done():
            self.answer.set_result(None)
        self.answer = None

    def _time_out(self) -> None:
        self.connection.finish(
            Fault(
                "timeout",
                f"no reply to tick {self._sent} came within {SILENCE_SECONDS} s of its deadline",
                "answer every frame, and flush it. To stop in a debugger, raise step_ms",
            )
        )

    def _on_end(self, ended: "asyncio.Future[Fault | None]") -> None:
        fault = ended.result()
        self.verdict = verdict_of(fault) if fault else "closed"
        self._use_neutral_action()
        self._release()


class RealtimeBot(Remote):
    """The match keeps its schedule, and the bot's newest action holds until the next."""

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
