"""From held-out predictions to scores and tables. Nothing here fits a model or reads a file of patients."""
