"""The one map-reduce over chunks of features."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from functools import cache
from operator import add
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Part = TypeVar("Part")

# Called with the name of a stage, the features done and the features in all.
Progress = Callable[[str, int, int], None]

# Small enough for the processor's cache, large enough to hide Python's overhead.
CHUNK_CELLS = 700_000
NARROWEST_CHUNK = 16


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def tuned_for_chunks() -> AbstractContextManager[Any]:
    """The setting for an analysis. BLAS threads would compete with the chunks' threads and reorder sums."""
    # Once it has freed a block this large, glibc keeps chunk-sized blocks for reuse (see mallopt(3)).
    # Otherwise faulting in fresh pages takes longer than the arithmetic.
    np.empty(31 * 2**20, dtype=np.uint8)
    limit: AbstractContextManager[Any] = _blas().limit(limits=1, user_api="blas")
    return limit


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Additive:
    """Sufficient statistics whose fields add up over chunks. Tuples add up item by item."""

    def __add__(self, other: Self) -> Self:
        sums = {}
        for field in fields(self):
            mine, theirs = getattr(self, field.name), getattr(other, field.name)
            sums[field.name] = tuple(map(add, mine, theirs)) if isinstance(mine, tuple) else mine + theirs
        return replace(self, **sums)


@dataclass(frozen=True)
class Runner:
    """Runs a function on every chunk of features and yields the results in feature order."""

    n_features: int
    cells_per_feature: int
    jobs: int
    progress: Progress | None = None

    def map(self, stage: str, work: Callable[[slice], Part]) -> Iterator[Part]:
        width = max(NARROWEST_CHUNK, CHUNK_CELLS // self.cells_per_feature)
        starts = range(0, self.n_features, width)
        chunks = [slice(start, min(start + width, self.n_features)) for start in starts]
        for chunk, part in zip(chunks, self.each(work, chunks), strict=True):
            if self.progress:
                self.progress(stage, chunk.stop, self.n_features)
            yield part

    def each(self, work: Callable[[Item], Part], items: Collection[Item]) -> Iterator[Part]:
        """The function's results on any items, in their order."""
        return map(work, items) if min(self.jobs, len(items)) <= 1 else self._in_threads(work, items)

    def _in_threads(self, work: Callable[[Item], Part], items: Collection[Item]) -> Iterator[Part]:
        # A short queue keeps memory set by the chunk, and lets Ctrl-C end the run at once.
        with ThreadPoolExecutor(self.jobs) as pool:
            queue: deque[Future[Part]] = deque()
            for item in items:
                queue.append(pool.submit(work, item))
                if len(queue) > self.jobs + 1:
                    yield queue.popleft().result()
            while queue:
                yield queue.popleft().result()
