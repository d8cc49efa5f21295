"""Signals that end a process, as a batch system or a closed terminal sends them."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _exit(number: int, _frame: object) -> None:
    raise SystemExit(128 + number)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """By default they skip every `finally`, which would leave temporary files and worker processes behind."""
    is_main = threading.current_thread() is threading.main_thread()
    # A handler that the caller has set, or nohup's, stays.
    taken = [number for number in ENDING if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _exit)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
