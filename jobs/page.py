"""One self-contained HTML page of text, tables and Plotly figures. Everything given to it is shown as text."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

# The policy keeps the page from loading or sending anything.
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:">
<style>
body { font: 15px/1.5 FONTS; color: #1f2937; max-width: 1100px; margin: 2.5rem auto; padding: 0 1.5rem }
h1 { font-size: 1.9rem; margin-bottom: .2rem }
h2 { font-size: 1.25rem; margin-top: 2.8rem; padding-bottom: .3rem; border-bottom: 2px solid #e5e7eb }
p { color: #4b5563 }
table { border-collapse: collapse; width: 100%; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .35rem .7rem; border-bottom: 1px solid #e5e7eb }
td { overflow-wrap: break-word; max-width: 44rem; unicode-bidi: plaintext }
th { background: #f3f4f6 }
.number { text-align: right }
.tiles { display: flex; flex-wrap: wrap; gap: .8rem; margin: 1.5rem 0 }
.tiles div { flex: 1; background: #eff6ff; border-radius: .5rem; padding: .8rem 1rem; color: #4b5563 }
.tiles b { display: block; font-size: 1.5rem; color: #1d4ed8 }
</style>"""
_FONTS = 'system-ui, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif'


def plain(text: str) -> str:
    """A user's text, made safe for a figure: Plotly reads its labels as markup."""
    return html.escape(text, quote=False)


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [_HEAD.replace("FONTS", _FONTS), _tag("title", title), _tag("h1", title)]
        self._has_plotly = False

    def heading(self, text: str) -> None:
        self._parts.append(_tag("h2", text))

    def paragraph(self, text: str) -> None:
        self._parts.append(_tag("p", text))

    def tiles(self, figures: dict[str, str]) -> None:
        tiles = (f"<div>{_tag('b', value)}{html.escape(label)}</div>" for label, value in figures.items())
        self._parts.append(f'<div class="tiles">{"".join(tiles)}</div>')

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Columns of numbers are formatted and set to the right."""
        rows = list(rows)
        numeric = [any(isinstance(row[n], int | float) for row in rows) for n in range(len(header))]

        def line(tag: str, cells: Sequence[object]) -> str:
            return "<tr>" + "".join(_tag(tag, *cell) for cell in zip(cells, numeric, strict=True))

        self._parts += ["<table>", line("th", header), *(line("td", row) for row in rows), "</table>"]

    def figure(self, figure: Any, height: int = 380) -> None:
        """Pass every user's text in the figure through `plain`. Avoid WebGL traces, which the policy blocks."""
        margin = {"l": 50, "r": 20, "t": 40, "b": 45}
        figure.update_layout(template="plotly_white", font_family=_FONTS, height=height, margin=margin)
        config = {"displaylogo": False, "responsive": True}
        self._parts.append(figure.to_html(full_html=False, include_plotlyjs=not self._has_plotly, config=config))
        self._has_plotly = True

    def html(self) -> str:
        return "\n".join([*self._parts, "</html>\n"])


def _tag(name: str, value: object, numeric: bool = False) -> str:
    text = f"{value:.3f}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)
    opening = f'{name} class="number"' if numeric else name
    return f"<{opening}>{html.escape(text)}</{name}>"
