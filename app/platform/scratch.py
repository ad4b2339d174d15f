"""Temporary folders for uploads and exports, which do not outlive a killed service."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

_PREFIX = "brishti-scratch-"


@contextmanager
def folder() -> Iterator[Path]:
    """Yield a new folder. It is locked while in use, and a lock ends with its process."""
    unlisted = Path(mkdtemp(prefix=f".{_PREFIX}"))
    with _locked(unlisted):
        path = unlisted.rename(unlisted.with_name(unlisted.name.removeprefix(".")))
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)


def remove_abandoned() -> None:
    for path in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(path):  # in use, gone, or another user's
            shutil.rmtree(path)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
