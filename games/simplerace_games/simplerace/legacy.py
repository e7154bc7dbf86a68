"""The lines of the 2007 text protocol."""

from simplerace_games.simplerace.rows import Action, Sensors
from simplerace_protocol.errors import UserError

RESET = b"reset\n"

_COMMANDS = {
    str(command).encode(): Action(command // 3 - 1, command % 3 - 1) for command in range(9)
}


def data_line(s: Sensors) -> bytes:
    numbers = (
        *(s.speed, s.angle_to_waypoint, s.distance_to_waypoint),
        *(s.angle_to_next_waypoint, s.distance_to_next_waypoint),
        *(s.angle_to_opponent, s.distance_to_opponent),
        *(s.x, s.y, s.vx, s.vy, s.heading),
        *(s.opponent_x, s.opponent_y, s.opponent_vx, s.opponent_vy, s.opponent_heading),
        *(s.waypoint_x, s.waypoint_y, s.next_waypoint_x, s.next_waypoint_y),
    )
    words = ["data", "true" if s.opponent_present else "false", *map(repr, numbers)]
    return f"{' '.join(words)} \n".encode()


def parse_command(line: bytes) -> Action:
    if line.strip() not in _COMMANDS:
        raise UserError(
            "bad_client_message",
            f"the client sent {line[:40]!r}",
            "send a line with one digit, 0 to 8",
        )
    return _COMMANDS[line.strip()]
