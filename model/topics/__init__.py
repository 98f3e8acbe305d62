"""Cluster videos into topics."""
