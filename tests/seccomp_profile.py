"""Runs its arguments as a command under docker/seccomp.json, as a container would."""

import ctypes
import json
import os
import sys
from pathlib import Path

profile = json.loads((Path(__file__).parents[1] / "docker/seccomp.json").read_text())
actions = {"SCMP_ACT_ALLOW": 0x7FFF0000, "SCMP_ACT_ERRNO": 0x50000 | profile["defaultErrnoRet"]}
library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
context = ctypes.c_void_p(library.seccomp_init(actions[profile["defaultAction"]]))
for group in profile["syscalls"]:
    for name in group["names"]:
        number = library.seccomp_syscall_resolve_name(name.encode())
        if number == -1:
            assert name in ("fchmodat2", "futex_waitv"), name  # only an old libseccomp lacks these
        else:
            assert library.seccomp_rule_add(context, actions[group["action"]], number, 0) == 0, name
assert library.seccomp_load(context) == 0
os.execvp(sys.argv[1], sys.argv[1:])
