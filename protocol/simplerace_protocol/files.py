"""Writing a file so that it is always whole."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a draft, which takes the file's place and its permissions if the block succeeds.

    The new file then outlasts a power cut. Only its owner may read a `private` one, whatever the
    old file's permissions were.
    """
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        _sync(draft, os.O_RDWR)
        if private:
            draft.chmod(0o600)  # until now, the scratch folder has kept others out
        elif path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    if sys.platform != "win32":  # which cannot open a folder
        _sync(path.parent, os.O_RDONLY)


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as draft:
        draft.write_bytes(data)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
