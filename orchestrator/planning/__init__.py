"""What to train next. Pure: no files, clock, Ray, MLflow or torch."""
