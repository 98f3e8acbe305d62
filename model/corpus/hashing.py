"""Random numbers that are fixed by a row's content."""

import polars as pl


def hashed(*columns: str | pl.Expr) -> pl.Expr:
    """63 bits, since Spark has no unsigned type. Polars may change its hash in any release, so it is pinned."""
    return (pl.struct(*columns).hash(seed=0) // 2).cast(pl.Int64)
