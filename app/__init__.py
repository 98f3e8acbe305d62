"""Learn what timed video comments (danmaku) mean, and explain each by its neighbours."""
