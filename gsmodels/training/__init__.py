"""From a cohort to a fitted model. Importing this package does not load Keras."""
