"""The tables of plain_spark.py, in DuckDB: what one machine can do with no cluster to serve.

    python benchmarks/peers/plain_duckdb.py CORPUS OUTPUT

It is spared the tokenising, the re-uploads and the moments too. The text rules need Python, where they run in a process
for each core.
"""

import sys
from multiprocessing import get_context
from pathlib import Path

import duckdb
import pyarrow as pa

from danvec.model.text import normalise

_TABLES = {
    "comments": """
        select raw.* rename (text as posted), rules.text, hash(video_id) % 10 > 0 as in_train
        from raw join rules on raw.text = rules.posted where rules.text != ''""",
    "characters": "select c, count(*) from comments, unnest(split(text, '')) as t(c) where in_train group by c",
    "windows": """
        with once as (
            select video_id, floor(offset_s / 12) as slot, text, min(offset_s) as offset_s
            from comments where in_train group by all
        ), runs as (
            select *, (row_number() over (partition by video_id, slot order by offset_s) - 1) // 32 as run from once
        )
        select list(text) from runs group by video_id, slot, run having count(*) > 1 order by random()""",
    "spellings": """
        select text, posted, video_id, count(*) as count, min(offset_s) as offset_s, bool_or(in_train) as in_train
        from comments group by all""",
    "texts": """
        select text, max_by(posted, count), sum(count), count(distinct video_id), bool_or(in_train),
            max_by({video_id: video_id, offset_s: offset_s}, count, 3)
        from spellings group by text""",
}


def main(corpus: str, output: str) -> None:
    with get_context("fork").Pool() as pool:
        duckdb.read_parquet(f"{corpus}/*.parquet").distinct().to_table("raw")
        posted = duckdb.sql("select distinct text from raw where text is not null").to_arrow_table()["text"]
        duckdb.register("rules", pa.table({"posted": posted, "text": pool.map(normalise, posted.to_pylist())}))
    Path(output).mkdir(parents=True)
    for name, query in _TABLES.items():
        duckdb.sql(query).to_table(name)
        duckdb.table(name).write_parquet(f"{output}/{name}.parquet", compression="zstd")
    print(len(duckdb.table("texts")), "texts")


if __name__ == "__main__":
    main(*sys.argv[1:])
