"""Runs its arguments as a command under docker/seccomp.json, as a container would.

With OLD_ENGINE set, it ignores `defaultErrnoRet`, as Docker 20.10 does.
"""

import ctypes
import errno
import json
import os
import sys
from pathlib import Path

profile = json.loads((Path(__file__).parents[1] / "docker/seccomp.json").read_text())
ALLOW, REFUSE = 0x7FFF0000, 0x50000
assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
default = REFUSE | (errno.EPERM if "OLD_ENGINE" in os.environ else profile["defaultErrnoRet"])
library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
context = ctypes.c_void_p(library.seccomp_init(default))
for group in profile["syscalls"]:
    action = ALLOW if group["action"] == "SCMP_ACT_ALLOW" else REFUSE | group["errnoRet"]
    if action == default:  # libseccomp refuses such a rule, so runc skips it
        continue
    for name in group["names"]:
        number = library.seccomp_syscall_resolve_name(name.encode())
        if number == -1:
            assert name in ("fchmodat2", "futex_waitv"), name  # only an old libseccomp lacks these
        else:
            assert library.seccomp_rule_add(context, action, number, 0) == 0, name
assert library.seccomp_load(context) == 0
os.execvp(sys.argv[1], sys.argv[1:])
