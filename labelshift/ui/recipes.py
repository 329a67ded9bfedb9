"""The Python and the command that give an experiment's numbers."""

import json
import shlex
from dataclasses import fields
from typing import Any

from labelshift.ui.experiment import UPLOAD_PREFIX, Experiment

TRAJECTORY_FILE = "trajectory.json"
UPLOAD_FILE = "mine.npz"

_FLAGS = {"n_rounds": "rounds", "n_seeds": "seeds", "batch_size": "batch"}
_ALWAYS_SHOWN = ("shift", "learners", "n_rounds", "seed")


def bundle_argument(bundle_id: str) -> str:
    """What a program calls the bundle. An upload has no id outside its visit."""
    return UPLOAD_FILE if bundle_id.startswith(UPLOAD_PREFIX) else bundle_id


def python_code(experiment: Experiment) -> str:
    """A short program."""
    arguments = [f"{name}={json.dumps(value)}" for name, value in _arguments(experiment).items()]
    lines = "".join(
        f"    {line},\n" for line in (json.dumps(bundle_argument(experiment.bundle_id)), *arguments)
    )
    return f"import labelshift as ls\n\nresult = ls.race(\n{lines})\nprint(result.summary())"


def command_line(experiment: Experiment, class_names: tuple[str, ...]) -> str:
    """One command for a shell."""
    arguments = _arguments(experiment)
    if "classes" in arguments:
        # The command reads text as a name first, so names are exact; only a comma needs an index.
        arguments["classes"] = [
            str(k) if "," in class_names[k] else class_names[k] for k in arguments["classes"]
        ]
    words = ["labelshift", "race", bundle_argument(experiment.bundle_id)]
    for name, value in arguments.items():
        text = ",".join(value) if isinstance(value, list | tuple) else str(value)
        words += [f"--{_FLAGS.get(name, name).replace('_', '-')}", text]
    return shlex.join(words)


def _arguments(experiment: Experiment) -> dict[str, Any]:
    settings = experiment.settings
    arguments = {
        field.name: getattr(settings, field.name)
        for field in fields(settings)
        if field.name in _ALWAYS_SHOWN or getattr(settings, field.name) != field.default
    }
    if not isinstance(settings.shift, str):
        arguments["shift"] = TRAJECTORY_FILE
        arguments.pop("classes", None)
    if settings.is_recorded:
        del arguments["n_rounds"]
    return arguments
