import threading

import numpy as np
import pytest

from spam_pipeline import kernels
from spam_pipeline.kernels import parallel_map, spans_by_size


@pytest.mark.parametrize("cores", [1, 2, 5])
def test_nested_maps_keep_their_order_on_no_more_threads_than_cores(cores, monkeypatch):
    monkeypatch.setattr(kernels, "CORES", cores)
    threads = set()

    def product(a, b):
        threads.add(threading.get_ident())
        return a * b

    table = parallel_map(lambda a: parallel_map(lambda b: product(a, b), range(a)), range(60))
    assert table == [[a * b for b in range(a)] for a in range(60)]
    assert len(threads) <= cores


def test_idle_threads_join_a_nested_map(monkeypatch):
    monkeypatch.setattr(kernels, "CORES", 4)
    all_four = threading.Barrier(4, timeout=60)
    arrivals = parallel_map(lambda _: parallel_map(lambda _: all_four.wait(), range(2)), range(2))
    assert sorted(arrivals[0] + arrivals[1]) == [0, 1, 2, 3]


@pytest.mark.parametrize("failing", ["caller", "helper"])
def test_an_error_in_any_thread_reaches_the_caller(failing, monkeypatch):
    monkeypatch.setattr(kernels, "CORES", 2)
    caller, both = threading.get_ident(), threading.Barrier(2, timeout=60)

    def job(_):
        both.wait()
        if (threading.get_ident() == caller) == (failing == "caller"):
            raise KeyError(failing)

    with pytest.raises(KeyError, match=failing):
        parallel_map(job, range(2))


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_spans_by_size_hold_each_row_once_even_empty_ones(size):
    offsets = 5 + np.cumsum([0, 0, 0, 3, 20, 0, 1, 4, 7, 0, 0])
    assert [row for span in spans_by_size(offsets, size) for row in range(span.start, span.stop)] == list(range(10))
