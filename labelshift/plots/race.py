"""A race as one Plotly figure."""

import math
from typing import Any

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from labelshift.arrays import Ints
from labelshift.experiment.races.results import Results
from labelshift.plots.dates import date_ticks
from labelshift.plots.panels import Panel, Series, race_panels
from labelshift.plots.style import GREY, plain, translucent
from labelshift.plots.traces import band, line

_MIX_HEIGHT, _ERROR_HEIGHT, _REGRET_HEIGHT = 130, 280, 200
_GAP = 185


def race_figure(results: Results, n_columns: int = 2) -> go.Figure:
    """The mix and the error across the full width, then the regret panels in columns."""
    panels = race_panels(results)
    n_regrets = len(panels) - 2
    n_columns = min(n_columns, n_regrets)
    cells = [(1, 1), (2, 1)] + [(3 + i // n_columns, 1 + i % n_columns) for i in range(n_regrets)]
    heights = [_MIX_HEIGHT, _ERROR_HEIGHT] + [_REGRET_HEIGHT] * math.ceil(n_regrets / n_columns)
    specs: list[list[Any]] = [[None] * n_columns for _ in heights]
    for row, column in cells:
        specs[row - 1][column - 1] = {"colspan": n_columns if row <= 2 else 1}
    plot_height = sum(heights) + _GAP * (len(heights) - 1)
    spacing = {"vertical_spacing": _GAP / plot_height, "horizontal_spacing": 0.09}
    figure = make_subplots(len(heights), n_columns, specs=specs, row_heights=heights, **spacing)
    for number, (panel, (row, column)) in enumerate(zip(panels, cells, strict=True), start=1):
        legend = f"legend{number}" if number > 1 else "legend"
        _draw_panel(figure, panel, results.scenario.marks, row, column, legend)
        axes = figure.get_subplot(row, column)
        place = {"x": axes.xaxis.domain[0], "y": axes.yaxis.domain[0] - 45 / plot_height}
        figure.update_layout({legend: {"orientation": "h", "yanchor": "top", **place}})
    figure.update_xaxes(matches="x", range=[0, results.scenario.n_rounds], title="Round")
    figure.update_xaxes(title_standoff=4)
    if (dates := results.scenario.dates) is not None:
        rounds, labels = zip(*date_ticks(dates), strict=True)
        figure.update_xaxes(tickvals=rounds, ticktext=labels, title="Date (one step per round)")
    return figure.update_layout(
        template="plotly_white",
        height=plot_height + 160,
        margin={"l": 60, "r": 20, "t": 60, "b": 100},
        hovermode="x unified",
    )


def _draw_panel(
    figure: go.Figure, panel: Panel, marks: Ints, row: int, column: int, legend: str
) -> None:
    is_regret = panel.kind == "regret" or panel.unit == "rate"
    for series in panel.series:
        traces = _traces(series, marks, ".4f" if is_regret else ".2%", legend)
        figure.add_traces(traces, rows=row, cols=column)
    axis = {"range": panel.y_range, "tickformat": None if is_regret else ".1~%"}
    figure.update_yaxes(axis, zerolinecolor=translucent(GREY, 0.6), row=row, col=column)
    remark = panel.warning and f"<b>{panel.warning}</b>"
    notes = "".join(
        f"<br><span style='font-size:12px'>{t}</span>" for t in (panel.note, remark) if t
    )
    figure.add_annotation(
        text=f"<b>{panel.title}</b>{notes}",
        xref="x domain",
        yref="y domain",
        x=0,
        y=1,
        xanchor="left",
        yanchor="bottom",
        align="left",
        showarrow=False,
        font_size=14,
        row=row,
        col=column,
    )


def _traces(series: Series, marks: Ints, number: str, legend: str) -> list[go.Scatter]:
    label, pen = plain(series.label), series.pen
    group: dict[str, Any] = {"legendgroup": legend + label, "legend": legend}
    mode, hover = "lines" if len(marks) > 1 else "markers", f"%{{y:{number}}}"
    curve = line(marks, series.values, *pen, 2, name=label, mode=mode, hovertemplate=hover, **group)
    if series.band is None:
        return [curve]
    fill = translucent(pen.colour, 0.18)
    return [band(marks, *series.band, fill, showlegend=False, **group), curve]
