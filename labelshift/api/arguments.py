"""Converting the several forms in which the public functions take bundles, lists and shifts."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from labelshift.data.bundle import Bundle
from labelshift.data.catalog import load_bundle
from labelshift.experiment.streams.shifts import KINDS
from labelshift.experiment.streams.trajectory import Trajectory, parse_trajectory, read_trajectory

BundleLike: TypeAlias = Bundle | str | os.PathLike[str]
ShiftLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


def as_bundle(bundle: BundleLike) -> Bundle:
    """The bundle itself, or the one with this id or path."""
    return bundle if isinstance(bundle, Bundle) else load_bundle(bundle)


def listed(items: str | Iterable[Any]) -> tuple[Any, ...]:
    """The items as a tuple. Text is split at its commas, as on the command line."""
    if isinstance(items, str):
        return tuple(item.strip() for item in items.split(",") if item.strip())
    return tuple(items)


def as_shift(shift: ShiftLike) -> str | Trajectory:
    """Keep a shift's name as it is, and read a trajectory from its path or its content."""
    if isinstance(shift, str):
        is_file = os.path.exists(shift) or shift.lower().endswith(".json")
        if shift.partition(":")[0] in KINDS or not is_file:
            return shift
    if isinstance(shift, str | os.PathLike):
        return read_trajectory(Path(shift))
    return parse_trajectory(shift)
