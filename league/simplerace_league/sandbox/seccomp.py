"""System calls that would get around the sandbox's namespaces or its limits."""

import ctypes
import errno
import tempfile
from functools import cache

_ALLOW, _FAIL_WITH, _MASKED_EQUAL = 0x7FFF0000, 0x00050000, 7
_CLONE_NEWUSER, _CLONE_UNTRACED, _AF_VSOCK = 0x10000000, 0x00800000, 40

# ENOSYS makes the C library and runtimes take their older ways.
_MISSING = [
    *("memfd_create", "memfd_secret", "shmget", "msgget", "semget"),  # memory that we cannot see
    *("add_key", "keyctl", "request_key"),  # state that outlives a sandbox
    *("clone3", "io_uring_setup"),  # arguments that a filter cannot read
    *("bpf", "perf_event_open", "userfaultfd", "ptrace", "process_vm_writev"),
]
# A call, and a mask and value of its first argument.
_FORBIDDEN = [
    ("clone", _CLONE_NEWUSER, _CLONE_NEWUSER),  # it could mount a disk of any size there
    ("clone", _CLONE_UNTRACED, _CLONE_UNTRACED),  # the launcher would not count its CPU time
    ("unshare", _CLONE_NEWUSER, _CLONE_NEWUSER),
    ("socket", 0xFFFFFFFF, _AF_VSOCK),  # it belongs to no network namespace
]


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    )


@cache
def program() -> bytes:
    """The filter, as libseccomp compiles it for this processor."""
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ALLOW))

    def refuse(call: str, error: int, comparison: _Comparison | None) -> None:
        number = library.seccomp_syscall_resolve_name(call.encode())
        arguments = (1, ctypes.byref(comparison)) if comparison else (0, None)
        known = number != -1
        if known and library.seccomp_rule_add_array(
            context, _FAIL_WITH | error, number, *arguments
        ):
            raise OSError(f"libseccomp cannot filter {call}")

    for call in _MISSING:
        refuse(call, errno.ENOSYS, None)
    for call, mask, value in _FORBIDDEN:
        refuse(call, errno.EPERM, _Comparison(0, _MASKED_EQUAL, mask, value))
    with tempfile.TemporaryFile() as file:
        if library.seccomp_export_bpf(context, file.fileno()):
            raise OSError("libseccomp cannot export a filter")
        library.seccomp_release(context)
        file.seek(0)
        return file.read()
