"""Pictures of the gradients' lengths."""

import plotly.graph_objects as go

from labelshift.checks.lipschitz import Lipschitz
from labelshift.plots.histogram import HEIGHT, bin_width, histogram_figure, mark
from labelshift.plots.layout import framed
from labelshift.plots.style import learner_pen

LEARNERS = {3: "ogd-fd", 5: "fth", 7: "ogd"}
"""For each assumption, the learner whose bound relies on it."""


def norms_figure(check: Lipschitz) -> go.Figure:
    """The histogram of the longest gradient at each p, with the race's L."""
    largest = max(float(check.norms.max()), check.constant)
    colour, width = learner_pen(LEARNERS[check.assumption]).colour, bin_width(largest)
    figure = histogram_figure(check.norms, width, "Longest gradient at p", colour)
    figure.update_xaxes(range=[0, largest + 2 * width])
    return mark(figure, check.constant, f"L = {check.constant:,.4g} ", "left")


def floors_figure(check: Lipschitz) -> go.Figure:
    """How L grows as the floor is lowered towards the edge of the simplex."""
    shares, constants = list(check.by_floor), list(check.by_floor.values())
    line = go.Scatter(
        x=shares,
        y=constants,
        mode="lines+markers+text",
        text=[f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in constants],
        textposition=["middle right", *["top left"] * (len(shares) - 1)],
        cliponaxis=False,
        line_color=learner_pen(LEARNERS[check.assumption]).colour,
        hovertemplate="L = %{y:,.4~g}<extra></extra>",
    )
    floors = {
        "title": "Floor, as a share of the training mix",
        "type": "log",
        "autorange": "reversed",
        "tickvals": shares,
        "ticktext": [f"{100 * share:g}%{' (OGD)' * (share == 0.1)}" for share in shares],
    }
    lengths = {"title": "L (log scale)", "type": "log", "dtick": "D2", "tickformat": ",~g"}
    return framed([line], HEIGHT, xaxis=floors, yaxis=lengths, margin_t=24)
