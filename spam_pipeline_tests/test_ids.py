import numpy as np
import pytest

from spam_pipeline.ids import as_index, positions_in_selection


@pytest.mark.parametrize("seed", range(5))
def test_positions_in_a_selection_are_those_of_pandas_in_any_order(seed):
    generator = np.random.default_rng(seed)
    ids = as_index(["", *(f"é{number}" for number in generator.permutation(120))])
    chosen = ids[generator.random(len(ids)) < 0.6]
    for selection in (chosen, chosen[3:], chosen[::-1], chosen.insert(5, "new"), ids, ids[:0]):
        assert np.array_equal(positions_in_selection(ids, selection), selection.get_indexer(ids))
