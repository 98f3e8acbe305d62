"""The picture of a clustering: one HTML page."""

import plotly.graph_objects as go
import pyarrow as pa
from plotly.colors import qualitative

from danvec.jobs.page import Page, plain
from danvec.model.topics.summary import Summary
from danvec.store.account import Account

_COLOURS = qualitative.Plotly + qualitative.Dark24
_BARS = 40


def render_topics(topics: pa.Table, summary: Summary, tiles: dict[str, str], accounts: list[Account]) -> str:
    rows = topics.to_pylist()
    names = [plain(" ".join([f"{row['topic']}:", *row["keywords"][:3]])) for row in rows]
    page = Page("Topics")
    page.tiles(tiles)
    page.heading("Map")
    page.paragraph(
        "A sample of the videos. Those that the model scores alike lie together, so topics look further apart than "
        "their words are. Point at one for its title."
    )
    page.figure(_map(summary, names), height=620)
    page.heading("Sizes")
    page.figure(_bars(names[:_BARS], [row["size"] for row in rows[:_BARS]]), height=110 + 24 * len(rows[:_BARS]))
    page.heading("Keywords and typical titles")
    page.table(
        ["Topic", "Videos", "Keywords", "Typical titles"],
        [(row["topic"], row["size"], " ".join(row["keywords"]), " ◆ ".join(row["typical_titles"])) for row in rows],
    )
    page.heading("Rows")
    for account in accounts:
        page.paragraph(str(account))
    return page.html()


def _map(summary: Summary, names: list[str]) -> go.Figure:
    figure = go.Figure(layout={"xaxis_visible": False, "yaxis_visible": False})
    for topic, name in enumerate(names):
        if points := [(x, y, plain(title)) for x, y, own, title in summary.points if own == topic]:
            x, y, titles = zip(*points, strict=True)
            figure.add_scatter(
                x=x, y=y, text=titles, name=name, mode="markers", hoverinfo="text+name", marker_color=_colour(topic)
            )
    return figure


def _bars(names: list[str], sizes: list[int]) -> go.Figure:
    bars = go.Bar(x=sizes, y=names, orientation="h", marker_color=list(map(_colour, range(len(names)))))
    return go.Figure(bars, {"xaxis_title": "Videos", "yaxis": {"autorange": "reversed", "type": "category"}})


def _colour(topic: int) -> str:
    return _COLOURS[topic % len(_COLOURS)]
