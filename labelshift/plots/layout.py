"""The frame that the pages' small Plotly figures share."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from labelshift.plots.style import plain


def framed(traces: Sequence[Any], height: int, **layout: Any) -> go.Figure:
    """A figure with tight margins and its legend on top. Dragging it scrolls the page."""
    return go.Figure(traces).update_layout(
        height=height,
        margin={"l": 0, "r": 10, "t": 10, "b": 0},
        legend={"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        dragmode=False,
        **layout,
    )


def class_axis(class_names: Sequence[str], horizontal: bool = True) -> dict[str, Any]:
    """An axis for class numbers, labelled with the names. Above 30 classes, it skips some."""
    shown = range(0, len(class_names), 1 + (len(class_names) - 1) // 30)
    names = [short_name(name) for name in class_names]
    crowded = horizontal and sum(len(names[k]) for k in shown) > 40
    return {
        "tickvals": list(shown),
        "ticktext": [names[k] for k in shown],
        "tickangle": -45 if crowded else 0,
        "ticklabeloverflow": "allow",
        "showgrid": False,
        "zeroline": False,
    }


def short_name(class_name: str) -> str:
    """A class's name, shortened to fit a label, with Plotly's markup escaped."""
    return plain(class_name if len(class_name) <= 16 else f"{class_name[:15]}…")


def enlarged(figure: go.Figure) -> go.Figure:
    """A taller copy with larger text, for a projector."""
    font, height = {"size": 17}, 1.2 * (figure.layout.height or 400)
    axis = {"tickfont": font, "title_font": font}
    copy = go.Figure(figure).update_layout(font=font, legend_font=font, height=height)
    return copy.update_xaxes(axis).update_yaxes(axis)
