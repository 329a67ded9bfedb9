"""Theorem 1: the class mix can be estimated without bias from predictions alone."""

import streamlit as st

from labelshift.experiment.races.config import POOLS
from labelshift.plots.estimator import distance_figure, share_figure
from labelshift.ui import check_jobs, check_page, findings, live, state
from labelshift.ui.charts import show_chart
from labelshift.ui.comparison import choose_bundles
from labelshift.ui.text import literal

bundles = choose_bundles()
n_rounds = st.sidebar.select_slider(
    "Rounds",
    (1_000, 10_000, 100_000, 1_000_000),
    100_000,
    "{:,}".format,
    key="estimator-rounds",
    persist_state="session",
)
stream_from = st.sidebar.selectbox(
    "Stream from",
    POOLS,
    POOLS.index("validation"),
    lambda pool: f"{pool.capitalize()} rows",
    help="The confusion matrix is exact for the validation rows. On the test rows its own error "
    "leaves a small bias that no number of rounds removes.",
    key="estimator-pool",
    persist_state="session",
)
seed, calibration = check_page.choose_seed(), state.experiment().settings.calibration

st.title("Can the mix be found without labels?", anchor=False)
st.markdown(
    "Counting the model's predictions gives the wrong mix, however long you count: its mistakes "
    "leak from common classes into rare ones. Undoing the confusion matrix removes that bias, at "
    "the price of noise. Blur two classes together to see the price rise.",
    width=900,
)
blur = st.select_slider(
    "Blur between the two most confused classes",
    (0.0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99),
    0.0,
    lambda chance: f"{chance:.0%}" if chance else "none",
    help="The chance that a prediction of either class is replaced by a coin toss between the two. "
    "At 100% the confusion matrix would be singular.",
    key="blur",
    persist_state="session",
    width=480,
)

pairs = [
    [
        check_jobs.estimator(bundle, calibration, n_rounds, seed, chance, stream_from)
        for chance in (blur, 0.0)
    ]
    for bundle in bundles
]
jobs = list(dict.fromkeys(job for pair in pairs for job in pair))
live.watch(jobs, check_page.FIRST_WAIT_SECONDS)


def show_rows() -> None:
    """One class's share, and the distance over all classes, for each model."""
    exports = check_page.Exports(
        "estimator",
        "The estimate of the class mix",
        {"calibration": calibration, "seed": seed, "stream_from": stream_from},
    )
    for bundle, (job, unblurred) in zip(bundles, pairs, strict=True):
        with check_page.model_row(bundle, [job]):
            if (check := job.result) is None:
                continue
            st.markdown(findings.estimator(check))
            first, second = (bundle.class_names[k] for k in check.pair)
            share = share_figure(check, first)
            distance = distance_figure(check, unblurred.result if blur else None)
            left, right = st.columns(2, gap="medium")
            with left:
                show_chart(share, "The dominant class's estimated share", key=f"share-{job.id}")
            with right:
                show_chart(distance, "The distance from the true mix", key=f"distance-{job.id}")
            st.caption(
                f"A constant mix in which {literal(first)} has {check.mix.max():.0%}. The model "
                f"confuses it most with {literal(second)}."
            )
            exports.add(bundle, check, share, distance, blur=blur)
    exports.show(jobs)


live.show_live(jobs, show_rows, check_page.POLL_SECONDS)
with st.expander("The formula", type="compact"):
    st.latex(
        r"\hat q_t = (C^\top)^{-1} e_{f(x_t)}, \qquad \varepsilon_t = 2c\sqrt{\frac{\ln T}{t}}"
    )
    st.write(
        "By Theorem 1 of Wu et al., each estimate is unbiased. By the proof of Theorem 3, every "
        r"class's running mean stays within $\varepsilon_t$ of the truth, and so the whole mix "
        r"within $\sqrt{M}\,\varepsilon_t$, with probability at least $1 - 2MT^{-7}$. Here $c$ is "
        "twice the largest absolute entry of the inverse of $C$."
    )
