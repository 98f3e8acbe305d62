"""`danvec genre evaluate`."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import pyarrow as pa
from plotly.colors import qualitative

from danvec.conf.errors import DanvecError
from danvec.conf.settings import Settings
from danvec.jobs.context import say
from danvec.jobs.genre_films import FilmTable, Sieve, labelled_films
from danvec.jobs.genre_model import REPORT, SavedModel
from danvec.jobs.page import Page, plain
from danvec.jobs.report import table
from danvec.model.genre.films import Labelled, identity, streams_of
from danvec.model.genre.metrics import Evaluation, Measures, curve, evaluate
from danvec.store.files import drafted
from danvec.store.location import local_folder
from danvec.store.results import check_output, write_result

_HEADER = ["Genre", "Positives", "Precision", "Recall", "F1", "AU(PRC)"]


@dataclass(frozen=True)
class View:
    """Some films, scored from one stream or from all."""

    stream: str
    films: str
    truth: np.ndarray
    scores: np.ndarray
    evaluation: Evaluation

    def __str__(self) -> str:
        return f"{self.stream.capitalize()}: {len(self.truth):,} films{'' if self.films == 'all' else f' {self.films}'}"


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
            for genre, measures in _rows(view.evaluation)
        ]
        write_result(pa.Table.from_pylist(rows), arguments.output)
    with drafted(report) as draft:
        draft.write_text(_page(views).html(), encoding="utf-8")
    print(f"Curves: {report}")


def measures_table(evaluation: Evaluation) -> str:
    return table(_HEADER, [(genre, m.positives, *(f"{x:.3f}" for x in m[1:])) for genre, m in _rows(evaluation)])


def _rows(evaluation: Evaluation) -> list[tuple[str, Measures]]:
    return [*evaluation.genres.items(), ("micro", evaluation.micro), ("macro", evaluation.macro)]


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


def _page(views: list[View]) -> Page:
    page = Page("Genre evaluation")
    page.paragraph("AU(PRC) is average precision. A dot marks the threshold that was chosen on the validation films.")
    page.tiles({f"Micro AU(PRC). {view}": f"{view.evaluation.micro.au_prc:.3f}" for view in views})
    for view in views:
        page.heading(str(view))
        page.table(_HEADER, [(genre, *measures) for genre, measures in _rows(view.evaluation)])
        page.figure(_curves(view), height=460)
    return page


def _curves(view: View) -> go.Figure:
    axis = {"range": [0, 1.02]}
    figure = go.Figure(layout={"xaxis": {"title": "Recall", **axis}, "yaxis": {"title": "Precision", **axis}})
    columns = [*zip(view.truth.T, view.scores.T, strict=True), (view.truth, view.scores)]
    for number, ((genre, measures), (truth, scores)) in enumerate(zip(_rows(view.evaluation), columns, strict=False)):
        if measures.positives:
            colour = "black" if genre == "micro" else qualitative.D3[number % len(qualitative.D3)]
            style = {"name": plain(genre), "legendgroup": str(number), "marker": {"color": colour, "size": 9}}
            recall, precision = curve(truth, scores)
            figure.add_scatter(x=recall, y=precision, mode="lines", **style)
            figure.add_scatter(x=[measures.recall], y=[measures.precision], mode="markers", showlegend=False, **style)
    return figure
