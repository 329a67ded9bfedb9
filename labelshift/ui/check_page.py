"""What the pages of the checks share: a row for each model, picked bars, and exports."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import streamlit as st

from labelshift.arrays import Floats
from labelshift.checks.common import Result, Sampling, Verdict
from labelshift.data.bundle import Bundle
from labelshift.experiment.races.config import MAX_SEED
from labelshift.plots.export import grid_html
from labelshift.plots.histogram import highlighted, members
from labelshift.plots.style import written
from labelshift.ui.jobs import Job
from labelshift.ui.pickers import bundle_title
from labelshift.ui.text import literal, show_error

POLL_SECONDS = 0.6
FIRST_WAIT_SECONDS = 0.5

_CONCENTRATIONS = (0.1, 0.3, 1.0, 3.0, 10.0)
_MOST_DRAWS_LISTED = 200
_BADGE_COLOURS = {
    Verdict.HOLDS: "green",
    Verdict.NEARLY: "blue",
    Verdict.ABOVE_FLOOR: "blue",
    Verdict.FAILS: "orange",
}


def badge(verdict: Verdict) -> str:
    """A verdict in Markdown."""
    return f":{_BADGE_COLOURS[verdict]}-badge[{verdict.value}]"


def choose_seed() -> int:
    """One seed for all the checks."""
    return st.sidebar.number_input("Seed", 0, MAX_SEED, key="check-seed", persist_state="session")


def choose_sampling(check: str, sizes: Sequence[int], default: int) -> Sampling:
    """The sidebar's controls for the random draws."""
    n_samples = st.sidebar.select_slider(
        "Draws", sizes, default, "{:,}".format, key=f"{check}-draws", persist_state="session"
    )
    concentration = st.sidebar.select_slider(
        "Dirichlet concentration",
        _CONCENTRATIONS,
        1.0,
        lambda value: "1 (uniform)" if value == 1 else f"{value:g}",
        help="Below 1 the draws crowd the edges of the simplex; above 1, its centre.",
        key=f"{check}-concentration",
        persist_state="session",
    )
    return Sampling(n_samples, choose_seed(), concentration)


@contextmanager
def model_row(bundle: Bundle, jobs: Sequence[Job[Any]], lead: str = "") -> Iterator[None]:
    """A box with the model's name, and the progress or the refusal of its jobs."""
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{lead}**{literal(bundle_title(bundle.id))}**", width="stretch")
            if any(job.running for job in jobs):
                st.progress(sum(job.progress for job in jobs) / len(jobs), width=160)
        for message in dict.fromkeys(job.error for job in jobs if job.error):
            show_error(message)
        yield


def show_histogram(figure: Any, job: Job[Any], description: str) -> None:
    """Show a histogram with the picked bar standing out, and remember a click on another."""
    # A new key clears the browser's own selection, which would swallow a second click on a bar.
    key = f"histogram-{job.id}-{st.session_state.get('n_picks', 0)}"

    def remember() -> None:
        if points := st.session_state[key].selection.points:
            pick(job, list(points[0]["customdata"]))

    picked_id, bar = st.session_state.get("picked", ("", None))
    shown = highlighted(figure, bar) if picked_id == job.id else figure
    config = {"displayModeBar": False}
    st.plotly_chart(
        shown, key=key, on_select=remember, selection_mode="points", config=config, alt=description
    )


def pick(job: Job[Any], bar: list[Any] | None = None) -> None:
    """Pick a bar's draws, or without one those with the largest values."""
    st.session_state.update(picked=(job.id, bar), n_picks=st.session_state.get("n_picks", 0) + 1)


def picked_job(jobs: Sequence[Job[Any]]) -> int:
    """The position of the job whose bar was clicked last, or else 0."""
    picked_id = st.session_state.get("picked", ("",))[0]
    return next((index for index, job in enumerate(jobs) if job.id == picked_id), 0)


def shows_draw(job: Job[Any], jobs: Sequence[Job[Any]]) -> bool:
    """Whether to look inside this job. Unasked, that waits until the median draw stops changing."""
    was_clicked = st.session_state.get("picked", ("",))[0] == job.id
    return was_clicked or (job is jobs[picked_job(jobs)] and job.finished)


def choose_draw(job: Job[Any], values: Floats, quantity: str) -> int:
    """One of the picked draws. Until a bar is clicked, the draw with the median value."""
    picked_id, bar = st.session_state.get("picked", ("", None))
    order = values.argsort(kind="stable")[::-1]
    if picked_id != job.id or (bar and not len(members(values, bar))):
        median = int(order[len(order) // 2])
        st.caption(
            f"Click a bar to see its draws. This is the median one: draw {median + 1:,}, with "
            f"{quantity} {values[median]:.4g}."
        )
        return median
    draws = members(values, bar) if bar else order
    label = f"The draws with the largest {quantity}"
    if bar:
        label = f"The bar from {bar[3]:.4g} to {bar[4]:.4g} holds {len(draws):,} of the draws"
        label += f"; here are {_MOST_DRAWS_LISTED}" * (len(draws) > _MOST_DRAWS_LISTED)
    chosen: int = st.selectbox(
        label,
        draws[:_MOST_DRAWS_LISTED].tolist(),
        format_func=lambda draw: f"Draw {draw + 1:,}: {quantity} {values[draw]:.4g}",
        key=f"draw-{job.id}-{bar}",
        width=420,
    )
    return chosen


@dataclass
class Exports:
    """Collects what a page shows, for one CSV file and one HTML file."""

    name: str
    title: str
    settings: dict[str, Any]
    results: list[tuple[dict[str, Any], Bundle, Result]] = field(default_factory=list)
    figures: dict[str, list[Any]] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)

    def add(self, bundle: Bundle, result: Result, *figures: Any, **labels: Any) -> None:
        """Add a result. The settings and the labels become columns."""
        heading = f"{bundle_title(bundle.id)} ({bundle.id})"
        self.results.append((self.settings | labels, bundle, result))
        self.figures.setdefault(heading, []).extend(figures)
        facts = self.settings | labels | result.report()
        self.notes.setdefault(heading, []).append(written(facts).replace("\n", "; "))

    def csv(self) -> str:
        """Every draw of every model."""
        frames = (
            pd.DataFrame({"bundle": bundle.id} | labels | result.columns(bundle.class_names))
            for labels, bundle, result in self.results
        )
        return pd.concat(frames).to_csv(index=False)

    def show(self, jobs: Sequence[Job[Any]]) -> None:
        """The two buttons, which wait until the jobs are over."""
        waiting = any(job.running for job in jobs) or not self.results
        with st.container(horizontal=True):
            for label, suffix, make in (
                ("Data (CSV)", "csv", self.csv),
                ("Figure (HTML)", "html", lambda: grid_html(self.title, self.figures, self.notes)),
            ):
                st.download_button(
                    label,
                    make,
                    f"{self.name}.{suffix}",
                    f"text/{suffix}",
                    key=f"{self.name}-{suffix}",
                    icon=":material/download:",
                    on_click="ignore",
                    disabled=waiting,
                )
