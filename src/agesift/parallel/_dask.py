"""The chunks of an analysis on a Dask cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from agesift._errors import InputError
from agesift._version import __version__
from agesift.parallel._chunks import ELSEWHERE, tuned_for_chunks

SECONDS_TO_CONNECT = 10
# How long a run waits while the cluster has no worker, as it may in a batch queue.
SECONDS_WITHOUT_WORKERS = 600
# A task takes about a block of a file, so that no block is read by many workers.
MOST_CHUNKS_IN_A_TASK = 16


def _unpack(version: str, packed: bytes) -> Any:
    if version != __version__:
        raise InputError(f"A worker has agesift {__version__}, and this machine {version}. Install the same on all.")
    return pickle.loads(packed)


def _run[Part](work: Callable[[slice], Part], chunks: Sequence[slice]) -> list[Part]:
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


def _spread[Part](client: Any, work: Callable[[slice], Part], chunks: Sequence[slice]) -> Iterator[Part]:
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


def _guarded[Part](
    client: Any, scheduler: str, work: Callable[[slice], Part], chunks: Sequence[slice]
) -> Iterator[Part]:
    from distributed import KilledWorker

    try:
        yield from _spread(client, work, chunks)
    except Exception as error:
        # Dask has many errors for a lost connection, of which some are plain OSError or RuntimeError.
        if not isinstance(error, KilledWorker | CancelledError | OSError) and client.status == "running":
            raise
        raise InputError(
            f"The cluster at {scheduler} could not finish, and nothing was written. Is its scheduler still running? "
            f"Dask says: {error!s:.200}"
        ) from error


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Send the analyses' chunks of features, and the simulations, to a Dask cluster, inside a `with` block.

    Workers read a Parquet or .h5ad file for themselves, so they must see it at the same path. Other cohorts are sent to
    them. The results are the same as on one machine.

    Parameters
    ----------
    scheduler : str or None
        The scheduler's address. None means no cluster.

    Yields
    ------
    None
        While the connection is open.

    Examples
    --------
    >>> import agesift
    >>> cohort = agesift.simulate.Scenario(n_features=5).draw(seed=0).cohort
    >>> with agesift.on_cluster(None):  # or "tcp://127.0.0.1:8786"
    ...     result = agesift.find_waves(cohort)
    """
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask. Install it with: pip install 'agesift[cluster]'") from error
    try:
        client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    token = ELSEWHERE.set(partial(_guarded, client, scheduler))
    try:
        with client:
            yield
    finally:
        ELSEWHERE.reset(token)
