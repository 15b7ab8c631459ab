"""Cohorts and the files they come from. Nothing here imports Keras."""
