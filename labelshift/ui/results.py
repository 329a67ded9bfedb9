"""A finished race: what to notice, the summary, each bound's formula, and the exports."""

import numpy as np
import pandas as pd
import streamlit as st

from labelshift.experiment.races.frames import curve_table, summary_table
from labelshift.experiment.races.results import LearnerResult, Results
from labelshift.learners.bounds import Bound, GaptronBound, HistoryBound, latex_number
from labelshift.learners.protocol import Comparison
from labelshift.plots.race import race_figure
from labelshift.plots.style import per_round
from labelshift.ui.notices import notices
from labelshift.ui.regime_view import show_regimes


def show_results(results: Results) -> None:
    """What to notice, the summary and the bounds."""
    st.subheader("What to notice", anchor=False)
    st.markdown("\n".join(f"- {sentence}" for sentence in notices(results)))
    _show_summary(results)
    show_regimes(results)
    bounded = [(result, result.bound) for result in results.learners if result.bound]
    if bounded:
        st.subheader("The bounds, with this run's constants", anchor=False)
    for result, bound in bounded:
        _show_bound(result, bound, results)


def _show_summary(results: Results) -> None:
    settings = results.config
    table = pd.DataFrame(map(_summary_row, results.learners))
    st.table(table.loc[:, (table != "").any()], border="horizontal", hide_index=True)
    seeds = f"means over {settings.n_seeds} seeds, with their standard errors"
    is_averaged = any(map(_spread_text, results.learners))
    regret = (
        "Regret counts mistakes against the best fixed p in hindsight. FTH's and OGD's theorems "
        "assume label shift, so they give no bound here."
        if settings.is_recorded
        else "Regret is in expected loss, against the best fixed choice for the rounds so far; "
        "regrets in different losses cannot be compared. Dynamic regret is in 0-1 loss, against "
        "the oracle, which can be beaten where posteriors are imperfect. Tracking error is half "
        "the L1 distance from p to q."
    )
    st.caption(
        f"At round {settings.n_rounds:,}{f': {seeds}' if is_averaged else ''}. Regret and "
        f"bounds are per round. {regret} A learner with no labels sees only the classifier's "
        "outputs."
    )


def _spread_text(result: LearnerResult) -> str:
    """The error's standard error in percent, or nothing where all seeds agree."""
    errors = result.curves["error"][:, -1]
    if not np.ptp(errors):
        return ""
    return f"\u00a0±\u00a0{100 * (errors.std(ddof=1) / len(errors) ** 0.5):.2f}"


def _summary_row(result: LearnerResult) -> dict[str, str]:
    error, top_class = result.curves["error"][:, -1].mean(), result.final("top_class_error")
    dynamic, tracking = result.final("dynamic_regret"), result.final("tracking_error")
    return {
        "Learner": result.spec.title,
        "Is told": result.spec.feedback.value,
        "Error": f"{error:.2%}{_spread_text(result)}",
        "Top class": "" if top_class is None else f"{top_class:.2%}",
        "Regret": per_round(result.mean("regret")[-1]),
        "Bound": _bound_text(result),
        "Regret is in": result.comparison.value.partition(",")[0],
        "Dynamic regret": "" if dynamic is None else per_round(dynamic),
        "Tracking error": "" if tracking is None else f"{tracking:.2%}",
    }


def _bound_text(result: LearnerResult) -> str:
    value = result.final("bound")
    if value is None:
        return "none"
    if isinstance(result.bound, GaptronBound) and result.bound.squared_distance == 0:
        return f"{per_round(value)} :orange-badge[against its own start only]"
    return per_round(value) + (" :orange-badge[says nothing]" if result.says_nothing[-1] else "")


def _show_bound(result: LearnerResult, bound: Bound, results: Results) -> None:
    settings = results.config
    explanation, value = bound.explain(settings.n_rounds), result.mean("bound")[-1]
    title = result.spec.title
    with st.expander(
        f"**{title}**'s bound: {_bound_text(result)}", key=f"bound-{result.spec.name}"
    ):
        st.write(f"{result.spec.description} Its regret is in {result.comparison.value}.")
        if result.comparison is Comparison.FLOORED_SURROGATE:
            st.write("The surrogate loss is 1 minus the reweighted probability of the true class.")
        st.latex(
            rf"\begin{{aligned}} \text{{regret}} &\le {explanation.formula} \\[4pt] "
            rf"&= {explanation.filled} \\[4pt] &= {latex_number(value)} \end{{aligned}}"
        )
        st.markdown(
            "\n".join(
                f"- ${constant.symbol} = {latex_number(constant.value)}$: {constant.meaning}"
                for constant in explanation.constants
            )
        )
        for remark in result.remarks():
            st.warning(remark)
        if isinstance(bound, HistoryBound):
            distance = results.scenario.mean_asymmetry()
            st.write(
                r"The general theorem adds $\frac{3L}{t} \sum_s \delta_s$, where $\delta_s$ is how "
                "far the best weights lie from the mean mix so far. A thorough search finds "
                f"{distance:.3f} on average here, which would add "
                f"**{per_round(bound.asymmetry_term(distance))}**."
            )
        caveat = (
            " It assumes that the learner knows each class's rows, which is exact only when the "
            "stream is drawn from the validation rows (under More settings)."
        )
        is_inexact = settings.stream_from == "test" and not result.spec.is_supervised
        st.caption(f"{explanation.source}. {explanation.holds}{caveat * is_inexact}")


def show_exports(results: Results) -> None:
    """The downloads, and the Plotly figure."""
    st.subheader("Take it with you", anchor=False)
    with st.container(horizontal=True):
        for label, name, mime, make in (
            ("Summary (CSV)", "summary.csv", "text/csv", lambda: summary_table(results).to_csv()),
            (
                "Curves (CSV)",
                "curves.csv",
                "text/csv",
                lambda: curve_table(results).to_csv(index=False),
            ),
            ("Figure (HTML)", "race.html", "text/html", lambda: race_figure(results).to_html()),
        ):
            st.download_button(
                label, make, name, mime, icon=":material/download:", on_click="ignore"
            )
    figure = st.expander("The whole run as a figure to zoom into", key="figure", on_change="rerun")
    if figure.open:
        figure.plotly_chart(race_figure(results, n_columns=1), config={"displaylogo": False})
