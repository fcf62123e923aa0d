"""How hot loops are compiled, and spread over the cores."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from numba.core import event
from numba.extending import intrinsic

Job = TypeVar("Job")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])
Waiting = deque[tuple[int, Callable[[], Result]]]  # jobs, each with its place

CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that `parallel_map` scales."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _count_trailing_zeros(_typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, _, values: builder.cttz(values[0], context.get_constant(numba.b1, 1))


trailing_zeros: Any = intrinsic(_count_trailing_zeros)  # for kernels: the lowest set bit, in one instruction


def parallel_map(function: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Map in order. The caller works, and only idle threads join it, so nested calls oversubscribe no core."""
    jobs = list(jobs)
    if len(jobs) == 1:  # scoring one item makes many such calls
        return [function(jobs[0])]
    waiting: Waiting[Result] = deque(enumerate(partial(function, job) for job in jobs))
    helpers = [_pool(CORES - 1, os.getpid()).submit(_work_off, waiting) for _ in range(min(CORES, len(waiting)) - 1)]
    results = _work_off(waiting)
    for helper in helpers:
        results |= {} if helper.cancel() else helper.result()
    return [results[at] for at in range(len(results))]


def _work_off(waiting: Waiting[Result]) -> dict[int, Result]:
    results: dict[int, Result] = {}
    while True:
        try:
            at, job = waiting.popleft()
        except IndexError:
            return results
        try:
            results[at] = job()
        except BaseException:
            waiting.clear()  # stops the other threads too
            raise


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked one inherits no threads."""
    return ThreadPoolExecutor(threads)


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def spans_by_size(offsets: np.ndarray, size: int = 2**21) -> list[slice]:
    """Spans of rows that hold about `size` bytes or entries each, given where each row's begin and end."""
    if offsets[-1] - offsets[0] < size:
        return [slice(0, len(offsets) - 1)]
    starts = np.unique(np.searchsorted(offsets, np.arange(offsets[0], offsets[-1] + 1, size))).tolist()
    return [slice(*ends) for ends in zip(starts, [*starts[1:], len(offsets) - 1])]


def as_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` would copy even a lone chunk."""
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def string_buffers(strings: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 bytes of Arrow strings and the offsets between them, as read-only views for a kernel."""
    strings = as_array(strings).cast(pa.large_string())
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(memoryview(offsets).toreadonly(), np.int64)[strings.offset :][: len(strings) + 1]
    return np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8), bounds


def strings_from(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    """The inverse of `string_buffers`."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


@cache
def _explain_the_wait() -> None:
    logging.getLogger(__name__).info("Compiling fast loops for this machine; later runs skip this wait.")


class _CompileListener(event.Listener):
    def on_start(self, _: event.Event) -> None:
        _explain_the_wait()

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())
