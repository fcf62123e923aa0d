"""The hyperplane-rotation classifier of Gkanogiannis and Kalamboukis (2008), section 2."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from spam_pipeline.kernels import kernel
from spam_pipeline.learners.base import PlaneClassifier
from spam_pipeline.learners.shared_terms import shared_terms
from spam_pipeline.products import dot, mean_of_rows, row_products, sum_of_rows

TOLERANCE = 1e-9  # relative; nearer than this, a point lies on the plane and a denominator is zero
MARGIN = 0.25  # in standard deviations of the distances


class Plane(NamedTuple):
    """The points x with w · x = w · pivot."""

    w: np.ndarray
    pivot: np.ndarray
    margins: np.ndarray  # of the training rows, times |w|; negative on the wrong side
    errors: int
    shortfall: float  # of the rows from a margin on their own side, in standard deviations of the distances


class RotationClassifier(PlaneClassifier):
    """Turns the plane between the class centroids towards its errors, and keeps the best plane seen.

    The best plane makes no errors, or else leaves the rows least short of a margin. Training stops at
    no errors, after `max_rotations`, or after `patience` rotations without a better plane.
    `soft_margin` is a refinement: each row gets a private coordinate of that size.

    >>> X = [[2.0, 0.0], [3.0, 1.0], [0.0, 2.0], [1.0, 3.0]]
    >>> RotationClassifier().fit(X, [1, 1, 0, 0]).predict([[5.0, 0.0], [0.0, 5.0]])
    array([1, 0])
    """

    def __init__(self, *, max_rotations: int = 100, patience: int = 50, soft_margin: float = 0.0) -> None:
        self.max_rotations = max_rotations
        self.patience = patience
        self.soft_margin = soft_margin

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, relevant = self._validate_training(X, y)
        rows = sparse.csr_array(rows)
        columns, compact = shared_terms(rows, private=float(self.soft_margin))

        planes = rotate(compact, relevant)
        best = next(planes)
        errors, best_at = [best.errors], 0
        for plane in islice(planes, self.max_rotations):
            errors.append(plane.errors)
            if plane.errors == 0 or plane.shortfall < best.shortfall:
                best, best_at = plane, len(errors)
            if len(errors) - best_at >= self.patience:
                break

        # Unit length makes scores distances, which compare between models.
        length, threshold = np.sqrt(dot(best.w, best.w)) or 1, dot(best.w, best.pivot)
        if best.errors == 0:  # the plane touches the classes, so move it to the middle of the gap
            threshold += (best.margins[relevant].min() - best.margins[~relevant].min()) / 2
        self.coef_, self.intercept_ = _spread(best.w, rows, columns, compact) / length, -threshold / length
        self.errors_ = np.array(errors)
        return self


def _spread(w: np.ndarray, X: sparse.csr_array, columns: np.ndarray, compact: sparse.csr_array) -> np.ndarray:
    """The weights of X's columns. w is a sum of rows, and a row's private column tells its share in that sum."""
    sizes = compact.diagonal(len(columns))
    owners = np.flatnonzero(sizes)
    weights = sum_of_rows(X, owners, w[len(columns) + owners] / sizes[owners])
    weights[columns] = w[: len(columns)]
    return weights


def rotate(X: sparse.csr_array, relevant: np.ndarray) -> Iterator[Plane]:
    """The paper's sequence of planes. `relevant` marks its set R."""

    def centroid(rows: np.ndarray) -> np.ndarray:
        return mean_of_rows(X, np.flatnonzero(rows))

    # No plane can tell one empty row from another, and as a pivot one would pin the plane to the origin.
    usable = np.diff(X.indptr) > 0
    if not ((usable & relevant).any() and (usable & ~relevant).any()):
        usable[:] = True
    R, not_R, signs = relevant & usable, ~relevant & usable, np.where(relevant, 1.0, -1.0)
    centroids = {True: centroid(R), False: centroid(not_R)}
    w = centroids[True] - centroids[False]
    scores = row_products(X, w)
    pivot, threshold = mean_of_rows(X, np.flatnonzero(R)[[scores[R].argmin()]]), scores[R].min()  # d_p
    side = False  # whose errors come next: first the Negative Accepted, then the Positive Rejected

    while True:
        margins = signs * (scores - threshold)
        wrong = usable & (margins < -TOLERANCE * abs(margins).max())
        shortfall = np.maximum(MARGIN - margins / (scores.std() or 1), 0).mean()
        yield Plane(w, pivot, margins, int(wrong.sum()), shortfall)

        if not wrong.any():
            return
        side = side if (wrong & (relevant == side)).any() else not side
        errors = wrong & (relevant == side)
        target = centroid(errors)
        # Unless it is positive, no move towards the errors reaches the target, and the plane shifts to it instead.
        if denominator := _denominator(target, centroids[side], pivot):
            beta = (scores[errors].mean() - threshold) / denominator  # equation 4; alpha in equation 5 is its negative
            w = _move(centroids[side], target, -beta if side else beta, centroids[True], centroids[False])
            scores = row_products(X, w)
        pivot, threshold, side = target, scores[errors].mean(), not side


@kernel
def _denominator(target: np.ndarray, centroid: np.ndarray, pivot: np.ndarray) -> float:
    """(target - centroid) · (target - pivot), or 0 if that is not clearly positive."""
    product = squares = 0.0
    for at in range(len(target)):
        towards, chord = target[at] - centroid[at], target[at] - pivot[at]
        product, squares = product + towards * chord, squares + (towards * towards + chord * chord)
    return product if product > TOLERANCE * squares else 0.0


@kernel
def _move(centroid: np.ndarray, target: np.ndarray, step: float, of_R: np.ndarray, of_rest: np.ndarray) -> np.ndarray:
    """Move one of the two centroids towards the target, and give the new w."""
    w = np.empty(len(target))
    for at in range(len(target)):
        centroid[at] += step * (target[at] - centroid[at])
        w[at] = of_R[at] - of_rest[at]
    return w
