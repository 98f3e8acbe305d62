"""The embed job of a finished run, beside its bare encoder and beside MiniLM in Spark's `predict_batch_udf`.

python benchmarks/embed.py STORE
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch
from pyspark.ml.functions import predict_batch_udf
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, FloatType
from timing import finished_run, rate

from danvec.conf import machine
from danvec.jobs.report import table
from danvec.jobs.session import slots, spark
from danvec.model.baselines import MINILM
from danvec.model.encoder import GruEncoder
from danvec.store.parts import parts_in, read_part

_MINILM_TEXTS = 2048  # for each core


def minilm_rate(texts: list[str]) -> float:
    """Timed once every worker has loaded the model."""

    def load() -> Callable[[np.ndarray], np.ndarray]:
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(MINILM, device="cpu")
        return lambda batch: model.encode(batch.tolist(), batch_size=64)

    embedded = predict_batch_udf(load, return_type=ArrayType(FloatType()), batch_size=1024)

    def seconds(some: list[str]) -> float:
        rows = spark().createDataFrame([(text,) for text in some], "text string").repartition(slots()).localCheckpoint()
        started = time.perf_counter()
        rows.select(embedded(F.col("text"))).write.format("noop").mode("overwrite").save()
        return time.perf_counter() - started

    seconds(texts[:64])
    return len(texts) / seconds(texts) / slots()


def main(store: str) -> None:
    run = finished_run(store)
    texts = read_part(parts_in(run.work / "prepare" / "texts")[-1])["text"]
    torch.set_num_threads(1)
    machine.reuse_small_blocks()  # as the job's workers do
    encoder, whole = GruEncoder.load((run.work / "train" / "model").fetched()), texts.to_list()
    bare = rate(iter(lambda: len(encoder.encode(whole, np.float16)), None), 5, warm_up=1)
    receipt = run.work.receipt("embed")
    job = receipt.accounts[0].rows_out / receipt.seconds / slots()
    minilm = minilm_rate(texts.sample(min(len(texts), _MINILM_TEXTS * slots()), seed=0).to_list())
    rates = {"The embed job": job, "Its bare encoder": bare, "MiniLM in Spark": minilm}
    rows = [(name, f"{each:,.0f}", f"{job / each:,.2f}") for name, each in rates.items()]
    print(table(["Embedding", "Texts/s a core", "The job over this"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
