"""A bot's whole conversation with a server.

A league starts Python unbuffered, and sends SIGURG to a bot that it has given up on. The bot's
output then survives its end, and it says where it is stuck.
"""

import faulthandler
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import closing
from contextvars import copy_context
from typing import Any

from simplerace._bots import LaneBots, kind_of
from simplerace._connection import ServerConnection, SimpleraceError
from simplerace._notes import NoteTaker
from simplerace_protocol import MAX_LANES, PROTOCOL
from simplerace_protocol.address import DEFAULT_PORT
from simplerace_protocol.framing import Message
from simplerace_protocol.layout import FrameLayout

IS_HOSTED = "SIMPLERACE_HOSTED" in os.environ
TEAM_PREFIX = "sr_"  # of a team's token; a launcher's has none


def run(
    bot: type | Callable[[Any], Any],
    *,
    arrays: bool = False,
    lanes: int = MAX_LANES,
    name: str | None = None,
    server: str | None = None,
    token: str | None = None,
    game: str | None = None,
    mode: str | None = None,
    opponent: str | None = None,
    room: str | None = None,
    trials: int | None = None,
    trial: int | list[int] | None = None,
    clock: str | None = None,
    seed: int | str | None = None,
    step_ms: float | None = None,
    reserve_ms: float | None = None,
    rules: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Play until the server is done, and return its `done` message.

    `bot` is a class with `act(self, sensors)`, made anew for every trial, or a function. With
    `arrays`, one call plays all lanes. The arguments from `mode` on are the protocol's `play`.
    SIMPLERACE_SERVER and SIMPLERACE_TOKEN win over `server` and `token`, so that the same file
    runs in practice and in a league.
    """
    kind = kind_of(bot, arrays)
    if type(seed) is int and seed >= 0:
        seed = hex(seed)  # msgpack's integers end at 64 bits
    play = {
        "mode": mode, "opponent": opponent, "room": room, "trials": trials, "trial": trial,
        "clock": clock, "seed": seed, "step_ms": step_ms, "reserve_ms": reserve_ms, "rules": rules,
    }  # fmt: skip
    hello = {
        "type": "hello",
        "protocol": PROTOCOL,
        "name": name or getattr(bot, "__name__", "bot")[:64],
        "token": os.environ.get("SIMPLERACE_TOKEN") or token,
        "game": game,
        "lanes": lanes,
        "play": play,
    }
    address = os.environ.get("SIMPLERACE_SERVER") or server or f"127.0.0.1:{DEFAULT_PORT}"
    _hide_our_frames()
    with closing(ServerConnection(address)) as connection:
        connection.send(hello)
        # In a context of its own, so that changed rules end with the run.
        done = copy_context().run(_play, connection, bot, kind, game)
    if os.environ.get("SIMPLERACE_TOKEN", TEAM_PREFIX).startswith(TEAM_PREFIX):  # not launched
        print(_summary(done), file=sys.stderr)
    return done


def _play(
    connection: ServerConnection, bot: Any, kind: type[LaneBots], game: str | None
) -> Message:
    realtime, reason, layout = False, None, None
    send = _flushing_output(connection.send) if IS_HOSTED else connection.send
    while True:
        message = connection.receive()
        match message["type"]:
            case "welcome":
                if game and game != message["game"]:  # a launcher chooses the game
                    advice = f"this bot plays {game}, not {message['game']}; add --game {game}"
                    raise SimpleraceError("bad_message", advice)
                bots = kind(bot, message)
            case "frame" | "frames":
                send(bots.answer(connection.newest(message) if realtime else message))
                if bots.example and not layout:
                    layout = FrameLayout(bots.example)
                while layout and not realtime and (values := connection.receive_laid_out(layout)):
                    send(bots.answer_one(values))
            case "start":
                realtime = message["clock"] == "realtime"
                bots.start(message)
            case "waiting" if message["reason"] != reason:
                reason = message["reason"]
                print(reason, file=sys.stderr)
            case "done":
                return message
            case "error":
                raise SimpleraceError(message["code"], message["message"])


def _summary(done: Message) -> str:
    label = "Mean score" if done.get("competition_score") is None else "CompetitionScore"
    text = f"{label} {done['mean']:.2f}"
    if done.get("ci95") is not None:
        text += f" ± {done['ci95']:.2f}"
    if done.get("opponent_mean") is not None and label == "Mean score":
        text += f" against {done['opponent_mean']:.2f}"
    return f"{text}; trials: {done['trials']}, late steps: {done['late_steps']}"


def _hide_our_frames() -> None:
    """Show our uncaught error as one line, and a bot's traceback with only its own frames."""
    if sys.excepthook is not sys.__excepthook__:
        return

    def hook(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        if isinstance(error, SimpleraceError):
            print(f"simplerace: {error}", file=sys.stderr)
            return
        for note in vars(error).pop("__notes__", []):  # so that the exception is the last line
            print(note, file=sys.stderr)
        frames = trace
        while frames:
            frame = frames.tb_frame
            calls_the_bot = frame.f_code.co_qualname.startswith(NoteTaker.around.__qualname__)
            if calls_the_bot or frame.f_globals.get("__name__") == LaneBots.__module__:
                trace = frames.tb_next
            frames = frames.tb_next
        sys.__excepthook__(kind, error.with_traceback(trace), trace)

    sys.excepthook = hook


def _handle_stop_signal() -> None:
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        return

    def leave(*_: object) -> None:
        try:
            sys.stdout.flush()
        finally:
            os._exit(1)  # or a loop that prints would push the stack out of the log

    signal.signal(signal.SIGURG, leave)
    # This prints the stack even inside compiled code, where `leave` never gets its turn.
    faulthandler.register(signal.SIGURG, 2, all_threads=False, chain=True)


def _flushing_output(send: Callable[[Message], None]) -> Callable[[Message], None]:
    """Make `send` first write all that the step printed, which is quicker than many writes."""
    output = sys.stdout
    if not isinstance(output, io.TextIOWrapper):
        return send
    output.reconfigure(write_through=False)

    def flush_and_send(message: Message) -> None:
        if output is sys.stdout and not output.closed:
            output.flush()
        send(message)

    return flush_and_send


if IS_HOSTED:  # on import, since a bot can get stuck before it calls run
    _handle_stop_signal()
