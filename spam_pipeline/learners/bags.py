"""ERUS's resampling."""

from collections.abc import Sequence

import numpy as np


def draw_bags(positive: np.ndarray, n_bags: int, ratio: float, seed: Sequence[int]) -> list[np.ndarray]:
    """Row numbers: all of the minority, and `ratio` times as many of the majority, without replacement."""
    minority, majority = sorted([np.flatnonzero(positive), np.flatnonzero(~positive)], key=len)
    wanted = max(round(ratio * len(minority)), 1)
    if wanted >= len(majority):
        return [np.arange(len(positive))]
    generator = np.random.default_rng(seed)
    return [np.sort(np.append(minority, generator.choice(majority, wanted, replace=False))) for _ in range(n_bags)]
