"""Mirrors storage to MLflow. The mirror can be rebuilt, and training never waits for it."""
