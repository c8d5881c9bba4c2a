"""Mirrors run folders to MLflow."""
