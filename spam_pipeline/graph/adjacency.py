"""A host's links as terms, for a linear model to learn which neighbours mean spam."""

import numpy as np
import pandas as pd
from scipy import sparse

from spam_pipeline.graph.sums import degrees
from spam_pipeline.ingest.graph import Graph

PREFIXES = ["linked from ", "links to "]


def link_names(graph: Graph) -> pd.Index:
    return (PREFIXES[0] + graph.hosts).append(PREFIXES[1] + graph.hosts)


def link_terms(graph: Graph, rows: np.ndarray) -> sparse.csr_array:
    """A unit row for each host, and an empty one for -1. A host is its own neighbour, so that linked hosts overlap."""
    known = np.flatnonzero(rows >= 0)
    itself = sparse.csr_array((np.ones(len(known), bool), (known, rows[known])), shape=(len(rows), len(graph.hosts)))
    terms = sparse.hstack([itself @ links + itself for links in (graph.inlinks, graph.outlinks)], format="csr")
    weights = np.repeat(degrees(terms).clip(1) ** -0.5, degrees(terms)).astype(np.float32)
    return sparse.csr_array((weights, terms.indices, terms.indptr), shape=terms.shape)
