"""Folds, fitting and scoring."""
