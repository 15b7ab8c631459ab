"""Writing evaluations for people: a verdict, figures and one HTML page."""
