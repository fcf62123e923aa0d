"""The hosts that an item's posts link to."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spam_pipeline.ids import as_index
from spam_pipeline.ingest.hosts import fold_host
from spam_pipeline.storage import Matrix
from spam_pipeline.text.corpora import flatten, item_ids

LINK = re.compile(r"(?:https?://(?:[^\s/@]{1,100}@)?|\b(?=www\.))((?:[\w-]{1,63}\.){1,8}[\w-]{2,63})", re.IGNORECASE)


def find_links(cleaned: pa.Table) -> Matrix:
    """Items by hosts: 1 where the item links to the host."""
    posts, starts = flatten(cleaned)
    linking = np.flatnonzero(pc.match_substring_regex(posts, r"(?i)://|www\."))
    found = [LINK.findall(post) for post in posts.take(linking).to_pylist()]
    folded = {host: fold_host(host) for host in {host for hosts in found for host in hosts}}
    numbers = {host: number for number, host in enumerate(sorted(set(folded.values())))}
    columns = np.array([numbers[folded[host]] for hosts in found for host in hosts], np.int32)
    bounds = np.cumsum([0, *map(len, found)], dtype=np.int32)[np.searchsorted(linking, starts)]
    links = sparse.csr_array((np.ones(len(columns), bool), columns, bounds), shape=(len(cleaned), len(numbers)))
    links.sum_duplicates()
    return Matrix(item_ids(cleaned), as_index(list(numbers), None), links)
