"""Thin Spark wrappers for what runs on executors: a batch in, a batch out."""
