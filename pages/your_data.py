"""A visitor's own model: has the mix moved, is it label shift, and is correcting worth it?"""

import streamlit as st

from labelshift.learners.roster import find_learner
from labelshift.monitor.analysis import Options, analyse
from labelshift.monitor.examples import EXAMPLES, example_readings
from labelshift.plots.style import CALIBRATIONS
from labelshift.tables.hints import PERIOD_UNITS
from labelshift.tables.rows import Reading
from labelshift.ui.experiment import LEARNERS
from labelshift.ui.jobs import steps_of
from labelshift.ui.live import show_live
from labelshift.ui.log_view import show_analysis
from labelshift.ui.own_model import show_adoption
from labelshift.ui.sharing import own_job
from labelshift.ui.text import literal, show_error
from labelshift.ui.uploads import REMEDIES, show_reading, show_uploader

with st.sidebar:
    learners = [name for name in LEARNERS if find_learner(name).is_label_free and name != "base"]
    learner = st.selectbox(
        "Corrected by",
        learners,
        learners.index("regime"),
        lambda name: find_learner(name).title,
        help="It corrects each row by what it has learned from the earlier ones.",
        key="log-learner",
        persist_state="session",
    )
    calibration = st.selectbox(
        "Calibration",
        list(CALIBRATIONS),
        2,
        CALIBRATIONS.__getitem__,
        key="log-calibration",
        persist_state="session",
    )
    period = st.selectbox(
        "Period",
        ("automatic", *PERIOD_UNITS),
        format_func=str.capitalize,
        help="For a log with dates. Another is cut into blocks of rows.",
        key="log-period",
        persist_state="session",
    )
    st.caption(
        "Your files stay in this tab's session. No other visitor sees them, and they are not saved."
    )

st.title("Your data", anchor=False)
left, right = st.columns(2)
with left:
    first = show_uploader(
        "val",
        "**Validation table:** true labels, and a score for each class",
        "Rows that the model was not trained on.",
    )
with right:
    second = show_uploader(
        "test",
        "**Log:** the same scores since deployment, perhaps with dates",
        "It needs no labels.",
    )

validation: Reading | str
log: Reading | str = ""
about = ""
if first.name or second.name:
    validation = first.read()
    log = second.read(validation) if isinstance(validation, Reading) else second.problem
    problems = [outcome for outcome in (validation, log) if isinstance(outcome, str) and outcome]
    with st.container():
        for problem in problems:
            show_error(problem)
        read = [literal(each.summary()) for each in (validation, log) if isinstance(each, Reading)]
        st.caption("  \n".join(read))
    if first.table or second.table:
        with st.expander(
            "How the columns were read, and how to correct that", bool(problems) or not second.name
        ):
            for column, slot, outcome in zip(
                st.columns(2), (first, second), (validation, log), strict=True
            ):
                with column:
                    show_reading(slot, outcome, is_log=slot is second)
    if isinstance(validation, Reading):
        show_adoption(validation, log if isinstance(log, Reading) else None)
        for warning in () if isinstance(log, Reading) else validation.warnings:
            st.warning(literal(warning.worded(REMEDIES)))
    if not first.name:
        st.info("Now add the validation table. It shows how the model treats each class.")
    elif not second.name and not problems:
        st.info("Add a log to see whether its class mix has moved, and to correct it.")
else:
    with st.container(horizontal=True, vertical_alignment="center", key="example"):
        title = st.pills(
            "Example",
            list(EXAMPLES),
            default=next(iter(EXAMPLES)),
            required=True,
            label_visibility="collapsed",
        )
        about, files = EXAMPLES[title]
        st.caption(f"An example, until you upload. {about}", width="stretch")
        for index, name in enumerate(("validation.csv", "log.csv")):
            st.download_button(
                name,
                files()[index],
                name,
                "text/csv",
                icon=":material/download:",
                on_click="ignore",
                type="tertiary",
            )
    validation, log = example_readings(title)

if isinstance(validation, Reading) and isinstance(log, Reading):
    is_dated = log.times is not None and log.times.dtype.kind == "M"
    wanted = (
        validation,
        log,
        Options(learner, calibration, period if is_dated and period in PERIOD_UNITS else None),
    )
    job = own_job(
        "log-job", wanted, lambda: steps_of(lambda: analyse(*wanted)), private=bool(first.name)
    )
    if job.error:
        show_error(job.error)
    elif job.finished and job.result:
        show_analysis(job.result, job.id, about and f"An example. {about}")
    else:
        show_live([job], lambda: st.progress(job.progress, "Estimating and correcting"), 0.3)
