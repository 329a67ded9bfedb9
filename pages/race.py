"""Draw the shift, and watch the learners race their bounds."""

import streamlit as st

from labelshift.ui import dialogs, keyframes, presenting, state
from labelshift.ui.assumptions import show_assumptions
from labelshift.ui.controls import show_controls
from labelshift.ui.editor import current_trajectory, describe_recording, show_editor, show_presets
from labelshift.ui.lesson_cards import show_lesson
from labelshift.ui.pickers import bundle_title
from labelshift.ui.player import current_job, race_content, show_player
from labelshift.ui.results import show_exports, show_results
from labelshift.ui.share import show_share
from labelshift.ui.text import literal

deployment = state.deployment()
job = current_job(deployment.bundle)
with st.sidebar:
    show_controls(deployment)

with st.container(horizontal=True, vertical_alignment="center", key="heading"):
    st.title("Race", anchor=False, width="content")
    st.caption(literal(bundle_title(deployment.bundle.id)), width="stretch")
    folded = presenting.show_switches()
    dialogs.button("Share", ":material/link:", show_share)

# These containers hold their places, so that the editor and the player are never rebuilt.
with st.container():
    show_lesson("race")
is_recorded = state.experiment().settings.is_recorded
with st.container(key="shift", gap="xsmall"):
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="presets"):
        show_presets()
        if not is_recorded:
            st.space("stretch")
            dialogs.button("Table", ":material/table:", keyframes.show_table)
            dialogs.button("File", ":material/swap_vert:", keyframes.show_file)
    if is_recorded:
        st.caption(describe_recording(deployment.bundle))
        with_mix = True
    else:
        acknowledged, trajectory = state.visit().acknowledged, current_trajectory(deployment)
        show_editor(deployment, trajectory, acknowledged)
        with_mix = folded or trajectory.repeat > 1
show_player(job, lambda results: race_content(results, with_mix), with_mix, fill_screen=folded)

with st.container():
    if job.finished and job.result:
        show_results(job.result)
        if any(result.bound and not result.spec.is_supervised for result in job.result.learners):
            show_assumptions(deployment)
        show_exports(job.result)
dialogs.show_open()
