"""`python -m simplerace_cli.gateways GAME legacy:PORT`."""

import sys
from importlib import import_module

from simplerace_cli.gateways import address_of
from simplerace_errors import UserError

game, bot = sys.argv[1:]
try:
    import_module(f"{__package__}.{game}").serve(bot, address_of(bot)[:2])
except (UserError, OSError) as error:
    sys.exit(f"{bot}: {error}")
