"""Text in and out: what a cell means, and how a message names things."""
