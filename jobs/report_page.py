"""A release's report: one HTML page."""

from datetime import datetime
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative
from plotly.subplots import make_subplots

from danvec.jobs.page import Page, plain
from danvec.jobs.report import clock, describe_drift, show
from danvec.model.scoring import METRICS
from danvec.store.account import Account
from danvec.store.manifest import Manifest

_BLUE, _ORANGE, _GREY = "#2563eb", "#ea580c", "#9ca3af"
_RECALLS = ("moment_recall", "moment_recall_no_shared_char")
_LABEL_LENGTH = 40


def render_report(release: Manifest, exhibits: dict[str, Any]) -> str:
    page = Page("danvec release report")
    made = "by adding comments to an earlier release" if release.reindexed else "by training a new model"
    page.paragraph(f"Release {release.id}, made on {datetime.fromisoformat(release.id[:16]):%d %B %Y} {made}.")
    metrics = release.stages["evaluate"]["facts"]["metrics"]
    page.tiles(
        {
            "comments": f"{release.comments:,}",
            "distinct texts": f"{release.texts:,}",
            "moment recall@10": f"{metrics['moment_recall']['value']:.3f}" if metrics else "not scored",
            f"index recall@10, {len(release.shards)} shard(s)": f"{release.index_recall:.3f}",
        }
    )
    if release.reindexed:
        page.paragraph(describe_drift(release.reindexed["drift"]))
    _explanations(page, exhibits["explained"])
    _map(page, exhibits["map"])
    _timelines(page, exhibits["timelines"])
    _scores(page, release)
    _training(page, release.stages["train"]["facts"])
    _rows(page, release)
    return page.html()


def _explanations(page: Page, explained: list[dict[str, Any]]) -> None:
    page.heading("What the comments mean")
    page.paragraph("The corpus's most distinctive expressions, each explained by real comments. None is moderated.")
    rows = [
        (row["posted"], row["videos"], "  ·  ".join(hit["posted"] for hit in row["neighbours"])) for row in explained
    ]
    page.table(["Expression", "Videos", "Explained by"], rows)


def _map(page: Page, points: list[dict[str, Any]]) -> None:
    if not points:
        return
    page.heading("Map of meanings")
    page.paragraph(f"The {len(points):,} most widespread comments, laid out by t-SNE. Point at one to read it.")
    colours = [qualitative.Dark24[point["region"] % len(qualitative.Dark24)] for point in points]
    marker = {"color": colours, "size": [4 + np.log(point["videos"]) for point in points], "opacity": 0.55}
    figure = go.Figure(
        go.Scatter(
            x=[point["x"] for point in points],
            y=[point["y"] for point in points],
            mode="markers",
            marker=marker | {"line_width": 0},
            hovertext=[f"{_label(point['posted'])}<br>{point['count']:,} times" for point in points],
            hoverinfo="text",
        )
    )
    for point in {point["region"]: point for point in reversed(points)}.values():
        label = {"text": _label(point["posted"], 10), "showarrow": False, "bgcolor": "rgba(255,255,255,.8)"}
        figure.add_annotation(x=point["x"], y=point["y"], font_size=14, **label)
    page.figure(figure.update_xaxes(visible=False).update_yaxes(visible=False), height=640)


def _timelines(page: Page, timelines: list[dict[str, Any]]) -> None:
    page.heading("Timelines and highlights")
    page.paragraph("The busiest videos. A band marks a moment when many different viewers reacted to the same thing.")
    for timeline in timelines:
        minutes = (np.arange(len(timeline["counts"])) + 0.5) * timeline["bin_s"] / 60
        rates = [round(count * 60 / timeline["bin_s"]) for count in timeline["counts"]]
        figure = go.Figure(
            go.Scatter(x=minutes.round(2).tolist(), y=rates, fill="tozeroy", line={"color": _BLUE, "width": 1})
        )
        highlights = sorted(timeline["highlights"], key=lambda found: found["start_s"])
        for number, found in enumerate(highlights, 1):
            start, end = found["start_s"] / 60, max(found["end_s"], found["start_s"] + timeline["bin_s"]) / 60
            figure.add_shape(
                type="rect", x0=start, x1=end, y0=0, y1=1, yref="paper", fillcolor=_ORANGE, opacity=0.35, line_width=0
            )
            figure.add_annotation(
                x=(start + end) / 2, y=1.12, yref="paper", text=str(number), showarrow=False, font_color=_ORANGE
            )
        figure.update_layout(title={"text": _label(timeline["video_id"]), "font_size": 14, "y": 0.98})
        page.figure(figure.update_xaxes(title="minute").update_yaxes(title="comments a minute"), height=240)
        rows = [
            (
                n,
                f"{clock(h['start_s'])} to {clock(h['end_s'])}",
                h["score"],
                h["viewers"],
                "  ·  ".join(c["posted"] for c in h["comments"]),
            )
            for n, h in enumerate(highlights, 1)
        ]
        if rows:
            page.table(["", "Time", "Score", "Viewers", "They say"], rows)


def _scores(page: Page, release: Manifest) -> None:
    page.heading("Quality")
    evaluated = release.stages["evaluate"]
    if not (metrics := evaluated["facts"]["metrics"]):
        page.paragraph("The test split is too small to score.")
        return
    page.paragraph(
        f"Moment recall is how often a comment's neighbour in time is among its ten nearest of "
        f"{evaluated['facts']['pool']:,}, on held-out comments. Whiskers and brackets give 95% intervals."
    )
    last = {"Last model": release.against_last["scores"]} if release.against_last else {}
    models = {"This model": metrics, **last, **evaluated["facts"]["baselines"]}
    figure = make_subplots(cols=2, shared_yaxes=True, subplot_titles=[METRICS[name] for name in _RECALLS])
    for column, metric in enumerate(_RECALLS, 1):
        scores = {name: scores[metric] for name, scores in models.items() if scores[metric]}
        values, lows, highs = (np.array([score[key] for score in scores.values()]) for key in ("value", "low", "high"))
        whiskers = {"array": (highs - values).tolist(), "arrayminus": (values - lows).tolist(), "thickness": 1}
        colours = [_BLUE if name == "This model" else _GREY for name in scores]
        bars = go.Bar(
            x=values.tolist(), y=list(scores), orientation="h", error_x=whiskers, marker_color=colours, name=""
        )
        figure.add_trace(bars, row=1, col=column)
    page.figure(figure.update_yaxes(autorange="reversed").update_layout(showlegend=False), height=240)
    rows = [[METRICS[m], *(show(scores[m]) if m in scores else "" for scores in models.values())] for m in METRICS]
    page.table(["", *models], rows)
    if not evaluated["settings"]["evaluate"]["decode"]:
        page.paragraph("Fluency is 1 by construction, because the results are real comments.")


def _training(page: Page, facts: dict[str, Any]) -> None:
    page.heading("Training")
    page.paragraph(
        f"{facts['epochs']:.1f} epochs in {facts['seconds']:,.0f} s, on {facts['ranks']} {facts['device']} rank(s)."
    )
    figure = make_subplots(cols=2, subplot_titles=["Loss", "Validation moment recall@10"])
    steps = [point["step"] for point in facts["history"]]
    curves = [
        ("loss", "loss", 1, _GREY),
        (_RECALLS[0], "all pairs", 2, _BLUE),
        (_RECALLS[1], "no shared character", 2, _ORANGE),
    ]
    for key, name, column, colour in curves:
        values = [point.get(key) for point in facts["history"]]
        figure.add_trace(
            go.Scatter(x=steps, y=values, name=name, line_color=colour, showlegend=column == 2), row=1, col=column
        )
    page.figure(figure.update_xaxes(title="step"), height=300)


def _rows(page: Page, release: Manifest) -> None:
    page.heading("Where every row went")
    accounts = [("ingest", Account.total([Account(**batch) for batch in release.ingested]))]
    stages = release.stages | ({"reindex": release.reindexed} if release.reindexed else {})
    accounts += [(stage, Account(**account)) for stage, receipt in stages.items() for account in receipt["accounts"]]
    rows = [
        (stage, account.unit, account.rows_in, account.rows_out, account.reasons(", ")) for stage, account in accounts
    ]
    page.table(["Stage", "Rows of", "In", "Out", "The rest"], rows)


def _label(text: str, length: int = _LABEL_LENGTH) -> str:
    return plain(text if len(text) <= length else text[: length - 1] + "…")
