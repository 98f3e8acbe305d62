"""Text rules, the network, its trainer, the index and the metrics. No Spark."""
