"""A genre model's scores, as a table and as a page of curves."""

from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from danvec.jobs.page import Page, plain
from danvec.jobs.report import table
from danvec.model.genre.metrics import Evaluation, Measures, curve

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


def measures_table(evaluation: Evaluation) -> str:
    return table(_HEADER, [(genre, m.positives, *(f"{x:.3f}" for x in m[1:])) for genre, m in measure_rows(evaluation)])


def measure_rows(evaluation: Evaluation) -> list[tuple[str, Measures]]:
    return [*evaluation.genres.items(), ("micro", evaluation.micro), ("macro", evaluation.macro)]


def curves_page(views: list[View]) -> Page:
    page = Page("Genre evaluation")
    page.paragraph("AU(PRC) is average precision. A dot marks the threshold that was chosen on the validation films.")
    page.tiles({f"Micro AU(PRC). {view}": f"{view.evaluation.micro.au_prc:.3f}" for view in views})
    for view in views:
        page.heading(str(view))
        page.table(_HEADER, [(genre, *measures) for genre, measures in measure_rows(view.evaluation)])
        page.figure(_curves(view), height=460)
    return page


def _curves(view: View) -> go.Figure:
    axis = {"range": [0, 1.02]}
    figure = go.Figure(layout={"xaxis": {"title": "Recall", **axis}, "yaxis": {"title": "Precision", **axis}})
    columns = [*zip(view.truth.T, view.scores.T, strict=True), (view.truth, view.scores)]
    for number, ((genre, measures), (truth, scores)) in enumerate(
        zip(measure_rows(view.evaluation), columns, strict=False)
    ):
        if measures.positives:
            colour = "black" if genre == "micro" else qualitative.D3[number % len(qualitative.D3)]
            style = {"name": plain(genre), "legendgroup": str(number), "marker": {"color": colour, "size": 9}}
            recall, precision = curve(truth, scores)
            figure.add_scatter(x=recall, y=precision, mode="lines", **style)
            figure.add_scatter(x=[measures.recall], y=[measures.precision], mode="markers", showlegend=False, **style)
    return figure
