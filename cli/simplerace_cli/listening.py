"""What a server needs before it listens, and what to say if it cannot."""

import errno
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from simplerace_protocol.errors import UserError

OPEN_FILES = 65_536


def allow_many_files() -> None:
    """Raise the limit on open files.

    Many systems start a program with room for 1024 sockets, or 256.
    """
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def tls_context(cert: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if not cert:
        if key:
            raise UserError(
                "missing_option", "--tls-key needs its certificate", "give that with --tls-cert"
            )
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key)
    except OSError as error:
        raise UserError(
            "bad_certificate",
            f"cannot load the certificate {cert} and its key ({error.strerror})",
            "give PEM files with --tls-cert and --tls-key",
        ) from None
    return context


@contextmanager
def explaining_port_errors(host: str, port: int, flag: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(
                "port_taken", f"port {port} is in use", f"choose another with {flag}"
            ) from None
        raise UserError(
            "cannot_listen",
            f"cannot listen on {host}:{port} ({error.strerror})",
            f"check --host, or choose another port with {flag}",
        ) from None
