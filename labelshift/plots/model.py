"""Pictures of a dataset and its model."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from labelshift.arrays import Floats
from labelshift.core.calibration import Reliability
from labelshift.data.bundle import Bundle
from labelshift.plots.layout import class_axis, framed
from labelshift.plots.style import CLASS_COLOURS, GREY, plain, translucent

LEAST_ROWS_PER_BIN = 20
_SHADES = (0, 0.01, 0.05, 0.25, 1)
_MOST_CLASSES_WITH_NUMBERS = 12


def counts_figure(bundle: Bundle) -> go.Figure:
    """The validation and the test rows of each class."""
    bars = [
        go.Bar(
            y=np.bincount(labels, minlength=bundle.n_classes),
            name=name,
            marker_color=colour,
            customdata=[plain(name) for name in bundle.class_names],
            hovertemplate="%{customdata}: %{y:,} rows",
        )
        for name, labels, colour in (
            ("Validation", bundle.val_labels, CLASS_COLOURS[0]),
            ("Test", bundle.test_labels, translucent(GREY, 0.6)),
        )
    ]
    rows_axis = {"title": "Rows", "tickformat": ","}
    return framed(bars, 280, xaxis=class_axis(bundle.class_names), yaxis=rows_axis)


def confusion_figure(confusion: Floats, class_names: Sequence[str]) -> go.Figure:
    """Shaded by the square root of each share, so that the small confusions show."""
    names = [plain(name) for name in class_names]
    hover = [
        [f"{share:.1%} of {true} is called {said}" for said, share in zip(names, row, strict=True)]
        for true, row in zip(names, confusion, strict=True)
    ]
    cells = go.Heatmap(
        z=np.sqrt(confusion),
        zmin=0,
        zmax=1,
        colorscale=[
            [0, translucent(CLASS_COLOURS[0], 0.03)],
            [0.3, translucent(CLASS_COLOURS[0], 0.35)],
            [1, translucent(CLASS_COLOURS[0], 0.65)],
        ],
        showscale=len(names) > _MOST_CLASSES_WITH_NUMBERS,
        colorbar={
            "tickvals": np.sqrt(_SHADES),
            "ticktext": [f"{share:.0%}" for share in _SHADES],
            "thickness": 10,
        },
        xgap=1,
        ygap=1,
        hovertext=hover,
        hoverinfo="text",
    )
    figure = framed(
        [cells],
        420,
        xaxis=class_axis(class_names) | {"title": "Predicted class"},
        yaxis=class_axis(class_names, False) | {"title": "True class", "autorange": "reversed"},
    )
    if len(names) <= _MOST_CLASSES_WITH_NUMBERS:
        rows, columns = np.nonzero(confusion >= 0.005)
        numbers = [f"{100 * share:.0f}" for share in confusion[rows, columns]]
        figure.add_scatter(x=columns, y=rows, text=numbers, mode="text", hoverinfo="skip")
        span = [-0.5, len(names) - 0.5]
        figure.update_layout(xaxis_range=span, yaxis={"range": span[::-1], "autorange": False})
    return figure


def reliability_figure(diagrams: Mapping[str, Reliability]) -> go.Figure:
    """Accuracy against confidence. A marker's size grows with the rows in its bin."""
    ideal = {"color": translucent(GREY, 0.6), "dash": "dash", "width": 1}
    traces = [
        go.Scatter(x=[0, 1], y=[0, 1], line=ideal, mode="lines", hoverinfo="skip", showlegend=False)
    ]
    for (name, diagram), colour in zip(diagrams.items(), (GREY, CLASS_COLOURS[0]), strict=False):
        shown = diagram.counts >= min(LEAST_ROWS_PER_BIN, diagram.counts.max())
        traces.append(
            go.Scatter(
                x=diagram.confidence[shown],
                y=diagram.accuracy[shown],
                name=name,
                mode="lines+markers",
                line_color=colour,
                marker_size=4 + 14 * np.sqrt(diagram.counts[shown] / diagram.counts.sum()),
                customdata=diagram.counts[shown],
                hovertemplate="%{customdata:,} rows: %{x:.1%} sure, %{y:.1%} right",
            )
        )
    axis = {"range": [-0.02, 1.04], "tickformat": ".0%", "zeroline": False}
    return framed(
        traces,
        420,
        xaxis=axis | {"title": "How sure the model is"},
        yaxis=axis | {"title": "How often it is right"},
    )
