"""Sums over each host's neighbours."""

import numpy as np
from scipy import sparse

from spam_pipeline.kernels import kernel, parallel_map

MOST_JOBS = 64


def structure(links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """A kernel's view of an adjacency. Unsigned indices spare it the test for negative ones."""
    return links.indptr.astype(np.uint64), np.require(links.indices, np.int32, "W").view(np.uint32)


def row_jobs(links: sparse.csr_array, links_a_job: int = 250_000) -> list[slice]:
    """Spans of rows with about equally many links."""
    shares = np.linspace(0, links.nnz, min(links.nnz // links_a_job + 1, MOST_JOBS), endpoint=False)
    starts = np.unique(np.searchsorted(links.indptr, shares)).tolist()
    return [slice(*ends) for ends in zip(starts, [*starts[1:], links.shape[0]])]


def degrees(links: sparse.csr_array) -> np.ndarray:
    return np.diff(links.indptr)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """An empty neighbourhood gives 0."""
    return numerator / np.where(denominator == 0, 1, denominator)


def neighbour_sums(links: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """`links @ values` on all cores. `values` has a row a host; boolean links cost no copy."""
    indptr, indices = structure(links)
    weights = np.empty(0) if links.dtype == bool else links.data.astype(np.float64)
    values = np.require(values, np.float64, ["C", "W"])
    sums = np.zeros((links.shape[0], values.shape[1]))
    parallel_map(lambda rows: _add(indptr[rows.start :], indices, weights, values, sums[rows]), row_jobs(links))
    return sums


def neighbour_means(links: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    return ratio(neighbour_sums(links, values), degrees(links)[:, None])


@kernel
def _add(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for host in range(len(sums)):
        if values.shape[1] == 1 and len(weights) == 0:
            total = 0.0
            for at in range(indptr[host], indptr[host + 1]):
                total += values[indices[at], 0]
            sums[host, 0] = total
            continue
        for at in range(indptr[host], indptr[host + 1]):
            weight, neighbour = weights[at] if len(weights) else 1.0, indices[at]
            for column in range(values.shape[1]):
                sums[host, column] += weight * values[neighbour, column]
