"""Held-out evaluation: splits, baselines, metrics with intervals, and the papers' protocols."""
