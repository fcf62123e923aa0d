"""Operations on many ids at once."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spam_pipeline.kernels import kernel, string_buffers

_TEXT = pd.StringDtype("pyarrow", np.nan)


def as_column(texts: pa.Array | pa.ChunkedArray | list[str]) -> pd.arrays.ArrowStringArray:
    """Without the copy, and most of the fixed cost, of the usual ways."""
    strings = pa.array(texts, pa.large_string()) if isinstance(texts, list) else texts
    return pd.arrays.ArrowStringArray(strings, dtype=_TEXT)


def as_index(ids: pa.Array | pa.ChunkedArray | list[str], name: str | None = "id") -> pd.Index:
    return pd.Index(as_column(ids), name=name, copy=False)


def as_strings(ids: pd.Index) -> pa.ChunkedArray:
    strings = pa.array(ids.array, pa.large_string())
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


def positions_in_selection(ids: pd.Index, selection: pd.Index) -> np.ndarray:
    """`positions_in` for distinct ids. It takes one quick pass if `selection` is some of them, in their order."""
    positions = np.full(len(ids), -1, np.int32)
    found = _match_in_order(*string_buffers(as_strings(ids)), *string_buffers(as_strings(selection)), positions)
    return positions if found == len(selection) else positions_in(ids, selection)


@kernel
def _match_in_order(
    text: np.ndarray, bounds: np.ndarray, wanted: np.ndarray, wanted_bounds: np.ndarray, positions: np.ndarray
) -> int:
    found = 0
    for at in range(len(positions)):
        if found == len(wanted_bounds) - 1:
            break
        if np.array_equal(text[bounds[at] : bounds[at + 1]], wanted[wanted_bounds[found] : wanted_bounds[found + 1]]):
            positions[at] = found
            found += 1
    return found
