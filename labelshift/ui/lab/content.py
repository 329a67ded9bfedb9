"""A Gaptron run as the player draws it."""

from typing import Any

from labelshift.lab.gaptron_run import GaptronResult
from labelshift.plots.lab_panels import gaptron_panels
from labelshift.plots.style import PLANE_COLOURS
from labelshift.ui.common.player import pack, panel_content

_N_POINTS_SHOWN = 300


def gaptron_content(result: GaptronResult) -> dict[str, Any]:
    """The panels, and for the two-dimensional stream the plane."""
    plane = {"plane": _plane(result)} if result.config.stream == "plane" else {}
    return panel_content(result.marks, gaptron_panels(result)) | plane


def _plane(result: GaptronResult) -> dict[str, Any]:
    """Some of the plane's points, and the first seed's weights at each mark."""
    run = result.runs[0]
    inputs, labels = run.examples.inputs[:_N_POINTS_SHOWN], run.examples.labels[:_N_POINTS_SHOWN]
    return {
        "points": pack(inputs[:, :2] / inputs[:, 2:]),
        "labels": labels.tolist(),
        "weights": pack(run.weights * inputs[0, 2]),
        "colours": PLANE_COLOURS[: run.scale.n_classes],
        "loss": result.config.setting.loss.name,
        "exploration": run.state.exploration,
    }
