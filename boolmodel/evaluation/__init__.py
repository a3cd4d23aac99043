"""Folds, scores, feature selection and the papers' experiments."""
