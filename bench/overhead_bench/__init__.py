"""Measures what Perdure, Ray Tune and Optuna cost around a trial that does nothing."""
