"""Survival prediction and gene selection from gene expression."""

import os

__version__ = "0.1.0"

# TensorFlow reads this once, at import, and otherwise fills standard error with start-up notes.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
