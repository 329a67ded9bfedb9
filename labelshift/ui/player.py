"""The live player: a visitor's job, and its curves as the canvas wants them."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.data.bundle import Bundle
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.races.race import Race
from labelshift.experiment.races.results import Results
from labelshift.lab.gaptron_run import GaptronResult
from labelshift.plots.dates import date_labels, date_ticks
from labelshift.plots.panels import Panel, leading_classes, race_panels, triangle_corners
from labelshift.plots.style import PLANE_COLOURS, learner_pen
from labelshift.ui import state, web
from labelshift.ui.jobs import Steps
from labelshift.ui.live import show_live
from labelshift.ui.sharing import Seat, own_job
from labelshift.ui.text import show_error

_Result = TypeVar("_Result")

_POLL_SECONDS = 0.4
_N_CLASSES_SHOWN = 4
_N_POINTS_SHOWN = 300


def current_job(bundle: Bundle) -> Seat[Results]:
    """The job for the visitor's race."""
    wanted = bundle, state.experiment().race_settings(bundle)
    return own_job("job", wanted, lambda: race_steps(*wanted))


def race_steps(bundle: Bundle, settings: RaceConfig) -> Steps[Results]:
    """A race as a job's work."""
    race = Race(bundle, settings)
    for progress in race.run():
        yield progress, race.results


def show_player(
    job: Seat[_Result],
    content: Callable[[_Result], dict[str, Any]],
    with_mix: bool = False,
    fill_screen: bool = False,
) -> None:
    """Show the curves so far, and look for more until the job is over."""

    def draw() -> None:
        if job.error:
            show_error(job.error)
            return
        data = {"run": job.id, "progress": job.progress, "stopped": job.stopped}
        race = content(job.result) if job.result else None
        web.mount(
            "player",
            data=data | {"race": race, "fillScreen": fill_screen, "withMix": with_mix},
            on_stop_change=job.stop,
            on_resume_change=job.resume,
        )

    show_live([job], draw, _POLL_SECONDS)


def race_content(results: Results, with_mix: bool) -> dict[str, Any]:
    """The panels, and the true and the played priors of the leading classes."""
    scenario, dates = results.scenario, results.scenario.dates
    shown = leading_classes(scenario.highest_priors, results.confusion)
    corners = triangle_corners(shown)
    shown = np.sort(shown if len(shown) <= _N_CLASSES_SHOWN + 1 else shown[:_N_CLASSES_SHOWN])
    truth = "Label frequencies" if scenario.replay else "True q"
    weights = [{"label": truth, "shares": _pack(scenario.schedule(scenario.marks - 1)[:, shown])}]
    weights += [
        {
            "label": result.spec.title,
            "colour": learner_pen(result.spec.name).colour,
            "shares": _pack(result.priors[:, shown]),
        }
        for result in results.learners
        if result.priors is not None
    ]
    return {
        **panel_content(
            scenario.marks, [p for p in race_panels(results) if with_mix or p.kind != "mix"]
        ),
        "classes": [results.class_names[k] for k in shown],
        "corners": [shown.tolist().index(k) for k in corners],
        "nClasses": len(results.class_names),
        "weights": weights,
        "recorded": results.config.is_recorded,
        "dates": None
        if dates is None
        else {"ticks": date_ticks(dates), "labels": date_labels(dates, scenario.marks)},
    }


def panel_content(marks: Ints, panels: Sequence[Panel]) -> dict[str, Any]:
    """Panels alone."""
    return {"marks": _pack(marks), "panels": [_panel(panel) for panel in panels]}


def plane_content(result: GaptronResult) -> dict[str, Any]:
    """Some of the plane's points, and the first seed's weights at each mark."""
    run = result.runs[0]
    inputs, labels = run.examples.inputs[:_N_POINTS_SHOWN], run.examples.labels[:_N_POINTS_SHOWN]
    return {
        "points": _pack(inputs[:, :2] / inputs[:, 2:]),
        "labels": labels.tolist(),
        "weights": _pack(run.weights * inputs[0, 2]),
        "colours": PLANE_COLOURS[: run.scale.n_classes],
        "loss": result.config.setting.loss.name,
        "exploration": run.state.exploration,
    }


def _panel(panel: Panel) -> dict[str, Any]:
    series = [
        {
            "label": line.label,
            **line.pen._asdict(),
            "values": _pack(line.values),
            "tinted": line.tinted,
            "band": line.band and [_pack(edge) for edge in line.band],
        }
        for line in panel.series
    ]
    texts = {"title": panel.title, "note": panel.note, "warning": panel.warning}
    ranges = {"range": panel.y_range, "closeRange": panel.close_range}
    return {"kind": panel.kind, "unit": panel.unit, **texts, **ranges, "series": series}


def _pack(values: Floats | Ints) -> str:
    return base64.b64encode(np.asarray(values, dtype="<f8").tobytes()).decode()
