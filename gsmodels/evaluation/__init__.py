"""Splits, metrics, baselines and cross-validation."""
