"""How hot loops are compiled, and spread over the cores."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from numba.core import event
from numba.extending import intrinsic

Job = TypeVar("Job")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_thread = threading.local()


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that `parallel_map` scales."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _count_trailing_zeros(_typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, _, values: builder.cttz(values[0], context.get_constant(numba.b1, 1))


trailing_zeros: Any = intrinsic(_count_trailing_zeros)  # for kernels: the lowest set bit, in one instruction


def parallel_map(function: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Map in order on all cores. A nested call runs in its caller's thread, so none is oversubscribed."""
    jobs = list(jobs)
    if len(jobs) < 2 or hasattr(_thread, "is_worker"):
        return [function(job) for job in jobs]
    return list(_pool(CORES, os.getpid()).map(function, jobs))


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked one inherits no threads."""
    return ThreadPoolExecutor(threads, initializer=lambda: setattr(_thread, "is_worker", True))


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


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
