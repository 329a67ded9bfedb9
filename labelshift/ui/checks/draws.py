"""The random draws of a check: their controls, and the one that is looked at closely."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from labelshift.arrays import Floats, Ints
from labelshift.plots.histogram import bar_of, highlighted, members
from labelshift.ui.common.charts import show_chart
from labelshift.ui.common.controls import setting, slider
from labelshift.ui.jobs import Job
from labelshift.ui.session import current
from labelshift.ui.settings.checks import DrawSettings

_MOST_DRAWS_LISTED = 200


def show_sampling(settings: DrawSettings) -> None:
    """The sidebar's controls for the draws."""
    with st.sidebar:
        slider("Draws", settings, "n_samples")
        setting(
            st.select_slider,
            "Dirichlet concentration",
            settings,
            "concentration",
            format_func=lambda value: "1 (uniform)" if value == 1 else f"{value:g}",
            help="Below 1, the draws crowd the edges of the simplex, and above 1 its centre.",
        )
        setting(st.number_input, "Seed", settings, "seed")


class Histograms:
    """A page's histograms, one per job. A click on a bar picks one of its draws.

    `focus` is the position of the job whose draw is picked, or else 0.
    """

    def __init__(self, settings: DrawSettings, jobs: Sequence[Job[Any]]) -> None:
        self._settings, self._jobs = settings, jobs
        is_picked = settings.case < len(jobs) and 0 <= settings.draw < settings.n_samples
        self.focus, self._draw = (settings.case, settings.draw) if is_picked else (0, -1)
        self._values: Floats | None = None
        self._bar: list[Any] = []

    @property
    def has_draw(self) -> bool:
        """Whether there is a draw to show. The median one waits until it no longer changes."""
        return bool(self._bar) or (self._values is not None and self._jobs[self.focus].finished)

    def pick(self, case: int, draw: int, ranked: bool = False) -> None:
        """Pick a draw of the job at this position."""
        current().change(type(self._settings), case=case, draw=int(draw), ranked=ranked)

    def show(self, case: int, figure: Any, values: Floats, description: str) -> None:
        """Show the histogram of these values, with the picked draw's bar standing out."""
        # A new key clears the browser's own selection, which would swallow the next click.
        key = f"histogram-{self._jobs[case].id}-{self.focus}-{self._draw}"

        def pick_clicked() -> None:
            if points := st.session_state[key].selection.points:
                self.pick(case, members(values, list(points[0]["customdata"]))[0])

        if case == self.focus:
            self._values = values
            if 0 <= self._draw < len(values):
                self._bar = bar_of(figure, values[self._draw])
                figure = highlighted(figure, self._bar)
        show_chart(figure, description, key, on_select=pick_clicked, selection_mode="points")

    def choose_draw(self, quantity: str) -> int:
        """List the picked bar's draws, and return the chosen one. At first it is the median one."""
        values, bar = self._values, self._bar
        assert values is not None
        draws: Ints = values.argsort(kind="stable")[::-1]
        if not bar:
            median = int(draws[len(draws) // 2])
            st.caption(
                f"Click a bar to see its draws. This is the median one: draw {median + 1:,}, with "
                f"{quantity} {values[median]:.4g}."
            )
            return median
        label = f"The draws with the largest {quantity}"
        if not self._settings.ranked:
            draws = members(values, bar)
            label = f"The bar from {bar[3]:.4g} to {bar[4]:.4g} holds {len(draws):,} of the draws"
            label += f"; here are {_MOST_DRAWS_LISTED}" * (len(draws) > _MOST_DRAWS_LISTED)
        setting(
            st.selectbox,
            label,
            self._settings,
            "draw",
            options=list(dict.fromkeys([*draws[:_MOST_DRAWS_LISTED].tolist(), self._draw])),
            format_func=lambda draw: f"Draw {draw + 1:,}: {quantity} {values[draw]:.4g}",
            width=420,
        )
        return self._draw
