"""Online learners racing their regret bounds under label shift.

The names in `__all__` are the public interface. The subpackages are internal and may change.
"""

from typing import TYPE_CHECKING

from labelshift.api.racing import RaceResult, race
from labelshift.api.sweeping import sweep
from labelshift.data.bundle import Bundle
from labelshift.data.catalog import load_bundle
from labelshift.errors import InputError

if TYPE_CHECKING:
    from labelshift.api.adapter import Adapter

__all__ = ["Adapter", "Bundle", "InputError", "RaceResult", "load_bundle", "race", "sweep"]


def __getattr__(name: str) -> "type[Adapter]":
    """The adapter brings pandas with it, which would slow down every command's start."""
    if name != "Adapter":
        raise AttributeError(f"module 'labelshift' has no attribute {name!r}")
    from labelshift.api.adapter import Adapter

    return Adapter
