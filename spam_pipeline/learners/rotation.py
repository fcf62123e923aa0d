"""The hyperplane-rotation classifier of Gkanogiannis and Kalamboukis (2008), section 2."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from spam_pipeline.learners.base import PlaneClassifier
from spam_pipeline.products import dot, row_products, sum_rows

TOLERANCE = 1e-9  # relative; nearer than this, a point lies on the plane and a denominator is zero
MARGIN = 0.25  # in standard deviations of the distances


class Plane(NamedTuple):
    """The points x with w · x = w · pivot."""

    w: np.ndarray
    pivot: np.ndarray
    distances: np.ndarray  # of the training rows, signed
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
        if self.soft_margin:
            rows = sparse.hstack([rows, self.soft_margin * sparse.eye_array(len(relevant))], format="csr")

        planes = rotate(rows, relevant)
        best = next(planes)
        errors, best_at = [best.errors], 0
        for plane in islice(planes, self.max_rotations):
            errors.append(plane.errors)
            if plane.errors == 0 or plane.shortfall < best.shortfall:
                best, best_at = plane, len(errors)
            if len(errors) - best_at >= self.patience:
                break

        # Unit length makes scores distances, which compare between models.
        w = best.w / (np.sqrt(dot(best.w, best.w)) or 1)
        self.coef_, self.intercept_ = w[: self.n_features_in_], -dot(w, best.pivot)
        if best.errors == 0:  # the plane touches the classes, so move it to the middle of the gap
            self.intercept_ -= (best.distances[relevant].min() + best.distances[~relevant].max()) / 2
        self.errors_ = np.array(errors)
        return self


def rotate(X: sparse.csr_array, relevant: np.ndarray) -> Iterator[Plane]:
    """The paper's sequence of planes. `relevant` marks its set R."""

    def centroid(rows: np.ndarray) -> np.ndarray:
        return sum_rows(X, np.flatnonzero(rows)) / rows.sum()

    # No plane can tell one empty row from another, and as a pivot one would pin the plane to the origin.
    usable = np.diff(X.indptr) > 0
    if not ((usable & relevant).any() and (usable & ~relevant).any()):
        usable[:] = True
    R, not_R, signs = relevant & usable, ~relevant & usable, np.where(relevant, 1.0, -1.0)
    centroids = {True: centroid(R), False: centroid(not_R)}
    w = centroids[True] - centroids[False]
    scores = row_products(X, w)
    pivot = sum_rows(X, np.flatnonzero(R)[[scores[R].argmin()]])  # d_p
    side = False  # whose errors come next: first the Negative Accepted, then the Positive Rejected

    while True:
        distances = (scores - dot(w, pivot)) / (np.sqrt(dot(w, w)) or 1)
        margin = TOLERANCE * abs(distances).max()
        wrong = {True: R & (distances < -margin), False: not_R & (distances > margin)}
        shortfall = np.maximum(MARGIN - signs * distances / (distances.std() or 1), 0).mean()
        yield Plane(w, pivot, distances, int(wrong[True].sum() + wrong[False].sum()), shortfall)

        side = side if wrong[side].any() else not side
        if not wrong[side].any():
            return
        target = centroid(wrong[side])
        towards, chord = target - centroids[side], target - pivot
        denominator = dot(towards, chord)
        # Unless it is positive, no move towards the errors reaches the target, and the plane shifts to it instead.
        if denominator > TOLERANCE * np.sqrt(dot(towards, towards) * dot(chord, chord)):
            beta = dot(w, chord) / denominator  # equation 4; alpha in equation 5 is its negative
            centroids[side] += (-beta if side else beta) * towards
            w = centroids[True] - centroids[False]
            scores = row_products(X, w)
        pivot, side = target, not side
