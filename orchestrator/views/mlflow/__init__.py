"""MLflow as a view: all that it shows is computed from the journal, and can be again."""
