"""Several figures as one HTML file that needs no network."""

import html
from collections.abc import Mapping, Sequence

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

_STYLE = (
    "body { font-family: sans-serif; max-width: 80rem; margin: 2rem auto; padding: 0 1rem }"
    "section { display: grid; gap: 2rem; "
    "grid-template-columns: repeat(auto-fit, minmax(min(100%, 24rem), 1fr)) }"
    "section > div { min-width: 0 }"
    ".warned { color: #B8480A } .warned::before { content: '⚠ ' }"
    "table { border-collapse: collapse; margin: 1rem 0; display: block; overflow-x: auto }"
    "td, th { padding: 0.3rem 0.8rem; text-align: right; border-bottom: 1px solid #ddd }"
)


def grid_html(
    title: str, rows: Mapping[str, Sequence[go.Figure]], notes: Mapping[str, Sequence[str]]
) -> str:
    """A heading, notes and a row of figures for each entry."""
    body = "".join(
        f"<h2>{html.escape(heading)}</h2>"
        + "".join(f"<p>{html.escape(note)}</p>" for note in notes[heading])
        + f"<section>{''.join(map(figure_html, figures))}</section>"
        for heading, figures in rows.items()
    )
    return page_html(title, body)


def figure_html(figure: go.Figure) -> str:
    """One figure, for the body of `page_html`."""
    light = go.Figure(figure).update_layout(template="plotly_white")
    return light.to_html(
        include_plotlyjs=False,
        full_html=False,
        default_height="auto",
        config={"displaylogo": False},
    )


def page_html(title: str, body: str) -> str:
    """A whole file, with Plotly's script in it."""
    return (
        f'<!doctype html><meta charset="utf-8"><title>{html.escape(title)}</title>'
        '<meta name="viewport" content="width=device-width">'
        f"<style>{_STYLE}</style><script>{get_plotlyjs()}</script>"
        f"<h1>{html.escape(title)}</h1>{body}"
        # Each figure measures its cell as it loads, before the grid is complete, so measure again.
        "<script>dispatchEvent(new Event('resize'))</script>"
    )
