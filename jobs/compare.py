"""Score the default model, the paper's and the baselines on the same test videos and the same candidates."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from danvec.conf.errors import DanvecError
from danvec.conf.loading import load_settings, with_overrides
from danvec.jobs import trials
from danvec.jobs.context import Run, say
from danvec.jobs.evaluate import sample_training_texts, unseen_ngrams
from danvec.jobs.report import show, table
from danvec.jobs.session import read_table
from danvec.model.baselines import BagOfWords, TfIdf, Transformer
from danvec.model.encoder import GruEncoder
from danvec.model.scoring import METRICS, Encoder, nearest_texts, score_moments, summarise
from danvec.store.rating_sheets import write_for_raters

_PAPER_MODELS = {
    "Paper": [],
    "Autoencoder": ["train.similarity=none"],
    "Encoder-decoder": ["train.similarity=none", "train.decode_neighbour=true"],
}
_IDF_TEXTS = 500_000
_RATED_QUERIES = 30


def compare(run: Run, output: Path, transformer: str | None) -> str:
    """Returns a Markdown table, and writes it to `output` with a sheet for raters."""
    if output.exists() and any(output.iterdir()):
        raise DanvecError(f"{output} is not empty. It may hold rated sheets, so give --output a new folder.")
    run.store.input_id()
    pretrained = {transformer: Transformer(transformer)} if transformer else {}
    rows, rated = [], []
    with run.work.claimed():
        prepared = trials.prepared(run, run.settings)
        output.mkdir(parents=True, exist_ok=True)
        moments, corpus = trials.held_out(prepared, "test"), read_table(prepared.work / "prepare" / "texts")
        sample = sample_training_texts(corpus, max(_IDF_TEXTS, run.settings.evaluate.candidates))
        candidates = sample[: run.settings.evaluate.candidates]
        untrained: dict[str, Encoder] = {"Bag of words": BagOfWords(), "TF-IDF": TfIdf(sample), **pretrained}
        for name, encoder, seconds, decode in [*_trained(run), *((*pair, 0, False) for pair in untrained.items())]:
            say(f"compare: scoring {name}")
            results = nearest_texts(moments["query"].tolist(), candidates, encoder)
            if decode and isinstance(encoder, GruEncoder):
                results = encoder.reconstruct_each(results)
            scores = score_moments(moments, encoder, results)
            metrics = summarise(scores, unseen_ngrams(scores["sample"], corpus))
            rows.append([name, f"{seconds:.0f}", *(show(metrics[metric]) for metric in METRICS)])
            shown = pd.DataFrame({"model": name, "query": moments["query"].tolist(), "result": scores["sample"]})
            rated.append(shown.drop_duplicates("query").head(_RATED_QUERIES).explode("result").dropna())
    report = (
        f"{table(['Model', 'Training, s', *METRICS.values()], rows)}\n\n"
        f"{len(moments):,} moments from {moments['video_id'].nunique():,} test videos, answered from "
        f"{len(candidates):,} training texts. Brackets give 95% intervals. Fluency is 1 by construction for the "
        "models that return real comments."
    )
    (output / "scores.md").write_text(report + "\n", encoding="utf-8")
    write_for_raters(pd.concat(rated, ignore_index=True), output)
    return report


def _trained(run: Run) -> Iterator[tuple[str, Encoder, float, bool]]:
    """Each model's name, encoder, training time, and whether its results are decoded."""
    models = {"danvec": run.settings} | {name: load_settings("paper", extra) for name, extra in _PAPER_MODELS.items()}
    for name, settings in models.items():
        say(f"compare: training {name}")
        # With steps that it cannot reach, each model trains for exactly the same time.
        by_clock = with_overrides(settings, [f"train.minutes={run.settings.train.minutes}", f"train.steps={10**12}"])
        trial = trials.trained(run, by_clock)
        yield name, trials.encoder_of(trial), trials.training_seconds(trial), settings.evaluate.decode
