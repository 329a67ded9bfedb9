"""Several figures as one HTML file that needs no network."""

import html
from collections.abc import Mapping, Sequence

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

_STYLE = (
    "body { font-family: sans-serif; max-width: 80rem; margin: 2rem auto; padding: 0 1rem }"
    "section { display: grid; gap: 2rem; "
    "grid-template-columns: repeat(auto-fit, minmax(min(100%, 26rem), 1fr)) }"
    "section > div { min-width: 0 }"
)


def grid_html(
    title: str, rows: Mapping[str, Sequence[go.Figure]], notes: Mapping[str, Sequence[str]]
) -> str:
    """A heading, notes and a row of figures for each entry."""

    def embedded(figure: go.Figure) -> str:
        light = go.Figure(figure).update_layout(template="plotly_white")
        return light.to_html(include_plotlyjs=False, full_html=False, default_height="auto")

    body = "".join(
        f"<h2>{html.escape(heading)}</h2>"
        + "".join(f"<p>{html.escape(note)}</p>" for note in notes[heading])
        + f"<section>{''.join(map(embedded, figures))}</section>"
        for heading, figures in rows.items()
    )
    return (
        f'<!doctype html><meta charset="utf-8"><title>{html.escape(title)}</title>'
        f"<style>{_STYLE}</style><script>{get_plotlyjs()}</script>"
        f"<h1>{html.escape(title)}</h1>{body}"
        # The figures measure their cells as they load, before the grid has all of them.
        "<script>dispatchEvent(new Event('resize'))</script>"
    )
