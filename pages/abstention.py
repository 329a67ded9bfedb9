"""AdaHedge with the right to abstain."""

import streamlit as st

from labelshift.lab.abstention import ERROR_RATES, run_abstention
from labelshift.plots.gaptron import rounds_figure
from labelshift.plots.lab_panels import abstention_panels
from labelshift.plots.style import learner_pen
from labelshift.ui import lab_controls, player, presenting
from labelshift.ui.charts import show_chart
from labelshift.ui.jobs import steps_of
from labelshift.ui.lesson_cards import show_lesson
from labelshift.ui.pickers import dataset_title, model_title
from labelshift.ui.sharing import own_job
from labelshift.ui.text import literal

with st.sidebar:
    config = lab_controls.jury_controls()
job = own_job("abstention-job", config, lambda: steps_of(lambda: run_abstention(config)))

if config.models:
    bundles, pair, _ = config.models
    names = [model_title(bundle.id) for bundle in bundles]
    first, second = (bundles[0].class_names[k] for k in pair)
    experts = f"{len(names)} models of {dataset_title(bundles[0].id)}, on {first} against {second}"
else:
    names = [f"Expert {number + 1}" for number in range(config.n_experts)]
    rates = " up to ".join(f"{rate:.0%}" for rate in ERROR_RATES)
    experts = f"{len(names)} simulated experts, who err on {rates}"

with st.container(horizontal=True, vertical_alignment="center", key="heading"):
    st.title("Abstention", anchor=False, width="content")
    st.caption(literal(experts), width="stretch")
    folded = presenting.show_switches()
with st.container():
    show_lesson("abstention")
st.container(key="introduction").markdown(
    "Experts vote yes or no, and a mistake costs 1. The learner may pass at a smaller cost, and "
    "does so as often as the weighted vote is split. If passing is cheaper than a coin toss, its "
    "regret has a bound that **does not grow with the rounds**.",
    width=900,
)
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    st.slider(
        "Cost of abstaining",
        0.0,
        0.5,
        step=0.01,
        width=420,
        **lab_controls.tied("abstention", "cost"),
    )
    st.toggle("Let it vary between that and zero", **lab_controls.tied("abstention", "varying"))
player.show_player(
    job,
    lambda done: player.panel_content(done.marks, abstention_panels(done, names)),
    fill_screen=folded,
)

if job.finished and (result := job.result):
    report = result.report()
    tighter = "variance" if report["bound"] == report["variance_bound"] else "cost"
    st.subheader("What to notice", anchor=False)
    st.markdown(
        f"- Regret ends at **{report['regret']:,.1f}**, against "
        f"**{report['adahedge_regret']:,.1f}** "
        "for plain AdaHedge on the same advice.\n"
        f"- With abstention the bound is **{report['bound']:,.1f}**; here the one by {tighter} "
        f"is the tighter.\n"
        f"- It abstains in **{report['abstention_rate']:.1%}** of the rounds."
    )
    colour = learner_pen("abstention").colour
    gaps = rounds_figure(result.gaps, "Each round's abstention gap, under the first seed", colour)
    show_chart(gaps, "The histogram of every round's abstention gap")

with st.expander("The formulas", type="compact"):
    st.latex(
        r"\text{regret} \le \min\Big\{ \frac{\ln n}{1 - 2c},\ 2\sqrt{V \ln n} \Big\} "
        r"+ \tfrac{4}{3} \ln n + 2"
    )
    st.latex(r"\text{gap} = (1 - b)\,[\text{wrong}] + b\,c_t + (1 - 2c)\,v - h")
    st.write(
        "Theorem 7 and Lemma 3 of van der Hoeven (2020), for $n$ experts and the largest cost $c$. "
        r"The learner abstains with probability $b = 1 - |\text{vote}|$. $h$ and $v$ are the "
        "weighted mean and variance of the experts' losses, and $V$ is the sum of $v$. A model's "
        "advice is the difference of its probabilities for the two classes, over their sum."
    )
