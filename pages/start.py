"""Label shift in a minute, and the way into the lessons."""

import streamlit as st

from labelshift import paths
from labelshift.lab.tilt import tilt_hardest_class
from labelshift.plots.tilt import error_figure, mix_figure
from labelshift.ui import state
from labelshift.ui.charts import show_chart
from labelshift.ui.lesson_cards import show_cards
from labelshift.ui.pickers import bundle_title
from labelshift.ui.text import literal

deployment = state.deployment()
bundle, source_prior = deployment.bundle, deployment.classifier.source_prior
with st.spinner("Getting ready"):
    tilt = tilt_hardest_class(deployment)
name = bundle.class_names[tilt.tilted]

st.title("Label shift in a minute", anchor=False)
st.markdown(
    "A classifier learns on one mix of classes, and is deployed on another. Each class still looks "
    "the same; only **how often it comes** has changed. That is label shift. If you know the new "
    "mix, you can win back the lost accuracy without retraining: reweight the model's "
    "probabilities towards the classes that have become common.",
    width=900,
)

with st.container(border=True):
    slider, errors = st.columns(2, gap="large", vertical_alignment="center")
    percent = slider.slider(
        f"Share of **{literal(name)}**, the model's hardest class "
        f"({source_prior[tilt.tilted]:.0%} in training)",
        0,
        100,
        60,
        format="%d%%",
        key="share",
        persist_state="session",
    )
    errors = errors.container(horizontal=True)
    errors.metric("Error, left alone", f"{tilt.unadapted[percent]:.1%}")
    errors.metric("Error, reweighted", f"{tilt.reweighted[percent]:.1%}")
    left, right = st.columns(2, gap="large")
    with left:
        mix = mix_figure(tilt.mixes[percent], source_prior, bundle.class_names)
        show_chart(mix, "The class mix now and in training")
    with right:
        show_chart(error_figure(tilt, percent, name), "Both errors, for every share of the class")
    st.caption(
        literal(bundle_title(bundle.id))
        + ": expected errors on the test rows. The further the mix moves from training, the more "
        "there is to gain."
    )
    with st.expander("The formula", type="compact"):
        st.latex(r"\text{predict}\quad \arg\max_k \; f(x)[k] \, \frac{p[k]}{q_0[k]}")
        st.write(
            "$f(x)$ holds the model's probabilities, $q_0$ is the training mix, and $p$ are the "
            "weights. Here $p$ is the true mix $q$; a learner has to find its own."
        )

st.subheader("The catch: nobody tells you the mix", anchor=False)
st.markdown(
    "No labels arrive, and the true mix q keeps moving, so a learner must choose its weights p "
    "round by round. **FTH** (follow the history) averages its estimates of q; **OGD** (online "
    "gradient descent) nudges p after each row; **Gaptron**, for comparison, is given labels. "
    "Theory bounds their **regret**: how much more they lose per round than the best fixed choice "
    "in hindsight. **Base** never adapts, the **Oracle** is told q, and **Regime**, our own, "
    "remembers earlier mixes. Each lesson is a ready race.",
    width=900,
)
show_cards(["race"])
st.page_link(
    paths.app_root() / "pages/race.py", label="Or draw your own shift", icon=":material/draw:"
)

st.subheader("With labels: inside Gaptron", anchor=False)
st.markdown(
    "Gaptron learns a linear classifier from labels, or from hearing only right or wrong. It "
    "guesses at random exactly where it is unsure, and that buys a remarkably small bound.",
    width=900,
)
show_cards(["gaptron", "abstention"])
st.caption(
    "The papers: for label shift and its numbered assumptions, Wu, Guo, Su and Weinberger, *Online "
    "Adaptation to Label Distribution Shift* (NeurIPS 2021). For Gaptron, van der Hoeven, "
    "*Exploiting the Surrogate Gap in Online Multiclass Classification* (NeurIPS 2020).",
    width=900,
)
