"""The regimes that `regime` remembers: what each one is, and when it was believed."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from labelshift.arrays import Floats, Ints
from labelshift.experiment.races.results import Results
from labelshift.learners.regime import Regimes
from labelshift.plots.dates import date_ticks
from labelshift.plots.layout import class_axis, framed
from labelshift.plots.style import CLASS_COLOURS, learner_pen, plain, translucent
from labelshift.plots.traces import cell_percents

LEAST_SHARE_SHOWN = 0.01
_ROW_HEIGHT = 32
MOST_CLASSES_SHOWN = 10


def shown_regimes(regimes: Regimes) -> Ints:
    """The regimes that held at least 1% of the belief."""
    return np.flatnonzero(regimes.shares >= LEAST_SHARE_SHOWN)


def timeline_figure(regimes: Regimes, results: Results) -> go.Figure:
    """The belief over time: one strip per regime, and one for the trackers."""
    beliefs = regimes.beliefs[shown_regimes(regimes)]
    rounds = regimes.edges / results.config.batch_size
    strips = _heat_map(np.vstack([beliefs, 1 - beliefs.sum(axis=0)]), learner_pen("regime").colour)
    strips.update(x=rounds, hovertemplate="Round %{x:,.0f}: %{z:.0%} believed<extra></extra>")
    axis = {"title": "Round", "showgrid": False, "zeroline": False}
    if (dates := results.scenario.dates) is not None:
        ticks, labels = zip(*date_ticks(dates), strict=True)
        axis |= {"tickvals": ticks, "ticktext": labels, "title": "Date"}
    return _framed(strips, len(beliefs), axis, "Trackers")


def mixes_figure(regimes: Regimes, class_names: Sequence[str]) -> go.Figure:
    """Each regime's class mix, in percent. Only the ten largest classes are shown."""
    mixes = regimes.mixes[shown_regimes(regimes)]
    kept = np.sort(np.argsort(-mixes.max(axis=0), kind="stable")[:MOST_CLASSES_SHOWN])
    mixes, class_names = mixes[:, kept], [class_names[k] for k in kept]
    cells = _heat_map(0.5 * mixes / mixes.max(), CLASS_COLOURS[2]).update(
        hovertext=[
            [f"{plain(name)}: {share:.1%}" for name, share in zip(class_names, mix, strict=True)]
            for mix in mixes
        ],
        hoverinfo="text",
        xgap=1,
    )
    figure = _framed(cells, len(mixes), class_axis(class_names), "")
    return figure.add_trace(cell_percents(mixes)).update_xaxes(range=[-0.5, len(class_names) - 0.5])


def _heat_map(values: Floats, colour: str) -> go.Heatmap:
    scale = [[0, translucent(colour, 0.05)], [1, translucent(colour, 1)]]
    return go.Heatmap(z=values, zmin=0, zmax=1, colorscale=scale, showscale=False, ygap=3)


def _framed(cells: go.Heatmap, n_regimes: int, xaxis: dict[str, object], last: str) -> go.Figure:
    """Both figures put each regime at the same height, so that they can be read side by side."""
    yaxis = {
        "tickvals": list(range(n_regimes + 1)),
        "ticktext": [*(f"Regime {number + 1}" for number in range(n_regimes)), last],
        "range": [n_regimes + 0.5, -0.5],
        "showgrid": False,
        "zeroline": False,
    }
    layout = {"margin_b": 75, "xaxis_automargin": False, "showlegend": False}
    return framed([cells], 85 + _ROW_HEIGHT * (n_regimes + 1), xaxis=xaxis, yaxis=yaxis, **layout)
