"""Assumptions 3, 5 and 7: the gradients are bounded."""

from dataclasses import asdict

import streamlit as st

from labelshift.experiment.deployment import deploy
from labelshift.plots.histogram import HEIGHT
from labelshift.plots.lipschitz import floors_figure, norms_figure
from labelshift.plots.priors import priors_figure
from labelshift.ui import address, check_jobs, check_page, findings, live, state, widgets
from labelshift.ui.charts import show_chart
from labelshift.ui.comparison import choose_bundles

NAMES = {7: "OGD", 3: "OGD-FD", 5: "FTH"}
NOTES = {
    7: "The surrogate gets steeper and steeper as a weight nears zero, which is why OGD keeps "
    "every weight above a floor.",
    3: "The 0-1 loss is a staircase. Its finite differences can never pass a limit set by their "
    "spacing, so L levels off as the floor sinks.",
    5: "FTH has no floor, so its L is taken over the whole simplex, for true mixes. Finite "
    "differences keep it finite.",
}

bundles = choose_bundles()
sampling = check_page.choose_sampling("lipschitz", (100, 200, 500, 1_000, 2_000, 5_000), 1_000)
calibration = state.experiment().settings.calibration

st.title("How steep can the loss get?", anchor=False)
st.markdown(
    "The bounds of OGD and FTH grow with L, the length of the longest gradient, and OGD's step "
    "shrinks with it. A few steep corners can make a bound loose and a step timid everywhere.",
    width=900,
)
if (asked := address.parameter("assumption")) in ("3", "5", "7"):
    st.session_state.assumption = int(asked)
assumption = st.session_state.setdefault("assumption", 7)
widgets.segmented_control(
    "Whose gradient",
    list(NAMES),
    format_func=NAMES.__getitem__,
    required=True,
    label_visibility="collapsed",
    **state.widget("whose", assumption, lambda new: st.session_state.update(assumption=new)),
)
st.markdown(f"**Assumption {assumption}.** {NOTES[assumption]}", width=900)

jobs = [check_jobs.lipschitz(bundle, calibration, assumption, sampling) for bundle in bundles]
live.watch(jobs, check_page.FIRST_WAIT_SECONDS)


def show_rows() -> None:
    """The lengths, and L against the floor, for each model."""
    exports = check_page.Exports(
        "lipschitz",
        f"Gradient norms. {NAMES[assumption]}",
        {"calibration": calibration} | asdict(sampling),
    )
    for bundle, job in zip(bundles, jobs, strict=True):
        with check_page.model_row(bundle, [job]):
            if (check := job.result) is None:
                continue
            st.markdown(findings.lipschitz(check))
            figures = [norms_figure(check), *([floors_figure(check)] if check.by_floor else [])]
            left, *right = st.columns([3, 2] if assumption != 5 else 1, gap="medium")
            with left:
                check_page.show_histogram(figures[0], job, "The histogram of gradient norms")
            if check.by_floor:
                with right[0]:
                    show_chart(figures[1], "L against the floor", key=f"floors-{job.id}")
            exports.add(bundle, check, *figures, assumption=assumption)
            if check_page.shows_draw(job, jobs):
                weights = check.priors[check_page.choose_draw(job, check.norms, "length")]
                source = deploy(bundle, calibration).classifier.source_prior
                priors = {"Training mix": source, "Weights p": weights}
                show_chart(priors_figure(priors, bundle.class_names, HEIGHT), "The draw's weights")
    exports.show(jobs)


live.show_live(jobs, show_rows, check_page.POLL_SECONDS)
with st.expander("The formula", type="compact"):
    st.latex(r"L = \sup_{p}\ \max_{j}\ \lVert \nabla_p \ell(p;\ q_j) \rVert_2")
    st.write(
        r"For OGD and OGD-FD, $q_j$ is the estimate $\hat q$ after a prediction of class $j$, and "
        "$p$ stays above the floor. For FTH, $q_j$ is class $j$ alone, and $p$ is free. The "
        "supremum is estimated at the vertices and at seeded random points, on the validation rows."
    )
