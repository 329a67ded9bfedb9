"""A log's class mix: overall, and by period."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from labelshift.learners.roster import find_learner
from labelshift.monitor import findings
from labelshift.monitor.analysis import Analysis
from labelshift.plots.export import figure_html, page_html
from labelshift.plots.layout import class_axis, framed, short_name
from labelshift.plots.style import (
    CALIBRATIONS,
    CLASS_COLOURS,
    GREY,
    PLANE_COLOURS,
    VIOLATION,
    plain,
    translucent,
)

MOST_BARS = 20


def overall_figure(analysis: Analysis) -> go.Figure:
    """Validation, counted and estimated shares. Of many classes, those that moved most."""
    mix = analysis.whole.mix
    shown = np.sort(np.argsort(-np.abs(mix.shares - analysis.usual), kind="stable")[:MOST_BARS])
    names = [analysis.classes[k] for k in shown]
    bars = [
        go.Bar(
            y=shares[shown],
            name=name,
            marker_color=colour,
            customdata=[plain(name) for name in names],
            hovertemplate="%{customdata}: %{y:.1%}",
        )
        for name, shares, colour in (
            ("In validation", analysis.usual, translucent(GREY, 0.45)),
            ("Counted predictions", analysis.whole.counted, GREY),
            ("Estimated", mix.shares, translucent(CLASS_COLOURS[0], 0.55)),
        )
    ]
    up, down = (mix.high - mix.shares)[shown], (mix.shares - mix.low)[shown]
    bars[-1].error_y = {"array": up, "arrayminus": down, "color": CLASS_COLOURS[0], "width": 3}
    return framed(bars, 340, xaxis=class_axis(names), yaxis={"tickformat": ".0%", "title": "Share"})


def period_figure(analysis: Analysis, classes: Sequence[int]) -> go.Figure:
    """These classes' shares in their intervals, above each period's rows. Gaps stay gaps."""
    starts, stretches = analysis.periods.starts, analysis.by_period
    blank, traces = np.full(len(analysis.classes), np.nan), []
    shares, low, high, counted = np.array(
        [(s.mix.shares, s.mix.low, s.mix.high, s.counted) if s else (blank,) * 4 for s in stretches]
    ).transpose(1, 2, 0)
    for k, colour in zip(classes, PLANE_COLOURS, strict=False):
        line: dict[str, Any] = {
            "x": starts,
            "legendgroup": str(k),
            "name": short_name(analysis.classes[k]),
        }
        whiskers = {"array": high[k] - shares[k], "arrayminus": shares[k] - low[k], "width": 0}
        traces += [
            go.Scatter(
                y=counted[k],
                mode="lines",
                line={"color": colour, "dash": "dot", "width": 1.5},
                showlegend=False,
                hoverinfo="skip",
                **line,
            ),
            go.Scatter(
                y=shares[k],
                mode="lines+markers",
                line_color=colour,
                error_y=whiskers | {"color": translucent(colour, 0.45), "thickness": 3},
                customdata=np.column_stack([low[k], high[k], counted[k]]),
                hovertemplate="%{y:.1%} (%{customdata[0]:.1%} to %{customdata[1]:.1%}), "
                "counted %{customdata[2]:.1%}",
                **line,
            ),
        ]
    failed = np.array([bool(s and s.verdict == "inconsistent") for s in stretches])
    for rows, name, colour in (
        (~failed, "Rows", translucent(GREY, 0.6)),
        (failed, "Not label shift", VIOLATION),
    ):
        if rows.any():
            counts = np.where(rows, np.diff(analysis.periods.edges), np.nan)
            bar = {
                "marker_color": colour,
                "showlegend": name != "Rows",
                "hovertemplate": "%{y:,} rows",
            }
            traces.append(go.Bar(x=starts, y=counts, name=name, yaxis="y2", **bar))
    title = (
        f"Start of the {analysis.periods.unit}"
        if analysis.periods.is_dated
        else "First row of the block"
    )
    ticks = {
        "tickvals": starts,
        "ticktext": [name.removeprefix("week of ") for name in analysis.periods.names],
    }
    if not analysis.periods.is_dated:
        ticks["ticktext"] = [f"{start:,}" for start in starts]
    most = int(np.diff(analysis.periods.edges).max())
    return framed(
        traces,
        340,
        xaxis={"anchor": "y2", "title": title} | ({} if len(starts) > 8 else ticks),
        yaxis={"domain": [0.26, 1], "tickformat": ".0%", "title": "Share", "rangemode": "tozero"},
        yaxis2={"domain": [0, 0.17], "title": "Rows", "tickvals": [0, most], "tickformat": ","},
        barmode="overlay",
        hovermode="x unified",
    )


def period_note(analysis: Analysis) -> str:
    """How to read the figure by period."""
    note = "Estimated shares with 95% intervals; dotted lines count the model's predictions."
    if analysis.is_sorted:
        note += " The log is sorted by its scores, so its blocks decide none of the answers."
    elif not analysis.periods.is_dated:
        note += " The log has no dates, so these are equal blocks of rows."
    return note


def report_html(analysis: Analysis, about: str = "") -> str:
    """The whole analysis as one file that needs no network."""

    def paragraphs(*texts: str) -> str:
        return "".join(f"<p>{html.escape(text)}</p>" for text in texts if text)

    warned = ' class="warned"'
    cards = "".join(
        f"<div><p>{answer.question}</p><h2{warned * answer.is_warning}>{answer.headline}</h2>"
        f"{paragraphs(answer.reason)}</div>"
        for answer in findings.answers(analysis)
    )
    classes = findings.liveliest(analysis)
    body = (
        f"{paragraphs(about)}<section>{cards}</section>",
        paragraphs(findings.measured_sentence(analysis), *findings.warnings(analysis)),
        f"<h2>The whole log</h2>{figure_html(overall_figure(analysis))}",
        findings.class_table(analysis).to_html(index=False, border=0),
        f"<h2>By {analysis.periods.unit}</h2>{figure_html(period_figure(analysis, classes))}",
        paragraphs(period_note(analysis)),
        findings.period_table(analysis, classes).to_html(index=False, border=0),
        "<h2>How the files were read</h2>",
        paragraphs(analysis.validation.summary(), analysis.log.summary()),
        paragraphs(
            f"Calibration: {CALIBRATIONS[analysis.options.calibration].lower()}. Corrected by "
            f"{find_learner(analysis.options.learner).title}. The intervals carry the noise of "
            "both tables. They and the expected errors assume label shift."
        ),
    )
    return page_html(f"The class mix of {analysis.log.table.name}", "".join(body))
