"""Folds, duplicates, scores and calibration."""
