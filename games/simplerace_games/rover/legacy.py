"""The messages of the 2008 contest's text protocol."""

from simplerace_games.rover.rows import CRATER, HOME, MARTIAN, Action, Sensors, Thing

_PEDALS, _STEERINGS = {b"": 0, b"a": 1, b"b": -1}, {b"": 0, b"l": 1, b"r": -1}
_COMMANDS = {p + s: (_PEDALS[p], _STEERINGS[s]) for p in _PEDALS for s in _STEERINGS}
_ENDINGS = {HOME: "S", MARTIAN: "K", CRATER: "C"}


def init_message(s: Sensors) -> bytes:
    return (
        f"I {s.size:.3f} {s.size:.3f} {s.time_limit:.0f} {s.rear_view:.3f} {s.front_view:.3f} "
        f"{s.max_speed:.3f} {s.soft_turn:.1f} {s.hard_turn:.1f} ;"
    ).encode()


def _described(t: Thing) -> str:
    rest = f"{t.heading:.1f} {t.speed:.3f}" if t.kind == "martian" else f"{t.radius:.3f}"
    return f"{t.kind[0]} {t.x:.3f} {t.y:.3f} {rest} "


def messages(s: Sensors, controls: Action) -> bytes:
    """All that happened since the frame before."""
    state = "b-a"[int(controls.pedal) + 1] + "Rr-lL"[int(controls.steering) + 2]
    seen = "".join(map(_described, s.objects))

    def telemetry(time: float, x: float, y: float, heading: float, speed: float) -> str:
        return f"T {time:.0f} {state} {x:.3f} {y:.3f} {heading:.1f} {speed:.3f} {seen};"

    text = ""
    if s.bounce_time >= 0:
        text += f"B {s.bounce_time:.0f} ;"
        text += telemetry(s.bounce_time, s.bounce_x, s.bounce_y, s.bounce_heading, s.bounce_speed)
    if s.running:
        text += telemetry(s.time, s.x, s.y, s.heading, s.speed)
    if s.outcome in _ENDINGS:
        text += f"{_ENDINGS[int(s.outcome)]} {s.time:.0f} ;"
    if s.outcome:
        text += f"E {s.time:.0f} {s.run_score:.0f} ;"
    return text.encode()


def apply_commands(controls: Action, stream: bytes) -> tuple[Action, bytes]:
    """The controls after its whole commands, and what is left. An illegal command does nothing."""
    *commands, rest = stream.split(b";")
    pedal, steering = controls
    for command in commands:
        press, turn = _COMMANDS.get(command, (0, 0))
        pedal, steering = min(max(pedal + press, -1), 1), min(max(steering + turn, -2), 2)
    return Action(pedal, steering), rest[:3]  # any longer is illegal whatever follows
