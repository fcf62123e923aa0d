"""F1 to F9 of Geng, Jin and Wang (2008): a measure, summed and averaged over a host's neighbourhoods."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from spam_pipeline.graph.sums import neighbour_sums, ratio, row_jobs, structure
from spam_pipeline.ingest.graph import Graph
from spam_pipeline.kernels import kernel, parallel_map

SKETCH_SIZE = 256


def nine_features(
    graph: Graph, measures: np.ndarray, weight: str, importance: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """F1 to F9 in turn, each shaped like `measures`: a row a host, a column a measure.

    With an `importance` for each host, F6 to F9 are estimated from samples that favour important hosts.
    """
    yield measures
    weighted = _weighted_links(graph, weight)
    for links in weighted:
        yield neighbour_sums(links, measures)  # F2, F3
    for links in weighted:
        yield ratio(neighbour_sums(links, measures), neighbour_sums(links, np.ones((len(measures), 1))))  # F4, F5
    for outer in (graph.inlinks, graph.outlinks):  # F6 to F9, over outer(inner(h))
        yield from _two_hop_means([graph.inlinks, graph.outlinks], outer, measures, importance)


def _weighted_links(graph: Graph, weight: str) -> tuple[sparse.csr_array, sparse.csr_array]:
    if weight == "boolean":
        return graph.inlinks, graph.outlinks
    outlinks = graph.counts.astype(np.float64)
    outlinks = outlinks.log1p() if weight == "log" else outlinks
    return outlinks.T.tocsr(), outlinks


def _two_hop_means(
    inners: list[sparse.csr_array], outer: sparse.csr_array, measures: np.ndarray, importance: np.ndarray | None
) -> Iterator[np.ndarray]:
    """Means over the set of distinct hosts, which is not the mean over paths that two products would give.

    A sketch is a priority sample (Duffield, Lund and Thorup, 2007): the members of least priority, each
    weighted by the inverse of its chance. A set no larger than the sketch is exact.
    """
    n = len(measures)
    size, priority = n, np.zeros(n)
    if importance is None:
        importance = np.ones(n)
    else:
        size, priority = SKETCH_SIZE, np.random.default_rng(0).random(n) / importance
        order = np.argsort(priority)
        outer = outer[:, order]
        outer.sort_indices()
        measures, importance, priority = measures[order], importance[order], priority[order]
    sampling = (np.require(measures, np.float64, ["C", "W"]), importance, priority, size)
    outer_indptr, outer_indices = structure(outer)

    def means_over(inner: sparse.csr_array) -> np.ndarray:
        indptr, indices = structure(inner)
        means = np.zeros(measures.shape)
        parallel_map(
            lambda rows: _walk(indptr[rows.start :], indices, outer_indptr, outer_indices, *sampling, means[rows]),
            row_jobs(inner, links_a_job=20_000),
        )
        return means

    return map(means_over, inners)


@kernel
def _walk(
    inner_indptr: np.ndarray,
    inner: np.ndarray,
    outer_indptr: np.ndarray,
    outer: np.ndarray,
    measures: np.ndarray,
    importance: np.ndarray,
    priority: np.ndarray,
    size: int,
    means: np.ndarray,
) -> None:
    """The rows of `outer` are sorted, and hosts are numbered by rising priority."""
    n = len(measures)
    stamps = np.zeros(n, np.uint32)  # the last host whose set each host was found in
    members = np.empty(n + 1, np.uint32)
    for host in range(len(means)):
        stamp, count, limit = np.uint32(host + 1), np.uint64(0), np.uint32(n)
        for via in inner[inner_indptr[host] : inner_indptr[host + 1]]:
            start = outer_indptr[via]
            for at in range(start, min(outer_indptr[via + 1], start + np.uint64(size + 1))):
                member = outer[at]
                if member >= limit:
                    break
                members[count] = member
                count += np.uint64(stamps[member] != stamp)  # no branch to mispredict
                stamps[member] = stamp
            if count > 2 * size:
                count, limit = np.uint64(size), _keep_lowest(members[:count], size)
        if count > size:
            count, limit = np.uint64(size), _keep_lowest(members[:count], size)

        total = 0.0
        for member in members[:count]:
            weight = 1.0 if limit == n else 1 / min(1.0, importance[member] * priority[limit])
            total += weight
            for column in range(measures.shape[1]):
                means[host, column] += weight * measures[member, column]
        for column in range(measures.shape[1]):
            means[host, column] /= max(total, 1.0)


@kernel
def _keep_lowest(members: np.ndarray, size: int) -> np.uint32:
    """Move the `size` lowest to the front, and give the next. This is quickselect, in place."""
    low, high = 0, len(members) - 1
    while low < high:
        pivot, members[size] = members[size], members[high]
        split = low
        for at in range(low, high):
            member = members[at]
            members[at], members[split] = members[split], member
            split += member < pivot
        members[high], members[split] = members[split], pivot
        if split == size:
            break
        low, high = (split + 1, high) if split < size else (low, split - 1)
    return members[size]
