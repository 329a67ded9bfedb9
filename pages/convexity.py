"""Assumptions 2 and 6: the loss is convex in the weights."""

from contextlib import suppress
from dataclasses import asdict

import streamlit as st

from labelshift.checks.common import LOSSES
from labelshift.checks.convexity import NEARLY_CONVEX, PAPER_SHARE, pool_loss
from labelshift.errors import InputError
from labelshift.experiment.deployment import deploy
from labelshift.plots import convexity as plots
from labelshift.plots.histogram import HEIGHT
from labelshift.plots.priors import priors_figure
from labelshift.ui import address, check_jobs, check_page, findings, live, state, widgets
from labelshift.ui.charts import show_chart
from labelshift.ui.comparison import choose_bundles

NAMES = {"zero-one": "0-1 loss", "surrogate": "Surrogate loss"}

bundles = choose_bundles()
sampling = check_page.choose_sampling(
    "convexity", (500, 1_000, 2_000, 5_000, 10_000, 20_000), 10_000
)
calibration = state.experiment().settings.calibration

st.title("Is the loss convex?", anchor=False)
st.markdown(
    "The bounds of OGD (surrogate loss) and OGD-FD (0-1 loss) need a loss that curves upwards "
    "between any two choices of weights. Each draw takes a random class mix and two random "
    "weights, and asks whether the loss halfway lies under the chord. For the 0-1 loss and "
    f"uniform draws, the paper reports that **{PAPER_SHARE:.1%}** do, on CIFAR-10.",
    width=900,
)
if (asked := address.parameter("loss")) in LOSSES:
    st.session_state.loss = asked
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    loss = st.session_state.setdefault("loss", LOSSES[0])
    widgets.segmented_control(
        "Loss",
        LOSSES,
        format_func=NAMES.__getitem__,
        required=True,
        label_visibility="collapsed",
        **state.widget("loss-control", loss, lambda new: st.session_state.update(loss=new)),
    )
    log_counts = st.toggle(
        "Log scale, to see the rare draws", True, key="log", persist_state="session"
    )

jobs = [check_jobs.convexity(bundle, calibration, loss, sampling) for bundle in bundles]
studies = [check_jobs.noise(bundle, calibration, loss, sampling) for bundle in bundles]
settings = {"loss": loss, "calibration": calibration} | asdict(sampling)
focus = check_page.picked_job(jobs)
live.watch(jobs, check_page.FIRST_WAIT_SECONDS)


def show_rows() -> None:
    """The paper's two pictures for each model."""
    exports = check_page.Exports("convexity", f"Convexity: {NAMES[loss]}", settings)
    for bundle, job in zip(bundles, jobs, strict=True):
        with check_page.model_row(bundle, [job]):
            if (check := job.result) is None:
                continue
            with st.container(
                horizontal=True, vertical_alignment="center", key=f"finding-{job.id}"
            ):
                st.markdown(findings.convexity(check), width="stretch")
                st.button(
                    "Worst violation",
                    key=f"worst-{job.id}",
                    on_click=check_page.pick,
                    args=(job,),
                    disabled=not check.violated.any(),
                )
            curves, gaps = plots.curves_figure(check), plots.gaps_figure(check, log_counts)
            left, right = st.columns([2, 3], gap="medium")
            with left:
                show_chart(curves, "Five draws' curves with their chords", key=f"curves-{job.id}")
            with right:
                check_page.show_histogram(gaps, job, "The histogram of the midpoint gaps")
            exports.add(bundle, check, curves, gaps)
    if jobs[focus].result and check_page.shows_draw(jobs[focus], jobs):
        with check_page.model_row(bundles[focus], [], "A draw of "):
            show_draw()
    exports.show(jobs)


def show_draw() -> None:
    """One draw of the model whose bar was clicked."""
    bundle, job = bundles[focus], jobs[focus]
    assert job.result is not None
    index, on_test = check_page.choose_draw(job, job.result.gaps, "gap"), None
    with suppress(InputError):  # The section below says so if the test rows lack a class.
        on_test = job.result.curve(index, pool_loss(deploy(bundle, calibration).pool("test"), loss))
    left, right = st.columns([2, 3], gap="medium")
    with left:
        show_chart(plots.draw_figure(job.result, index, on_test), "The draw's curve", key="draw")
    with right:
        priors = dict(
            zip(("Mix q", "Weights p1", "Weights p2"), job.result.draws[index], strict=True)
        )
        show_chart(priors_figure(priors, bundle.class_names, HEIGHT), "The draw's q, p1 and p2")


def show_study() -> None:
    """The test of the paper's explanation."""
    st.subheader("Are the violations just estimation error?", anchor=False)
    st.markdown(
        "The paper supposes so. If they are, then with the same draws evaluated on other rows, at "
        "most about half should recur. They should also get rarer as rows are added.",
        width=900,
    )
    bundle, job = bundles[focus], studies[focus]
    exports = check_page.Exports(
        "convexity-noise", f"Violations and estimation error: {NAMES[loss]}", settings
    )
    with check_page.model_row(bundle, [job]):
        if study := job.result:
            st.markdown(findings.noise(study))
            figures = plots.recurrence_figure(study), plots.rows_figure(study)
            texts = "The violations' gaps on both sets of rows", "Violations by the number of rows"
            for column, figure, text in zip(
                st.columns(2, gap="medium"), figures, texts, strict=True
            ):
                with column:
                    show_chart(figure, text)
            exports.add(bundle, study, *figures)
    exports.show([job])


def show_all() -> None:
    """Everything that fills in."""
    if check_page.picked_job(jobs) != focus:
        st.rerun()  # Another model's bar was clicked, and its study has to be started.
    show_rows()
    show_study()


live.show_live([*jobs, studies[focus]], show_all, check_page.POLL_SECONDS)
with st.expander("The formula", type="compact"):
    st.latex(
        r"h(s) = \ell\big((1-s)\,p_1 + s\,p_2;\ q\big), \qquad "
        r"\text{gap} = h(\tfrac12) - \tfrac{h(0) + h(1)}{2}"
    )
    st.write(
        "Assumption 2 (0-1 loss) and Assumption 6 (surrogate) of Wu et al. need every gap to be at "
        f"most zero. We say *nearly holds* from {NEARLY_CONVEX:.0%} of the draws. The loss is "
        "evaluated on the validation rows, and the interval is Wilson's, for the draws alone."
    )
