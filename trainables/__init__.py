"""The built-in models and their data. Nothing here needs Ray, Optuna or MLflow."""
