"""Operations on many ids at once."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_TEXT = pd.StringDtype("pyarrow", np.nan)


def as_index(ids: pa.Array | pa.ChunkedArray | list[str], name: str | None = "id") -> pd.Index:
    """Without the copy, and most of the fixed cost, of the usual ways."""
    strings = pa.array(ids, pa.large_string()) if isinstance(ids, list) else ids
    return pd.Index(pd.arrays.ArrowStringArray(strings, dtype=_TEXT), name=name, copy=False)


def as_strings(ids: pd.Index) -> pa.ChunkedArray:
    strings = pa.array(ids, pa.large_string())
    return strings if isinstance(strings, pa.ChunkedArray) else pa.chunked_array([strings])


def is_in(ids: pd.Index, others: pd.Index) -> np.ndarray:
    """`ids.isin(others)`, which pandas would run as a Python loop over `others`."""
    return np.asarray(pc.is_in(as_strings(ids), as_strings(others)))


def lottery(ids: pd.Index, seed: int) -> np.ndarray:
    """A random number for each id, which stays the same whatever other ids there are."""
    return pd.util.hash_array(ids.to_numpy(object), hash_key=f"{seed:016d}", categorize=False)


def positions_in(ids: pd.Index, others: pd.Index) -> np.ndarray:
    """`others.get_indexer(ids)`, without making a Python string of each id."""
    return np.asarray(pc.index_in(as_strings(ids), as_strings(others)).fill_null(-1))
