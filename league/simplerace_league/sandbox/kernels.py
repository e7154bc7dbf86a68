"""An entry of our own, whose build compiles `simulate`. Bots get a copy of the cache from it.

It is built in the sandbox, since the cache holds only for the bots' own Python and numba.
"""

import io
import zipfile
from functools import cache

from simplerace_server.launch import bundle

_MANIFEST = b'build = "python compile.py || true"  # numpy may be missing\nrun = "true"'
_SCRIPT = b"""
import numpy
from simplerace import Action, Sensors, simulate
simulate(Sensors._make(numpy.ones((len(Sensors._fields), 1))), Action())
"""


@cache
def archive() -> bytes:
    return bundle.pack({bundle.MANIFEST: _MANIFEST, "compile.py": _SCRIPT}).archive


def are_wanted_by(entry: bytes) -> bool:
    with zipfile.ZipFile(io.BytesIO(entry)) as files:
        sources = (files.read(name) for name in files.namelist() if name.endswith(".py"))
        return entry != archive() and any(b"simulate" in source for source in sources)
