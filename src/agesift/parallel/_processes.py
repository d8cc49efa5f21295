"""Many small, independent analyses. Threads would spend their time waiting for the interpreter."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from joblib import Parallel, delayed

from agesift.parallel._chunks import ELSEWHERE, Progress, tuned_for_chunks


def _tuned[Item, Part](work: Callable[[Item], Part], item: Item) -> Part:
    with tuned_for_chunks():
        return work(item)


def _here[Item, Part](jobs: int, work: Callable[[Item], Part], items: Sequence[Item]) -> Iterator[Part]:
    yield from Parallel(jobs, return_as="generator")(map(delayed(partial(_tuned, work)), items))


def in_processes[Item, Part](
    stage: str, work: Callable[[Item], Part], items: Sequence[Item], jobs: int, progress: Progress | None
) -> list[Part]:
    """The function's results, in the order of the items. Inside `on_cluster`, its workers run them."""
    parts = []
    for part in (ELSEWHERE.get() or partial(_here, jobs))(work, items):
        parts.append(part)
        if progress:
            progress(stage, len(parts), len(items))
    return parts
