"""The steps from captured comments to tables, in Polars. Each works on one frame, which is one task's share."""
