"""Claiming a folder for one run: creating it, and locking it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gsmodels.errors import InputError

SCRATCH = ".gsmodels-"  # starts the name of every lock file and staging folder


@contextmanager
def _lock(path: Path, folder: Path) -> Iterator[None]:
    """Hold the lock file `path`. The system releases it even if the process is killed."""
    while True:
        with path.open("ab") as file:
            if sys.platform != "win32":
                import fcntl

                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise InputError(
                        f"Another run is writing to {folder}. Wait for it to end, or choose another --out."
                    ) from None
                except OSError:
                    pass  # A file system without locks. The folder is checked again before it is written.
            try:
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    continue
            except FileNotFoundError:  # The last holder removed it between our opening and locking it.
                continue
            try:
                yield
            finally:
                with suppress(OSError):
                    path.unlink()
            return


@contextmanager
def created(folder: Path) -> Iterator[None]:
    """Create `folder` and its parents. At the end, remove those of them that are still empty."""
    new = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for path in new:
            with suppress(OSError):
                path.rmdir()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`, which need not exist."""
    real = folder.resolve()
    home = real if real.is_dir() else real.parent
    with created(home), _lock(home / f"{SCRATCH}{real.name[:50]}.lock", folder):
        yield
