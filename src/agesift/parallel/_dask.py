"""The chunks of an analysis on a Dask cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from agesift._errors import InputError
from agesift._version import __version__
from agesift.parallel._chunks import ELSEWHERE, Part, tuned_for_chunks

SECONDS_TO_CONNECT = 10
# How long a run waits while the cluster has no worker, as it may in a batch queue.
SECONDS_WITHOUT_WORKERS = 600
# A task takes about a block of a file, so that no block is read by many workers.
MOST_CHUNKS_IN_A_TASK = 16


def _unpack(version: str, packed: bytes) -> Any:
    if version != __version__:
        raise InputError(f"A worker has agesift {__version__}, and this machine {version}. Install the same on all.")
    return pickle.loads(packed)


def _run(work: Callable[[slice], Part], chunks: Sequence[slice]) -> list[Part]:
    with tuned_for_chunks():
        return [work(chunk) for chunk in chunks]


def _result(client: Any, future: Any) -> Any:
    waited = 0
    while waited < SECONDS_WITHOUT_WORKERS:
        try:
            return future.result(timeout=SECONDS_TO_CONNECT)
        except TimeoutError:
            waited = 0 if client.nthreads() else waited + SECONDS_TO_CONNECT
    raise InputError(f"The cluster has had no worker for {waited} seconds. Start one with: dask worker ADDRESS")


def _spread(client: Any, work: Callable[[slice], Part], chunks: Sequence[slice]) -> Iterator[Part]:
    import cloudpickle

    threads = max(sum(client.nthreads().values()), 1)
    size = min(max(len(chunks) // (4 * threads), 1), MOST_CHUNKS_IN_A_TASK)
    # As a task and not as scattered data, so that the scheduler can make it again if a worker dies with it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(_unpack, __version__, cloudpickle.dumps(work), pure=False)
    queue: deque[Any] = deque()
    for start in range(0, len(chunks), size):
        queue.append(client.submit(_run, shared, tuple(chunks[start : start + size]), pure=False))
        if len(queue) > 3 * threads:
            yield from _result(client, queue.popleft())
    while queue:
        yield from _result(client, queue.popleft())


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Inside this block, analyses send their chunks of features to the Dask scheduler at this address.

    Workers read a Parquet or .h5ad file for themselves, so they must see it at the same path. Other cohorts are sent to
    them. The results are the same as on one machine. None means no cluster.
    """
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'agesift[cluster]'") from error
    try:
        client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    token = ELSEWHERE.set(lambda work, chunks: _spread(client, work, chunks))
    try:
        with client:
            yield
    except (KilledWorker, FutureCancelledError) as error:
        raise InputError(f"The cluster could not finish, and nothing was written: {error}") from error
    finally:
        ELSEWHERE.reset(token)
