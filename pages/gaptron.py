"""Gaptron's seven settings: their bounds, why they work, and how regret grows."""

from typing import Any

import streamlit as st

from labelshift.lab.gaptron_run import GaptronResult, run_gaptron
from labelshift.plots.lab_panels import gaptron_panels
from labelshift.ui import gaptron_sections, lab_controls, player, presenting
from labelshift.ui.jobs import steps_of
from labelshift.ui.lesson_cards import show_lesson
from labelshift.ui.pickers import bundle_title
from labelshift.ui.sharing import own_job
from labelshift.ui.text import literal

with st.sidebar:
    config = lab_controls.trial_controls()
job = own_job("gaptron-job", config, lambda: steps_of(lambda: run_gaptron(config)))


def content(result: GaptronResult) -> dict[str, Any]:
    """What the player draws."""
    plane = {"plane": player.plane_content(result)} if result.config.stream == "plane" else {}
    return player.panel_content(result.marks, gaptron_panels(result)) | plane


with st.container(horizontal=True, vertical_alignment="center", key="heading"):
    st.title("Gaptron", anchor=False, width="content")
    stream = "A synthetic stream"
    if config.source:
        bundle, shift = config.source[0], config.source[1].shift
        name = shift if isinstance(shift, str) else "drawn"
        stream = f"{bundle_title(bundle.id)}, under the Race page's {name} shift"
    feedback = "only right or wrong" if config.setting.bandit else "every label"
    st.caption(f"{literal(stream)}; Gaptron is told {feedback}", width="stretch")
    folded = presenting.show_switches()
with st.container():
    show_lesson("gaptron")
st.container(key="introduction").markdown(
    "Gaptron learns a linear classifier, and guesses at random where it is unsure. Its **regret** "
    "is its mistakes minus the loss of a **comparator**, fixed weights chosen in hindsight. Van "
    "der Hoeven (2020) bounds it by an **allowance**, in seven settings.",
    width=900,
)
lab_controls.setting_controls()
player.show_player(job, content, fill_screen=folded)

# The last finished outcome stays up meanwhile, so that the page does not jump under the slider.
if job.finished or job.error or job.stopped:
    st.session_state.result = job.result if job.finished else None
result = st.session_state.get("outcome")
with st.container(key="notices"):
    if result:
        st.subheader("What to notice", anchor=False)
        st.markdown("\n".join(f"- {sentence}" for sentence in gaptron_sections.notices(result)))
st.subheader("Why it works", anchor=False)
st.markdown(
    "A surrogate loss overstates a mistake. Gaptron guesses at random just where that slack "
    "can pay for its steps; what is left over is the **surrogate gap**. While no gap is above "
    "zero, the allowance bounds the regret. Raise the step until the gap crosses zero.",
    width=900,
)
with st.container(width=480):
    lab_controls.step_slider()
with st.container(key="gaps-and-table"):
    if result:
        gaptron_sections.show_gaps(result)
        gaptron_sections.show_table(result)
        gaptron_sections.show_scaling(result.config.row)
if job.running:
    st.html("<style>.st-key-notices, .st-key-gaps-and-table { opacity: 0.4; }</style>")
