"""Gradient-boosted trees. XGBoost grows them; they are stored and applied as a `Forest`."""

import json
from typing import Any

import numpy as np
import xgboost

from spam_pipeline.learners.forest import LEAF, NODE, Forest

ROUNDS = 300
SETTINGS = {
    "objective": "binary:logistic",
    "base_score": 0.5,
    "eta": 0.04,
    "max_depth": 6,
    "max_bin": 64,
    "subsample": 0.5,
    "reg_lambda": 10,
    "min_child_weight": 0.5,
    "nthread": 1,  # folds run side by side
}


def boost_trees(X: np.ndarray, positive: np.ndarray, seed: int) -> Forest:
    # Weighing the rare class up part of the way spends more splits on it.
    balance = np.sqrt((~positive).sum() / positive.sum())
    settings = SETTINGS | {
        "seed": seed,
        "scale_pos_weight": balance,
        "colsample_bynode": min(1.5 / np.sqrt(X.shape[1]), 1),
    }
    rows = xgboost.QuantileDMatrix(X, positive, max_bin=settings["max_bin"], nthread=1)
    model = json.loads(xgboost.train(settings, rows, ROUNDS).save_raw("json"))
    trees = [_as_nodes(tree) for tree in model["learner"]["gradient_booster"]["model"]["trees"]]
    trees[0]["value"] -= np.log(balance)  # back to the odds of the rows as given
    return Forest.of(trees, log_odds=True)


def _as_nodes(tree: dict[str, Any]) -> np.ndarray:
    left, covers = tree["left_children"], tree["sum_hessian"]
    values = list(tree["split_conditions"])  # at a leaf, this is its value
    for at in reversed(range(len(left))):
        if (child := left[at]) >= 0:
            values[at] = (values[child] * covers[child] + values[child + 1] * covers[child + 1]) / covers[at]
    nodes = np.zeros(len(left), NODE)
    nodes["feature"] = np.where(np.array(left) < 0, LEAF, tree["split_indices"])
    nodes["left"], nodes["missing_left"], nodes["value"] = left, tree["default_left"], values
    nodes["threshold"] = np.nextafter(np.array(tree["split_conditions"], np.float32), -np.inf)  # XGBoost tests with <
    return nodes
