"""Pictures of why Gaptron works, and of how its regret grows."""

import numpy as np
import plotly.graph_objects as go

from labelshift.arrays import Floats
from labelshift.lab.margins import MarginCurves
from labelshift.lab.scaling import Sweep
from labelshift.learners.gaptron import POSITIVE_GAP
from labelshift.plots.histogram import HEIGHT, bin_width, histogram_figure, mark
from labelshift.plots.layout import framed
from labelshift.plots.style import CLASS_COLOURS, GREY, VIOLATION, translucent

_MARGIN = "Margin: the label's score minus its best rival's"


def losses_figure(curves: MarginCurves, colour: str) -> go.Figure:
    """The 0-1 loss, the surrogate and the gap map."""
    lines = [
        go.Scatter(
            x=curves.margins, y=values, name=name, mode="lines", line={"color": ink, "dash": dash}
        )
        for name, values, ink, dash in (
            ("0-1 loss", curves.zero_one, GREY, "solid"),
            ("Surrogate", curves.surrogate, colour, "solid"),
            ("Gap map", curves.gap_map, CLASS_COLOURS[0], "dash"),
        )
    ]
    top = max(2.2, 1.3 * curves.surrogate[len(curves.margins) // 2])
    values_axis = {"range": [-0.04 * top, top], "hoverformat": ".3f"}
    return framed(lines, HEIGHT, xaxis_title=_MARGIN, yaxis=values_axis, hovermode="x unified")


def gap_figure(curves: MarginCurves, colour: str) -> go.Figure:
    """The surrogate gap, with whatever lies above zero marked."""
    excess = go.Scatter(
        x=curves.margins,
        y=np.maximum(curves.gap, 0),
        mode="none",
        fill="tozeroy",
        fillcolor=translucent(VIOLATION, 0.5),
        name="Above zero",
        showlegend=bool(curves.gap.max() > POSITIVE_GAP),
        hoverinfo="skip",
    )
    line = go.Scatter(
        x=curves.margins, y=curves.gap, name="Surrogate gap", mode="lines", line_color=colour
    )
    low, high = max(curves.gap.min(), -2 + min(curves.gap.max(), 0)), max(curves.gap.max(), 0.25)
    gaps_axis = {"range": [low - 0.1, 1.15 * high], "zerolinecolor": GREY, "hoverformat": ".3f"}
    return framed(
        [line, excess], HEIGHT, xaxis_title=_MARGIN, yaxis=gaps_axis, showlegend=True, hovermode="x"
    )


def rounds_figure(gaps: Floats, title: str, colour: str) -> go.Figure:
    """The histogram of every round's gap."""
    rounded = np.where(np.abs(gaps) > POSITIVE_GAP, gaps, 0.0)
    figure = histogram_figure(
        rounded,
        bin_width(max(float(np.ptp(np.append(rounded, 0))), 0.05), 60),
        title,
        colour=lambda number: VIOLATION if number >= 0 else colour,
        closed_right=True,
        log_counts=True,
    )
    figure.update_traces(hovertemplate=figure.data[0].hovertemplate.replace("draws", "rounds"))
    return mark(figure.update_yaxes(title="Rounds (log scale)"), 0, "zero ", "left")


def sweep_figure(sweep: Sweep, size: str, power: int, colour: str) -> go.Figure:
    """Regret on log axes, beside the bound; or, if that is far off, beside its slope alone."""
    name, guide = "Bound", sweep.bounds
    if guide.max() > 1e3 * sweep.regrets.max():
        name, guide = (
            "Guide",
            sweep.regrets[0] * (sweep.sizes / sweep.sizes[0]) ** sweep.predicted_slope,
        )
    lines = [
        go.Scatter(
            x=sweep.sizes,
            y=sweep.regrets,
            name=f"Measured: slope {sweep.slope:z.2f}",
            line_color=colour,
        ),
        go.Scatter(
            x=sweep.sizes,
            y=guide,
            name=f"{name}: predicted slope {sweep.predicted_slope:g}",
            mode="lines",
            line={"color": colour, "dash": "dash"},
        ),
    ]
    both = np.log10(np.append(sweep.regrets, guide))
    regrets_axis = {
        "title": "Regret / u²" if power == 2 else "Regret / D",
        "type": "log",
        "range": [both.min() - 0.3, both.max() + 0.3],
        "dtick": "D2" if np.ptp(both) < 2 else 1,
        "minorloglabels": "complete",
        "tickformat": ",~g",
        "hoverformat": ",.3g",
    }
    sizes_axis = {"title": size, "type": "log", "tickvals": sweep.sizes, "tickformat": "~s"}
    return framed(lines, HEIGHT, xaxis=sizes_axis, yaxis=regrets_axis)
