"""One spark-submit entry point per stage."""
