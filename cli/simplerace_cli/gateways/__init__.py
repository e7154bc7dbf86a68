"""`legacy:PORT`: ordinary bots, each of which asks a client of its game's older protocol."""

from simplerace_errors import UserError
from simplerace_protocol.address import Address, parse_address

CLIENTS = {
    "simplerace": "the 2007 protocol",
    "circuit": "SCR, over UDP",
    "rover": "the 2008 protocol",
}


def address_of(bot: str) -> Address:
    where = bot.removeprefix("legacy:")
    try:
        if 0 < int(where.rpartition(":")[2]) < 65536:
            return parse_address(where if ":" in where else f"127.0.0.1:{where}")
    except ValueError:
        pass
    raise UserError(f"{bot!r:.60} names no port; write legacy:6524, or legacy:0.0.0.0:6524")
