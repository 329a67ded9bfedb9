"""A finished race: what to notice, the summary, each bound's formula, and the exports."""

import numpy as np
import pandas as pd
import streamlit as st

from labelshift.experiment.races.frames import curve_table, summary_table
from labelshift.experiment.races.results import LearnerResult, Results
from labelshift.learners.bounds import latex_number
from labelshift.learners.protocol import Comparison
from labelshift.plots.race import race_figure
from labelshift.plots.style import per_round
from labelshift.ui.common.charts import offer_file
from labelshift.ui.common.text import show_notices
from labelshift.ui.race.notices import notices
from labelshift.ui.race.regimes import show_regimes


def show_results(results: Results) -> None:
    """What to notice, the summary and the bounds."""
    show_notices(notices(results))
    _show_summary(results)
    show_regimes(results)
    if bounded := [result for result in results.learners if result.bound]:
        st.subheader("The bounds, with this run's constants", anchor=False)
    for result in bounded:
        _show_bound(result, results)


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
        "Regret measured in": result.comparison.value.partition(",")[0],
        "Dynamic regret": "" if dynamic is None else per_round(dynamic),
        "Tracking error": "" if tracking is None else f"{tracking:.2%}",
    }


def _bound_text(result: LearnerResult) -> str:
    if (value := result.final("bound")) is None or result.explanation is None:
        return "none"
    badge = result.explanation.badge or "says nothing" * bool(result.says_nothing[-1])
    return per_round(value) + f" :orange-badge[{badge}]" * bool(badge)


def _show_bound(result: LearnerResult, results: Results) -> None:
    bound, explanation, value = result.bound, result.explanation, result.mean("bound")[-1]
    assert bound
    assert explanation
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
        if general := bound.general_form(results.scenario.mean_asymmetry):
            st.write(general)
        caveat = (
            " It assumes that the learner knows each class's rows, which is exact only when the "
            "stream is drawn from the validation rows (under More settings)."
        )
        is_inexact = results.config.stream_from == "test" and not result.spec.is_supervised
        st.caption(f"{explanation.source}. {explanation.holds}{caveat * is_inexact}")


def show_exports(results: Results) -> None:
    """The downloads, and the Plotly figure."""
    st.subheader("Take it with you", anchor=False)
    with st.container(horizontal=True):
        offer_file("Summary (CSV)", "summary.csv", lambda: summary_table(results).to_csv())
        offer_file("Curves (CSV)", "curves.csv", lambda: curve_table(results).to_csv(index=False))
        offer_file("Figure (HTML)", "race.html", lambda: race_figure(results).to_html())
    figure = st.expander("The whole run as a figure to zoom into", key="figure", on_change="rerun")
    if figure.open:
        figure.plotly_chart(race_figure(results, n_columns=1), config={"displaylogo": False})
