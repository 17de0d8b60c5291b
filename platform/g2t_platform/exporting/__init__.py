"""Packages a trained model for the MLflow model registry, and serves it."""
