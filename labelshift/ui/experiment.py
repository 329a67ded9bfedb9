"""What a visitor has set up, and the most that the controls let anyone ask for."""

from dataclasses import dataclass, field, replace
from typing import Any

from labelshift.data.bundle import Bundle
from labelshift.data.catalog import DEFAULT_BUNDLE
from labelshift.errors import InputError
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.streams.replay import all_rounds
from labelshift.experiment.streams.shifts import RECORDED
from labelshift.experiment.streams.trajectory import Trajectory

# Links are checked against these, so a choice may be added but never taken away.
ROUNDS = (
    100,
    200,
    500,
    1_000,
    2_000,
    5_000,
    10_000,
    20_000,
    50_000,
    100_000,
    200_000,
    500_000,
    1_000_000,
)
BATCH_SIZES = (1, 2, 5, 10, 20, 50, 100)
STEP_SCALES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
PERIODS = (10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000)
BASES = (2, 3, 5, 10)
LEARNERS = (
    *("base", "fth", "window:10", "window:100", "window:1000", "window:10000", "ogd", "ogd-fd"),
    *("flh-ftl", "flh-ftl:1", "regime"),
    *("gaptron", "gaptron-bandit", "gaptron:1", "gaptron:2", "gaptron:4", "gaptron:5"),
    *("gaptron:7", "oracle", "mean-prior", "best-fixed"),
)
SHIFTS = (
    *("constant", "monotone", "sine", "bernoulli", RECORDED),
    *(f"periodic:{period}" for period in PERIODS),
    *(f"exponential:{base}" for base in BASES),
)
UPLOAD_PREFIX = "upload:"
MAX_SEEDS = 10
MAX_ROWS = 10_000_000
MAX_KEYFRAMES = 2_000


@dataclass(frozen=True)
class Experiment:
    """A bundle's id with a race's settings: all that a link holds."""

    bundle_id: str = DEFAULT_BUNDLE
    settings: RaceConfig = field(default=RaceConfig(learners=("base", *RaceConfig.learners)))

    @property
    def needs_upload(self) -> bool:
        """Whether its bundle is one visitor's own."""
        return self.bundle_id.startswith(UPLOAD_PREFIX)

    def changed(self, **settings: Any) -> "Experiment":
        """A copy with other settings."""
        if settings.get("shift") == RECORDED:
            settings["stream_from"] = "test"
        return replace(self, settings=replace(self.settings, **settings))

    def race_settings(self, bundle: Bundle) -> RaceConfig:
        """What runs. A recorded stream is replayed whole, and the rounds wait for another shift."""
        if not self.settings.is_recorded:
            return self.settings
        return replace(self.settings, n_rounds=all_rounds(bundle, self.settings.batch_size))


def check_offered(settings: RaceConfig) -> None:
    """Refuse settings that the controls cannot reach."""
    shift = settings.shift
    if isinstance(shift, Trajectory):
        check_keyframes(shift)
    for what, offered in (
        ("shift", isinstance(shift, Trajectory) or shift in SHIFTS),
        ("number of rounds", settings.n_rounds in ROUNDS),
        ("batch size", settings.batch_size in batch_sizes(settings.n_rounds)),
        ("number of seeds", settings.n_seeds <= MAX_SEEDS),
        ("step size", {settings.ogd_step_scale, settings.gaptron_step_scale} <= {*STEP_SCALES}),
        (
            "list of learners",
            sorted(settings.learners) == sorted({*settings.learners} & {*LEARNERS}),
        ),
    ):
        if not offered:
            raise InputError(f"It asks for a {what} that the controls do not offer.")


def check_keyframes(trajectory: Trajectory) -> None:
    """Refuse a trajectory too detailed for the editor."""
    if len(trajectory.times) > MAX_KEYFRAMES:
        raise InputError(
            f"The trajectory has {len(trajectory.times):,} keyframes, and the app takes "
            f"{MAX_KEYFRAMES:,}. Use fewer, or run it with labelshift race."
        )


def batch_sizes(n_rounds: int) -> list[int]:
    """The batch sizes that keep a stream of this length within the limit."""
    return [size for size in BATCH_SIZES if size * n_rounds <= MAX_ROWS]
