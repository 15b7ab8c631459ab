"""What a fit predicts for held-out patients."""

from gsmodels.calibration.prediction import Prediction as Prediction
