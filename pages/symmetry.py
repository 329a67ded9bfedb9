"""Assumption 4: the best weights for a class mix are that mix itself."""

from dataclasses import asdict

import numpy as np
import streamlit as st

from labelshift.checks.symmetry import NEAR, NEGLIGIBLE_GAIN, Symmetry, landscape
from labelshift.data.bundle import Bundle
from labelshift.experiment.deployment import Deployment, deploy
from labelshift.plots.panels import triangle_corners
from labelshift.plots.priors import priors_figure
from labelshift.plots.symmetry import distances_figure, landscape_figure
from labelshift.ui import check_jobs, check_page, findings, live, state
from labelshift.ui.charts import show_chart
from labelshift.ui.comparison import choose_bundles

SEARCHES = {"thorough": "Thorough search", "descent": "The paper's short descent"}
TEMPERATURES = {0.1: "1/10", 0.2: "1/5", 1 / 3: "1/3", 0.5: "1/2", 1.0: "1 (as trained)"} | {
    float(value): str(value) for value in (2, 3, 5, 10)
}

bundles = choose_bundles()
sampling = check_page.choose_sampling("symmetry", (100, 200, 500, 1_000, 2_000, 5_000), 1_000)
chosen_calibration = state.experiment().settings.calibration
calibration = "temperature" if chosen_calibration == "none" else chosen_calibration

st.title("Is the true mix the best choice of weights?", anchor=False)
st.markdown(
    "FTH plays its estimate of the mix q, so its bound needs the best weights p\\* to be q itself. "
    f"The paper searches by a short descent from q, and finds p\\* within {NEAR} of it in over "
    "half its draws. **Only that descent comes near the paper's figure, mainly because it hardly "
    "moves.** A thorough search goes further; what matters is whether its p\\* also beats q on "
    "held-out rows. Lower the temperature to see what overconfidence does.",
    width=900,
)
left, right = st.columns(2, gap="medium", vertical_alignment="center")
search = left.segmented_control(
    "Search",
    list(SEARCHES),
    default="thorough",
    format_func=SEARCHES.__getitem__,
    required=True,
    label_visibility="collapsed",
    key="search",
    persist_state="session",
)
temperature = right.select_slider(
    "Temperature of the uncalibrated model",
    list(TEMPERATURES),
    1.0,
    TEMPERATURES.__getitem__,
    help="Its logits are divided by this. Below 1 it grows overconfident; above 1, too timid.",
    key="temperature",
    persist_state="session",
)

if chosen_calibration == "none":
    st.caption("The sidebar asks for no calibration, so the left side fits a temperature itself.")

variants = ((calibration, 1.0), ("none", temperature))
cases = [(bundle, *variant) for bundle in bundles for variant in variants]
jobs = [check_jobs.symmetry(*case, search, sampling) for case in cases]
live.watch(jobs, check_page.FIRST_WAIT_SECONDS)


def show_rows() -> None:
    """Calibrated beside uncalibrated, for each model."""
    exports = check_page.Exports(
        "symmetry", f"Symmetric optimality: {SEARCHES[search]}", asdict(sampling)
    )
    focus = check_page.picked_job(jobs)
    for row, bundle in enumerate(bundles):
        pair = jobs[2 * row : 2 * row + 2]
        with check_page.model_row(bundle, pair):
            checks = [job.result for job in pair]
            largest = max((check.distances.max() for check in checks if check), default=0.0)
            columns = st.columns(2, gap="medium")
            for side, (column, job, check) in enumerate(zip(columns, pair, checks, strict=True)):
                if check is None:
                    continue
                used = deploy(*cases[2 * row + side]).classifier.calibration
                kind = "Uncalibrated" if side else "Calibrated"
                name = f"{kind}, at temperature {used.temperature:.3g}"
                figure = distances_figure(check, largest, calibrated=not side)
                figure.update_xaxes(title=f"Distance from q to p*, {kind.lower()}")
                with column:
                    st.markdown(f"{name}  \n{findings.symmetry(check)}")
                    check_page.show_histogram(figure, job, f"The histogram of distances. {name}")
                labels = {
                    "search": search,
                    "calibration": used.method,
                    "temperature": used.temperature,
                }
                exports.add(bundle, check, figure, **labels)
    if (picked := jobs[focus].result) and check_page.shows_draw(jobs[focus], jobs):
        lead = f"A draw of the {'uncalibrated' if focus % 2 else 'calibrated'} "
        with check_page.model_row(bundles[focus // 2], [], lead):
            show_draw(bundles[focus // 2], deploy(*cases[focus]), picked, focus)
    exports.show(jobs)


def show_draw(bundle: Bundle, deployment: Deployment, check: Symmetry, focus: int) -> None:
    """One draw's q beside its p*, and the landscape of three of its classes."""
    names, which = bundle.class_names, "uncalibrated" if focus % 2 else "calibrated"
    left, right = st.columns(2, gap="medium")
    with left:
        index = check_page.choose_draw(jobs[focus], check.distances, "distance")
        mix, best = check.mixes[index], check.found[index]
        priors = {"Mix q": mix, f"Best weights p* ({which})": best}
        show_chart(
            priors_figure(priors, names, 360, focus % 2), "The draw's q beside its p*", key="draw"
        )
        st.caption(
            f"Here p\\* is {findings.gain_over_q(check.fitted_gains[index])} than q on the fitted "
            f"rows, and {findings.gain_over_q(check.held_out_gains[index])} on held-out rows."
        )
    with right:
        if len(names) < 3:
            st.caption("The landscape on the triangle needs three classes.")
            return
        hardest = np.argsort(np.diag(deployment.classifier.confusion), kind="stable")[:3]
        three = st.multiselect(
            "The loss over three classes' weights",
            range(len(names)),
            triangle_corners(hardest),
            names.__getitem__,
            max_selections=3,
            key=f"three-{bundle.id}",
            persist_state="session",
        )
        if len(three) < 3:
            st.caption("Choose three classes.")
            return
        surface = landscape(deployment.pool("validation"), three, mix[three], search)
        figure = landscape_figure(surface, [names[k] for k in three])
        show_chart(figure, "The loss landscape on the triangle", key="landscape")
        st.caption(
            "For a mix of these three alone, in this draw's proportions. Where the strongest shade "
            "is wide, the loss is flat, and p\\* can lie far from q at almost no gain."
        )


live.show_live(jobs, show_rows, check_page.POLL_SECONDS)
with st.expander("The formula and the two searches", type="compact"):
    st.latex(r"\delta(q) = \lVert p^*(q) - q \rVert_2, \qquad p^*(q) = \arg\min_p \ell(p; q)")
    st.write(
        r"Assumption 4 of Wu et al. is $\delta = 0$. Both searches start from q, on the validation "
        "rows, and both are local. The **short descent** is that of the authors' program: the best "
        "of 40 finite-difference steps of 0.01. The **thorough search** finds the best value of "
        "one weight after another, exactly, until none improves. We say *nearly holds* if its "
        f"median gain on the test rows is at most {100 * NEGLIGIBLE_GAIN:g} points."
    )
