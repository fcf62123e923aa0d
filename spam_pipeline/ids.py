"""Operations on many ids at once."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def is_in(ids: pd.Index, others: pd.Index) -> np.ndarray:
    """`ids.isin(others)`, which pandas would run as a Python loop over `others`."""
    return np.asarray(pc.is_in(pa.array(ids, pa.large_string()), pa.array(others, pa.large_string())))


def lottery(ids: pd.Index, seed: int) -> np.ndarray:
    """A random number for each id, which stays the same whatever other ids there are."""
    return pd.util.hash_array(ids.to_numpy(object), hash_key=f"{seed:016d}", categorize=False)


def positions_in(ids: pd.Index, others: pd.Index) -> np.ndarray:
    """`others.get_indexer(ids)`, without making a Python string of each id."""
    return np.asarray(pc.index_in(pa.array(ids, pa.large_string()), pa.array(others, pa.large_string())).fill_null(-1))
