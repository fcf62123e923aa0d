"""The learning algorithms, as scikit-learn estimators."""
