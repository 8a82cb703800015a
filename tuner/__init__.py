"""Where and when runs happen: the command line, the plan, the run store, Ray, Optuna and MLflow."""

__version__ = "0.2.0"
