"""`danvec genre evaluate`."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa

from danvec.conf.errors import DanvecError
from danvec.conf.settings import Settings
from danvec.jobs.context import say
from danvec.jobs.genre_films import FilmTable, Sieve, labelled_films
from danvec.jobs.genre_model import REPORT, SavedModel
from danvec.jobs.genre_report import View, curves_page, measure_rows, measures_table
from danvec.model.genre.films import Labelled, identity, streams_of
from danvec.model.genre.metrics import evaluate
from danvec.store.files import drafted
from danvec.store.location import local_folder
from danvec.store.results import check_output, write_result


def main(arguments: argparse.Namespace, settings: Settings) -> None:
    folder = local_folder(arguments.model)
    model, report = SavedModel.open(folder), arguments.report or folder / REPORT
    check_output(report, suffixes=(".html",))
    if arguments.output:
        check_output(arguments.output, arguments.table)
    source = FilmTable.read(arguments.table, model.settings_under(settings))
    labels = source.settings.genre.labels
    views = _views(model, _unseen_films(source, model, local_folder(arguments.cache)), labels)
    for view in views:
        print(f"{view}\n\n{measures_table(view.evaluation)}\n")
    if arguments.output:
        rows = [
            {"stream": view.stream, "films": view.films, "genre": genre, **measures._asdict()}
            for view in views
            for genre, measures in measure_rows(view.evaluation)
        ]
        write_result(pa.Table.from_pylist(rows), arguments.output)
    with drafted(report) as draft:
        draft.write_text(curves_page(views).html(), encoding="utf-8")
    print(f"Curves: {report}")


def _unseen_films(source: FilmTable, model: SavedModel, cache: Path) -> Labelled:
    sieve, splits, seen = Sieve(len(source.table)), source.splits(), set(model.description["seen"])
    if any(splits):
        sieve.drop("outside the test split", lambda row: splits[row] != "test")
    films, genres = labelled_films(source, sieve, cache)
    sieve.drop("seen in training", lambda row: identity(films[row]) in seen)
    say(f"genre: {sieve.account()}")
    if not sieve.rows:
        raise DanvecError(f"{source.path} has no labelled test film that the model has not seen.")
    return Labelled([films[row] for row in sieve.rows], [genres[row] for row in sieve.rows])


def _views(model: SavedModel, test: Labelled, labels: tuple[str, ...]) -> list[View]:
    def view(stream: str, films: str, truth: np.ndarray, scores: np.ndarray) -> View:
        return View(stream, films, truth, scores, evaluate(truth, scores, model.thresholds, labels))

    parts: dict[str, Labelled] = {stream: test.only(stream) for stream in streams_of(test.films)}
    if len(parts) > 1:
        parts["fused"] = test
    views = [view(stream, "all", part.truth(labels), model.scores(part.films)) for stream, part in parts.items()]
    # The paper's data has only films of its genres, so this is the view to compare with it.
    whole, within = views[-1], views[-1].truth.any(axis=1)
    if within.any() and not within.all():
        views.append(view(whole.stream, "with one of the genres", whole.truth[within], whole.scores[within]))
    return views
