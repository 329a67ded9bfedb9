"""The live player: the current race's job, and its curves as the canvas wants them."""

import base64
from typing import Any

import numpy as np
import streamlit as st

from labelshift.arrays import Floats, Ints
from labelshift.data.bundle import Bundle
from labelshift.experiment.race import Race
from labelshift.experiment.settings import Settings
from labelshift.experiment.standings import Standings
from labelshift.plots.panels import Panel, leading_classes, race_panels, triangle_corners
from labelshift.plots.style import learner_pen
from labelshift.ui import state, web
from labelshift.ui.jobs import Job, Steps
from labelshift.ui.live import show_live
from labelshift.ui.text import show_error

_FIRST_WAIT_SECONDS = 0.25
_POLL_SECONDS = 0.4
_N_CLASSES_SHOWN = 4


def current_job(bundle: Bundle) -> Job[Standings]:
    """The job for the visitor's experiment. A changed experiment stops the stale one."""
    wanted = bundle, state.experiment().settings
    if st.session_state.get("job_of") != wanted:
        if "job" in st.session_state:
            st.session_state.job.stop()
        st.session_state.update(job_of=wanted, job=Job(race_steps(*wanted)))
        st.session_state.job.watch(_FIRST_WAIT_SECONDS)
    return st.session_state.job


def race_steps(bundle: Bundle, settings: Settings) -> Steps[Standings]:
    """A race as a job's work."""
    race = Race(bundle, settings)
    for progress in race.run():
        yield progress, race.standings


def show_player(job: Job[Standings], with_mix: bool, fill_screen: bool) -> None:
    """Show the curves so far, and look for more until the job is over."""

    def draw() -> None:
        if job.error:
            show_error(job.error)
            return
        data = {"run": job.id, "progress": job.progress, "stopped": job.stopped}
        race = payload(job.result, with_mix) if job.result else None
        web.mount(
            "player",
            ("canvas", "lines", "weights"),
            data=data | {"race": race, "fillScreen": fill_screen, "withMix": with_mix},
            on_stop_change=job.stop,
            on_resume_change=job.resume,
        )

    show_live([job], draw, _POLL_SECONDS)


def payload(standings: Standings, with_mix: bool) -> dict[str, Any]:
    """The panels, and the true and the played priors of the leading classes."""
    course = standings.course
    shown = leading_classes(course.highest_priors, standings.confusion)[:_N_CLASSES_SHOWN]
    weights = [{"label": "True q", "shares": _pack(course.schedule(course.marks - 1)[:, shown])}]
    weights += [
        {
            "label": lane.entrant.title,
            "colour": learner_pen(lane.entrant.name).colour,
            "shares": _pack(lane.priors[:, shown]),
        }
        for lane in standings.lanes
        if lane.priors is not None
    ]
    return {
        "marks": _pack(course.marks),
        "panels": [_panel(p) for p in race_panels(standings) if with_mix or p.kind != "mix"],
        "classes": [standings.class_names[k] for k in shown],
        "corners": [shown.tolist().index(k) for k in triangle_corners(shown)],
        "nClasses": len(standings.class_names),
        "weights": weights,
    }


def _panel(panel: Panel) -> dict[str, Any]:
    series = [
        {
            "label": line.label,
            **line.pen._asdict(),
            "values": _pack(line.values),
            "band": line.band and [_pack(edge) for edge in line.band],
        }
        for line in panel.series
    ]
    texts = {"title": panel.title, "note": panel.note, "warning": panel.warning}
    ranges = {"range": panel.y_range, "closeRange": panel.close_range}
    return {"kind": panel.kind, **texts, **ranges, "series": series}


def _pack(values: Floats | Ints) -> str:
    return base64.b64encode(np.asarray(values, dtype="<f8").tobytes()).decode()
