"""One run at a time in an output folder, with no lock that outlives a killed run."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from mscspark import storage
from mscspark.errors import MscsparkError, UsageError

BEAT_SECONDS = 2.0
SILENT_BEATS = 4
"""A lease that has not changed for this many beats belongs to a dead run."""

Check = Callable[[], None]


def hold(path: str, out: str) -> AbstractContextManager[Check]:
    """Take the lock file `path`, which guards `out`. Yields a function that raises if it has been lost."""
    return (_lease if storage.is_remote(path) else _file_lock)(path, out)


def _busy(out: str) -> UsageError:
    return UsageError(f"{out}: another run is writing there now")


@contextmanager
def _file_lock(path: str, out: str) -> Iterator[Check]:
    # Imported here, as every worker imports this module and none takes a lock.
    import filelock

    try:
        lock = filelock.FileLock(path).acquire(blocking=False)
    except filelock.Timeout as error:
        raise _busy(out) from error
    with lock:
        try:
            yield lambda: None
        finally:
            with suppress(OSError):
                storage.remove(path)


@contextmanager
def _lease(path: str, out: str) -> Iterator[Check]:
    """Object stores have no locks, so the holder keeps rewriting a file, and the last to write it wins."""
    token, released = uuid.uuid4().hex.encode(), threading.Event()

    def renew() -> None:
        storage.write_bytes(path, token + b" %d" % time.time_ns())

    def check() -> None:
        if not _read(path).startswith(token):
            raise MscsparkError(f"{out}: another run has taken over")

    def beat() -> None:
        with suppress(MscsparkError):
            while not released.wait(BEAT_SECONDS):
                with suppress(OSError):
                    check()
                    renew()

    _wait_until_free(path, out)
    renew()
    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield check
    finally:
        released.set()
        heart.join()
        with suppress(OSError, MscsparkError):
            check()
            storage.remove(path)


def _wait_until_free(path: str, out: str) -> None:
    if not (seen := _read(path)):
        return
    for _ in range(SILENT_BEATS):
        time.sleep(BEAT_SECONDS)
        if _read(path) != seen:
            raise _busy(out)


def _read(path: str) -> bytes:
    try:
        return storage.read_bytes(path)
    except FileNotFoundError:
        return b""
