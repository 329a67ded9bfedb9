"""Assumption 4: the best weights for a class mix are that mix itself."""

from dataclasses import asdict

import numpy as np
import streamlit as st

from labelshift.checks import runs
from labelshift.checks.symmetry import NEAR, NEGLIGIBLE_GAIN, Symmetry, landscape
from labelshift.experiment.deployment import deploy
from labelshift.plots.panels import triangle_corners
from labelshift.plots.priors import priors_figure
from labelshift.plots.symmetry import distances_figure, landscape_figure
from labelshift.ui.checks import findings
from labelshift.ui.checks.draws import Histograms, show_sampling
from labelshift.ui.checks.rows import FIRST_WAIT_SECONDS, Exports, model_row
from labelshift.ui.common.charts import show_chart
from labelshift.ui.common.controls import choice, setting
from labelshift.ui.common.live import show_live
from labelshift.ui.common.text import introduction, show_formulas
from labelshift.ui.jobs import jobs
from labelshift.ui.session import current
from labelshift.ui.settings.checks import SymmetrySettings
from labelshift.ui.settings.shared import Compared, Model
from labelshift.ui.shell.heading import show_heading

SEARCHES = {"thorough": "Thorough search", "descent": "The paper's short descent"}


def temperature_text(value: float) -> str:
    """A temperature below 1 as a fraction."""
    return f"1/{1 / value:.0f}" if value < 1 else f"{value:g}" + " (as trained)" * (value == 1)


settings = current()[SymmetrySettings]
bundles, calibration, _ = current().inputs(Model, Compared)
search = settings.search
show_sampling(settings)

show_heading("Is the true mix the best choice of weights?")
introduction(
    "FTH plays its estimate of the mix q, so its bound needs the best weights p\\* to be q itself. "
    f"The paper searches by a short descent from q, and finds p\\* within {NEAR} of it in over "
    "half its draws. **Only that descent comes near the paper's figure, mainly because it hardly "
    "moves.** A thorough search goes further; what matters is whether its p\\* also beats q on "
    "held-out rows. Lower the temperature to see what overconfidence does.",
)
left, right = st.columns(2, gap="medium", vertical_alignment="center")
with left:
    choice(st.segmented_control, "Search", settings, "search", SEARCHES)
with right:
    setting(
        st.select_slider,
        "Temperature of the uncalibrated model",
        settings,
        "temperature",
        format_func=temperature_text,
        help="Its logits are divided by this. Below 1 it is overconfident, and above 1 too timid.",
    )
if calibration == "none":
    st.caption("The sidebar asks for no calibration, so the left side fits a temperature itself.")

cases = [(bundle, *variant) for bundle in bundles for variant in settings.variants(calibration)]
requests = [(*case, search, settings.sampling) for case in cases]
searches = jobs(runs.symmetry, requests, FIRST_WAIT_SECONDS)


def show_rows() -> None:
    """Calibrated beside uncalibrated, for each model."""
    exports = Exports(
        "symmetry", f"Symmetric optimality: {SEARCHES[search]}", asdict(settings.sampling)
    )
    histograms = Histograms(settings, searches)
    for row, bundle in enumerate(bundles):
        pair = searches[2 * row : 2 * row + 2]
        with model_row(bundle, pair):
            are_final, checks = [work.finished for work in pair], [work.result for work in pair]
            largest = max((check.distances.max() for check in checks if check), default=0.0)
            for side, column in enumerate(st.columns(2, gap="medium")):
                if (check := checks[side]) is None:
                    continue
                used = deploy(*cases[2 * row + side]).classifier.calibration
                kind = "Uncalibrated" if side else "Calibrated"
                name = f"{kind}, at temperature {used.temperature:.3g}"
                figure = distances_figure(check, largest, calibrated=not side)
                figure.update_xaxes(title=f"Distance from q to p*, {kind.lower()}")
                with column:
                    st.markdown(f"{name}  \n{findings.symmetry(check, are_final[side])}")
                    description = f"The histogram of distances. {name}"
                    histograms.show(2 * row + side, figure, check.distances, description)
                labels = {"calibration": used.method, "temperature": used.temperature}
                exports.add(bundle, check, figure, search=search, **labels)
    if histograms.has_draw and (picked := searches[histograms.focus].result):
        show_draw(picked, histograms)
    exports.show(searches)


def show_draw(check: Symmetry, histograms: Histograms) -> None:
    """One draw's q beside its p*, and the landscape of three of its classes."""
    deployment, side = deploy(*cases[histograms.focus]), histograms.focus % 2
    names, which = deployment.bundle.class_names, "uncalibrated" if side else "calibrated"
    with model_row(deployment.bundle, [], f"A draw of the {which} "):
        left, right = st.columns(2, gap="medium")
    with left:
        index = histograms.choose_draw("distance")
        mix, best = check.mixes[index], check.found[index]
        priors = {"Mix q": mix, f"Best weights p* ({which})": best}
        show_chart(
            priors_figure(priors, names, 360, side), "The draw's q beside its p*", key="draw"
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
        three = settings.corners
        if three is None or max(three, default=0) >= len(names):
            three = (*triangle_corners(hardest),)
        setting(
            st.multiselect,
            "The loss over three classes' weights",
            settings,
            "corners",
            value=three,
            options=range(len(names)),
            format_func=names.__getitem__,
            max_selections=3,
        )
        if len(three) < 3:
            st.caption("Choose three classes.")
            return
        surface = landscape(deployment.pool("validation"), three, mix[[*three]], search)
        figure = landscape_figure(surface, [names[k] for k in three])
        show_chart(figure, "The loss landscape on the triangle", key="landscape")
        st.caption(
            "For a mix of these three alone, in this draw's proportions. Where the strongest shade "
            "covers a wide area, the loss is flat, so p\\* can lie far from q and gain almost "
            "nothing."
        )


show_live(searches, show_rows)
show_formulas(
    r"\delta(q) = \lVert p^*(q) - q \rVert_2, \qquad p^*(q) = \arg\min_p \ell(p; q)",
    text=r"Assumption 4 of Wu et al. is $\delta = 0$. Both searches start from q, on the "
    "validation rows, and both are local. The **short descent** is that of the authors' "
    "program: the best of 40 finite-difference steps of 0.01. The **thorough search** finds the "
    "best value of one weight after another, exactly, until none improves. We say *nearly "
    f"holds* if its median gain on the test rows is at most {100 * NEGLIGIBLE_GAIN:g} points.",
    title="The formula and the two searches",
)
