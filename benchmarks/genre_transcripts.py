"""Do transcripts add to plots? Cross-validation over the films that have both, and one of the genres.

    python benchmarks/genre_transcripts.py TRANSCRIPTS.parquet PLOTS.parquet [--model DIR] [--set KEY=VALUE]...

Each fold trains on the other folds, first alone and then with the training split of PLOTS. `--model` adds a row for a
model already trained on PLOTS, over the films outside its training split. Intervals come from a paired bootstrap.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold

from danvec.conf.genre import GenreSettings, Stream
from danvec.conf.loading import load_settings
from danvec.jobs.genre_model import SavedModel
from danvec.jobs.genre_spread import local_device
from danvec.jobs.report import table
from danvec.model.genre.cells import genres_in
from danvec.model.genre.classifier import Classifier
from danvec.model.genre.films import Labelled, completed_splits

VIEWS: list[tuple[Stream, ...]] = [("plot",), ("transcript",), ("plot", "transcript")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("plots", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    settings = load_settings(overrides=arguments.set).genre
    both = pd.read_parquet(arguments.transcripts).query("has_target").dropna(subset="plot")
    others = pd.read_parquet(arguments.plots).query("has_target and split == 'train' and tmdb_id not in @both.tmdb_id")
    rows = [
        _row(name, both, _cross_validated(both, more, settings), settings)
        for name, more in {"The other folds": others[:0], f"The other folds and {len(others):,} plots": others}.items()
    ]
    if arguments.model:
        saved, held_out = SavedModel.open(arguments.model), both.query("split != 'train'")
        # The classifier itself would ignore a transcript beside a plot, having been trained on none.
        scorer = Classifier.load(saved.weights, saved.description, local_device()).scorer
        scores = [scorer.logits(_labelled(held_out, streams).films) for streams in VIEWS]
        rows.append(_row(str(arguments.model), held_out, scores, settings))
    print(table(["Trained on", "Films", "Plot", "Transcript", "Both", "Both − plot (95% interval)"], rows))


def _labelled(films: pd.DataFrame, streams: tuple[Stream, ...]) -> Labelled:
    texts = [
        {stream: text for stream in streams if isinstance(text := row[stream], str)} for _, row in films.iterrows()
    ]
    return Labelled(texts, [genres_in(list(genres)) for genres in films.genres])


def _cross_validated(both: pd.DataFrame, more: pd.DataFrame, settings: GenreSettings) -> list[np.ndarray]:
    """The plot's score comes from a model that never saw a transcript."""
    scores = [np.zeros((len(both), len(settings.labels))) for _ in VIEWS]
    for known, held_out in KFold(5, shuffle=True, random_state=0).split(both):
        films = pd.concat([both.iloc[known], more])
        of_plots, of_both = (_fit(_labelled(films, streams), settings) for streams in (VIEWS[0], VIEWS[2]))
        for view, streams, model in zip(scores, VIEWS, [of_plots, of_both, of_both], strict=True):
            view[held_out] = model.scores(_labelled(both.iloc[held_out], streams).films)
    return scores


def _fit(films: Labelled, settings: GenreSettings) -> Classifier:
    splits = np.array(completed_splits(films.films, [None] * len(films), make_test=False))
    train, valid = (films.take(np.flatnonzero(splits == split)) for split in ("train", "valid"))
    return Classifier.fit(train, valid, settings, local_device())[0]


def _row(name: str, films: pd.DataFrame, scores: list[np.ndarray], settings: GenreSettings) -> list[object]:
    truth = _labelled(films, ("plot",)).truth(settings.labels)

    def areas(rows: np.ndarray) -> np.ndarray:
        return np.array([average_precision_score(truth[rows].ravel(), view[rows].ravel()) for view in scores])

    whole = areas(np.arange(len(truth)))
    resampled = np.array(
        [areas(rows) for rows in np.random.default_rng(0).integers(len(truth), size=(500, len(truth)))]
    )
    low, high = np.quantile(resampled[:, 2] - resampled[:, 0], [0.025, 0.975])
    return [
        name,
        len(truth),
        *(f"{area:.3f}" for area in whole),
        f"{whole[2] - whole[0]:+.3f} ({low:+.3f} to {high:+.3f})",
    ]


if __name__ == "__main__":
    main()
