"""The one map-reduce over chunks of features."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from operator import add, sub
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

# Called with the name of a stage, the features done and the features in all.
Progress = Callable[[str, int, int], None]

# What runs the chunks in place of this machine's threads, inside `on_cluster`.
ELSEWHERE: ContextVar[Callable[..., Iterator[Any]] | None] = ContextVar("elsewhere", default=None)

# Small enough for the processor's cache, large enough to hide Python's overhead.
CHUNK_CELLS = 700_000
NARROWEST_CHUNK = 16
WORTH_A_THREAD = 2000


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
        return self._combined(add, other)

    def __sub__(self, other: Self) -> Self:
        return self._combined(sub, other)

    def _combined(self, how: Callable[[Any, Any], Any], other: Self) -> Self:
        sums = {}
        for field in fields(self):
            mine, theirs = getattr(self, field.name), getattr(other, field.name)
            sums[field.name] = (
                tuple(map(how, mine, theirs, strict=True)) if isinstance(mine, tuple) else how(mine, theirs)
            )
        return replace(self, **sums)


@dataclass(frozen=True)
class Runner:
    """Runs a function on every chunk of features and yields the results in feature order."""

    n_features: int
    cells_per_feature: int
    jobs: int
    progress: Progress | None = None
    narrowest: int = NARROWEST_CHUNK

    def __reduce__(self) -> tuple[Any, ...]:
        """A terminal cannot go to a worker."""
        return Runner, (self.n_features, self.cells_per_feature, self.jobs, None, self.narrowest)

    def chunks(self) -> list[slice]:
        width = max(self.narrowest, CHUNK_CELLS // self.cells_per_feature)
        return [slice(start, min(start + width, self.n_features)) for start in range(0, self.n_features, width)]

    def map[Part](self, stage: str, work: Callable[[slice], Part]) -> Iterator[Part]:
        """`work` may run on another machine, so all that it does must be in what it returns."""
        chunks = self.chunks()
        for chunk, part in zip(chunks, (ELSEWHERE.get() or self.each)(work, chunks), strict=True):
            if self.progress:
                self.progress(stage, chunk.stop, self.n_features)
            yield part

    def among[Part](self, features: Any, stage: str, work: Callable[[Any], Part], cells: int = 0) -> Iterator[Part]:
        """Like `map`, on chunks of these positions, each of which takes so many `cells` more than usual."""
        some = replace(self, n_features=len(features), cells_per_feature=self.cells_per_feature + cells)
        return some.map(stage, partial(_on_positions, work, features))

    def gather[Part, Sums: Additive](
        self, stage: str, work: Callable[[slice], tuple[Part, Sums]]
    ) -> tuple[list[Part], Sums]:
        """Each chunk's own results, and the total of its sums."""
        chunks = self.map(stage, work)
        first, total = next(chunks)
        parts = [first]
        for part, sums in chunks:
            parts.append(part)
            total += sums
        return parts, total

    def each[Item, Part](self, work: Callable[[Item], Part], items: Collection[Item]) -> Iterator[Part]:
        """The function's results on any items, in their order, on this machine."""
        return in_threads(work, items, min(self.jobs, len(items)))

    def over_columns(self, work: Callable[[Any], NDArray[Any]], values: NDArray[Any]) -> NDArray[Any]:
        """The results on chunks of an array's last axis, side by side. They are made on this machine."""
        chunks = replace(self, n_features=values.shape[-1]).chunks()
        return np.hstack(list(self.each(lambda chunk: work(values[..., chunk]), chunks)))

    def together[Part](self, tasks: Sequence[Callable[[], Part]]) -> list[Part]:
        """The results of steps whose cost is set by the samples. For a few samples, threads would only slow them."""
        jobs = min(self.jobs, len(tasks)) if self.cells_per_feature >= WORTH_A_THREAD else 1
        return list(in_threads(lambda task: task(), tasks, jobs))


def _on_positions[Part](work: Callable[[Any], Part], positions: Any, chunk: slice) -> Part:
    return work(positions[chunk])


def in_threads[Item, Part](work: Callable[[Item], Part], items: Iterable[Item], jobs: int) -> Iterator[Part]:
    if jobs <= 1:
        yield from map(work, items)
        return
    # A short queue keeps memory set by the chunk, and lets Ctrl-C end the run at once.
    with ThreadPoolExecutor(jobs) as pool:
        queue: deque[Future[Part]] = deque()
        for item in items:
            queue.append(pool.submit(work, item))
            if len(queue) > jobs + 1:
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()
