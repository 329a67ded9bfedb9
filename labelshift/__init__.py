"""Online learners racing their regret bounds under label shift.

The names in `__all__` are the public interface. The subpackages are internal and may change.
"""

from labelshift.api.racing import RaceResult, race
from labelshift.api.sweeping import sweep
from labelshift.data.bundle import Bundle
from labelshift.data.catalog import load_bundle
from labelshift.errors import InputError

__all__ = ["Bundle", "InputError", "RaceResult", "load_bundle", "race", "sweep"]
