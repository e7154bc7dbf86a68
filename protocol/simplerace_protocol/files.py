"""Writing a file so that it is always whole."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft, which takes the file's place and its permissions if the block succeeds.

    The new file then outlasts a power cut.
    """
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        _sync(draft, os.O_RDWR)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    if sys.platform != "win32":  # which cannot open a folder
        _sync(path.parent, os.O_RDONLY)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
