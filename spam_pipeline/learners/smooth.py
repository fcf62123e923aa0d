"""The smooth counterpart to trees: a logistic model of other models' scores, a kernel, and a curve for each column."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from spam_pipeline.kernels import kernel
from spam_pipeline.learners.kernel import KernelModel, fit_kernel
from spam_pipeline.storage import Stored

QUANTILES = np.linspace(0, 1, 33)
BENDS = np.array([-0.5, -0.25, 0, 0.25])  # each curve is straight within a quarter of the ranks
MOST_ROWS = 20_000
SCORE_SCALE, CURVE_SCALE = 3.0, 6.0  # the larger, the less their weights are penalised


@dataclass
class SmoothModel(Stored):
    knots: np.ndarray  # for each column, its quantiles
    kernel: KernelModel | None
    centres: np.ndarray  # of the scores
    weights: np.ndarray  # of the scores, then the kernel's
    slopes: np.ndarray  # for each column and bend
    bias: float

    def score(self, scores: np.ndarray, X: np.ndarray) -> np.ndarray:
        total = self._score_terms(scores).sum(axis=1) + self.bias
        if self.kernel:
            ranks = _ranks(X, self.knots)
            total += self.weights[-1] * self.kernel.score(ranks) + self._curves(ranks).sum(axis=1)
        return total

    def contributions(self, scores: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each score, and each column, moved a row from the typical one."""
        if not self.kernel:
            return self._score_terms(scores), X
        ranks = _ranks(X, self.knots)
        climbs = self._curves(ranks) - self._curves(0 * ranks[:1])
        return self._score_terms(scores), climbs + self.weights[-1] * self.kernel.contributions(ranks)

    def _score_terms(self, scores: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(scores), 0, scores - self.centres) * self.weights[: len(self.centres)]

    def _curves(self, ranks: np.ndarray) -> np.ndarray:
        return reduce(np.add, (_piece(ranks, bend) * slopes for bend, slopes in zip(BENDS, self.slopes.T)))


def fit_smooth(scores: np.ndarray, X: np.ndarray, positive: np.ndarray, seed: int) -> SmoothModel:
    """`scores` are those of models that have not seen the row. Either may have missing values, or no columns."""
    from sklearn.linear_model import LogisticRegression  # slow to import, and scoring does without

    # The classes take turns, so that a sample from the front keeps the rare one.
    order = np.random.default_rng(seed).permutation(len(X))
    turns = np.where(positive[order], positive[order].cumsum(), (~positive[order]).cumsum())
    rows = order[np.argsort(turns, kind="stable")][:MOST_ROWS]

    knots = np.array([np.quantile(known, QUANTILES) if len(known := c[~np.isnan(c)]) else QUANTILES * 0 for c in X.T])
    centres = np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0).clip(1)
    ranks, inputs, bumps = _ranks(X[rows], knots), np.nan_to_num(scores[rows] - centres), None
    if X.shape[1]:
        bumps, kernel_scores = fit_kernel(ranks, positive[rows])
        inputs = np.column_stack([inputs, kernel_scores])
    curve_scale = CURVE_SCALE / np.sqrt(max(X.shape[1], 1))
    design = np.hstack([SCORE_SCALE * inputs, *(curve_scale * _piece(ranks, bend) for bend in BENDS)])
    fitted = LogisticRegression(max_iter=1000).fit(design, positive[rows])
    weights, slopes = np.split(fitted.coef_[0], [inputs.shape[1]])
    slopes = curve_scale * slopes.reshape(len(BENDS), -1).T
    return SmoothModel(knots, bumps, centres, SCORE_SCALE * weights, slopes, float(fitted.intercept_[0]))


def _ranks(X: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """From -0.5 to 0.5. A missing value is the median."""
    ranks = np.zeros(X.shape)
    _fill_ranks(np.require(X, np.float32, ["C", "W"]), knots.reshape(-1, len(QUANTILES)), ranks)
    return ranks


@kernel
def _fill_ranks(X: np.ndarray, knots: np.ndarray, ranks: np.ndarray) -> None:
    last = knots.shape[1] - 1
    for row in range(len(X)):
        for column in range(len(knots)):
            value, below, up_to = X[row, column], 0, 0
            for at in range(last + 1):
                below += knots[column, at] < value
                up_to += knots[column, at] <= value
            if below < up_to:  # a value that spans several quantiles gets the middle one
                ranks[row, column] = (below + up_to - 1) / 2 / last - 0.5
            elif 0 < below <= last:
                low, high = knots[column, below - 1], knots[column, below]
                ranks[row, column] = (below - 1 + (value - low) / (high - low)) / last - 0.5
            elif not np.isnan(value):
                ranks[row, column] = 0.5 if below else -0.5


def _piece(ranks: np.ndarray, bend: float) -> np.ndarray:
    return ranks.clip(bend, bend + 0.25) - (bend + 0.125)
