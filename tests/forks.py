"""Real processes that start at once, as each is a fork of one that has done all the imports."""

import multiprocessing
import os
import time
from multiprocessing import forkserver
from multiprocessing.context import ForkServerContext, ForkServerProcess

from simplerace_cli.main import MODULES
from simplerace_server.launch import workers

COMMANDS = [f"simplerace_cli.{name}" for name in ("serve", *MODULES.values())]
multiprocessing.set_forkserver_preload(["pytest", "simplerace_web.app", *COMMANDS])


class Fork(ForkServerProcess):
    """Like any child, it gets the environment that its parent has now, unless given `variables`."""

    variables = None

    def start(self):
        self.variables = dict(self.variables or os.environ)
        forkserver._forkserver.ensure_running()
        known = vars(forkserver._forkserver)
        self.source = {key: known[key] for key in known if key.endswith(("address", "authkey"))}
        super().start()

    def run(self):
        os.environ.clear()
        os.environ.update(self.variables)
        time.tzset()
        # Its workers come from where it came from. It would otherwise do all the imports again.
        vars(forkserver._forkserver).update(self.source, ensure_running=lambda: None)
        workers.PROCESSES = Forks()
        super().run()


class Forks(ForkServerContext):
    Process = Fork
