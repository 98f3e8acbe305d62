"""Predict genres from plots, dialogue and situations."""
