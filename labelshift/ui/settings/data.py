"""The settings of the pages about data: Start, Data and model, and Your data."""

from dataclasses import dataclass
from typing import Any, Self

from labelshift.core.calibration import METHODS
from labelshift.learners.roster import offered
from labelshift.learners.spec import Feedback
from labelshift.tables.hints import PERIOD_UNITS
from labelshift.ui.settings.base import Call, Inputs, Settings, one_of, some_of

EXAMPLE_FILES = ("validation.csv", "log.csv")


@dataclass(frozen=True)
class StartSettings(Settings):
    """`percent` is the share of the hardest class."""

    name = "start"

    percent: int = one_of(range(101), 60)


@dataclass(frozen=True)
class DataSettings(Settings):
    name = "data"


@dataclass(frozen=True)
class YourDataSettings(Settings):
    """Nothing of a visitor's files is a setting, so none of it can get into a link."""

    name = "your_data"
    share_note = (
        f"The command reads {' and '.join(EXAMPLE_FILES)}: download the example's, or use your "
        "own. A link never holds your files. If you corrected how their columns were read, add "
        "the same corrections as flags; `labelshift adapt --help` lists them."
    )

    example: int = one_of((0, 1), 0, display=True)
    learner: str = one_of(offered(lambda spec: spec.feedback is Feedback.UNLABELLED), "regime")
    calibration: str = one_of(METHODS, "bcts")
    period: str = one_of(("", *PERIOD_UNITS), "")
    shown: tuple[int, ...] | None = some_of(range(1_000_000), None, 6, display=True)

    def changed(self, **values: Any) -> Self:
        """Another example has other classes."""
        return super().changed(**{"shown": None} | values if "example" in values else values)

    def calls(self, inputs: Inputs) -> list[Call]:
        return [Call(f"adapt {' '.join(EXAMPLE_FILES)}", (), self.arguments())]
