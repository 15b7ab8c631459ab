"""Knowing a patient again: within a cohort, and among those behind a model or the atlas."""
