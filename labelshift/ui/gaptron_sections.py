"""The Gaptron page below its player."""

import pandas as pd
import streamlit as st

from labelshift.lab import scaling
from labelshift.lab.gaptron_run import Outcome
from labelshift.lab.margins import margin_curves
from labelshift.lab.trial import BASELINES, DEFAULT_RADIUS
from labelshift.learners.bounds import latex_number
from labelshift.learners.gaptron import POSITIVE_GAP
from labelshift.learners.gaptron_settings import SETTINGS
from labelshift.plots import gaptron as plots
from labelshift.plots.style import learner_pen
from labelshift.ui import check_jobs
from labelshift.ui.charts import show_chart
from labelshift.ui.live import show_live
from labelshift.ui.text import show_error


def notices(outcome: Outcome) -> list[str]:
    """What happened, in a few sentences of Markdown."""
    trial, report = outcome.trial, outcome.report()
    regret, closed = report["regret"], report["closed_form_bound"]
    sentences = [
        f"Gaptron makes **{report['expected_mistakes']:,.1f}** expected mistakes. The comparator "
        f"loses {report['comparator_loss']:,.1f}, which leaves a regret of **{regret:,.1f}** "
        f"against a bound of **{_total(report['bound'])}**."
    ]
    if trial.setting.bandit:
        sentences.append(
            "A bandit's bound is for the mean over its guesses, so one run may cross it."
        )
    if report["exploration"] == 1:
        sentences.append(
            "The run is too short for these constants: Gaptron explores in every round."
        )
    if outcome.has_positive_gaps:
        sentences.append(
            f"Some gaps are positive, by up to {outcome.max_gap:.3g}, so the proof fails. The "
            "drawn bound adds their measured sum where that is positive."
        )
    if trial.printed:
        verdict = "**passes**" if regret > closed else "stays under"
        sentences.append(
            (trial.setting.misprint or "In this row the table agrees with the proof.")
            + f" Here the regret {verdict} the table's bound of {_total(closed)}."
        )
    if trial.baselines:
        rivals = (f"{BASELINES[name]} {total:,.1f}" for name, total in report["baselines"].items())
        sentences.append(f"On the same stream: {', '.join(rivals)}.")
    return sentences


def _total(value: float) -> str:
    return f"{value:,.1f}" if value < 1e9 else f"${latex_number(value)}$"


def show_table(outcome: Outcome) -> None:
    """All seven rows, with this run's K, X, D, T and u."""
    trial, scale = outcome.trial, outcome.runs[0].scale
    scale = scale._replace(radius=trial.radius or DEFAULT_RADIUS)
    rows = []
    for row, setting in SETTINGS.items():
        is_misprinted = trial.printed and bool(setting.misprint)
        gamma = setting.exploration(scale, trial.printed)
        step = setting.step_size(scale, trial.printed)
        bound = setting.final_bound(scale, outcome.distance)
        stress = "**" * (row == trial.row)
        rows.append(
            {
                "Setting": f"{stress}{row}\\. {setting.title}{stress}",
                "Step η": _filled(setting.step_formula, step, is_misprinted),
                "Exploration \u03b3": _filled(
                    setting.exploration_formula, gamma, (is_misprinted or gamma == 1)
                )
                if gamma
                else "$0$",
                "Regret bound at T": _filled(
                    setting.bound_formula, bound, setting.exploration(scale) == 1
                ),
            }
        )
    st.subheader("The seven settings, for this run", anchor=False)
    st.table(pd.DataFrame(rows), border="horizontal", hide_index=True)
    st.caption(
        f"K = {scale.n_classes}, X = {scale.input_bound:g}, D = {scale.radius:,g}, "
        f"T = {scale.n_rounds:,} and B = KXD. This run's comparator lies u = "
        f"{outcome.distance:,.4g} "
        "from the start. A number without a formula is the table's misprinted constant, or belongs "
        "to an exploration capped at 1."
        + " With a warm start, row 4 has D + |W₁| in its exponentials." * (trial.source is not None)
        + f" The run's own step is {trial.step_scale:g} times that shown." * (trial.step_scale != 1)
    )


def _filled(formula: str, value: float, number_only: bool) -> str:
    return (
        f"${latex_number(value)}$"
        if number_only
        else rf"$\displaystyle {formula} = {latex_number(value)}$"
    )


def show_gaps(outcome: Outcome) -> None:
    """The gap against the margin, and the histogram of this run's gaps."""
    trial, run = outcome.trial, outcome.runs[0]
    colour = learner_pen(f"gaptron:{trial.row}").colour
    curves = margin_curves(run.state, run.scale, trial.setting.bandit)
    largest, n_positive = curves.gap.max(), int((run.gaps > POSITIVE_GAP).sum())
    st.markdown(
        f"With $\\eta = {latex_number(run.state.step_size)}$ the gap "
        + (
            f"**rises to {largest:.3g}**."
            if largest > POSITIVE_GAP
            else "**stays at or below zero**."
        )
        + f" In the run, it was positive in **{n_positive:,}** of {len(run.gaps):,} rounds"
        + (" of the first seed." if trial.n_seeds > 1 else ".")
    )
    left, right = st.columns(2, gap="medium")
    with left:
        show_chart(plots.losses_figure(curves, colour), "The losses and the gap map, by margin")
    with right:
        show_chart(plots.gap_figure(curves, colour), "The surrogate gap, by margin", key="gap")
    histogram = plots.rounds_figure(run.gaps, "Each round's surrogate gap", colour)
    show_chart(histogram, "The histogram of every round's gap", key="gaps")
    with st.expander("The formulas", type="compact"):
        st.latex(
            r"\text{gap} = (1-a)\,[\text{top} \ne y] + a\,\tfrac{K-1}{K} - \ell + "
            r"\tfrac{\eta}{2} \lVert g \rVert^2 w"
        )
        st.latex(
            r"M_t \le L_t(U) + \underbrace{\frac{u^2}{2\eta} + \gamma\,t\,\frac{K-1}{K}}_{\text{allowance}} "
            r"+ \sum_{s \le t} \text{gap}_s"
        )
        st.write(
            r"Gaptron guesses uniformly with probability $\max(a, \gamma)$, where $a$ is the gap "
            r"map. $\ell$ is the surrogate loss and $g$ its gradient; $w$ is 1, or for a "
            "bandit one over the chance of guessing the label. $M_t$ sums the expected mistakes, "
            "and $L_t(U)$ the comparator's loss. The curves are for an input of length $X$, with "
            "the other classes tied for second place."
        )


def show_scaling(row: int) -> None:
    """Regret against T and against K."""
    job, colour = check_jobs.scaling(row), learner_pen(f"gaptron:{row}").colour
    st.subheader("How regret grows", anchor=False)
    st.markdown(
        "On separable clusters, with the proofs' constants. The predicted slope is the bound's, so "
        "regret may grow more slowly, or catch up from below."
        + " Row 4's step shrinks exponentially in D, so here it hardly learns."
        * (row == 4),
        width=900,
    )

    def draw() -> None:
        if job.error:
            show_error(job.error)
        elif (study := job.result) is None:
            st.progress(job.progress)
        else:
            sweeps = (
                (study.by_rounds, f"Rounds T, with K = {scaling.FIXED_CLASSES}"),
                (study.by_classes, f"Classes K, with T = {scaling.FIXED_ROUNDS:,}"),
            )
            for column, (sweep, size) in zip(st.columns(2, gap="medium"), sweeps, strict=True):
                with column:
                    show_chart(
                        plots.sweep_figure(sweep, size, study.power, colour), f"Regret by {size}"
                    )

    show_live([job], draw, 0.6)
    st.caption(
        "The comparator is the known separator, scaled until it has almost no loss, and D is its "
        "length u. Since u grows with K, regret is divided by the power of u that the bound has."
    )
