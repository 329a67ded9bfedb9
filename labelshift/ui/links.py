"""An experiment as the token of a link: a version, a dot, and compressed JSON in base64url.

Every setting is written out, so that a later change of defaults cannot change what a link means.
"""

import base64
import json
import operator
import zlib
from dataclasses import fields
from typing import Any

from labelshift.data.catalog import bundle_paths
from labelshift.data.published import PUBLISHED
from labelshift.errors import InputError
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.streams.trajectory import Trajectory, parse_trajectory
from labelshift.ui.experiment import Experiment, check_offered

PARAMETER = "x"
FORMAT_VERSION = "1"
# The server refuses a request whose head exceeds 64 KiB, and that may hold the address twice.
MAX_TOKEN_LENGTH = 30_000

_MAX_UNPACKED_BYTES = 8 * 1024**2
_DAMAGED = "It is damaged, or was cut short on its way. Ask for it again, and copy all of it."


def encode(experiment: Experiment) -> str:
    """The token, however long."""
    settings = experiment.settings
    content = {field.name: getattr(settings, field.name) for field in fields(settings)}
    if isinstance(settings.shift, Trajectory):
        content["shift"] = settings.shift.document()
    text = json.dumps({"bundle": experiment.bundle_id, **content}, separators=(",", ":"))
    packed = base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")
    return f"{FORMAT_VERSION}.{packed}"


def decode(token: str) -> Experiment:
    """The experiment, if the controls could have made it. A link never names a file."""
    version, _, packed = token.partition(".")
    if version != FORMAT_VERSION:
        is_later = version.isdecimal() and len(version) < 4 and packed
        raise InputError(
            "It is from a later release. Upgrade labelshift." if is_later else _DAMAGED
        )
    try:
        experiment = _experiment(json.loads(_unpack(packed)))
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, zlib.error) as error:
        raise InputError(_DAMAGED) from error
    if experiment.bundle_id not in {*bundle_paths(), *PUBLISHED} and not experiment.needs_upload:
        raise InputError(
            f"It needs the bundle {experiment.bundle_id!r:.80}, which this server does not have. "
            "Open it on the server where it was made."
        )
    check_offered(experiment.settings)
    return experiment


def _unpack(packed: str) -> bytes:
    unpacker = zlib.decompressobj()
    data = unpacker.decompress(base64.urlsafe_b64decode(packed + "=="), _MAX_UNPACKED_BYTES)
    if not unpacker.eof:
        raise InputError(_DAMAGED)
    return data


def _experiment(content: dict[str, Any]) -> Experiment:
    shift, classes = content["shift"], content["classes"]
    settings = RaceConfig(
        shift=shift if isinstance(shift, str) else parse_trajectory(shift),
        learners=tuple(content["learners"]),
        n_rounds=content["n_rounds"],
        seed=content["seed"],
        n_seeds=content["n_seeds"],
        batch_size=content["batch_size"],
        classes=None if classes is None else tuple(map(operator.index, classes)),
        calibration=content["calibration"],
        stream_from=content["stream_from"],
        ogd_step_scale=content["ogd_step_scale"],
        gaptron_step_scale=content["gaptron_step_scale"],
    )
    return Experiment(str(content["bundle"]), settings)
