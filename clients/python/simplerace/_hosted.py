"""In a league, a bot's output survives its end, and a stuck bot says where it is.

The league starts Python unbuffered, and sends SIGURG to a bot that it has given up on.
"""

import faulthandler
import io
import os
import signal
import sys
import threading
from collections.abc import Callable

from simplerace_protocol.framing import Message

IS_HOSTED = "SIMPLERACE_HOSTED" in os.environ


def handle_stop_signal() -> None:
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


def flushing_output(send: Callable[[Message], None]) -> Callable[[Message], None]:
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
