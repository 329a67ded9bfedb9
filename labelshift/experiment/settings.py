"""Everything that decides a race's numbers, apart from the bundle."""

from dataclasses import dataclass
from numbers import Real

from labelshift.core.calibration import check_method
from labelshift.errors import InputError, whole_number
from labelshift.experiment.trajectory import Trajectory
from labelshift.learners.roster import find_entrant

MAX_ROUNDS = 10_000_000
MAX_ROWS = 100_000_000
MAX_SEED = 2**32 - 1
STEP_SCALE_RANGE = (1e-4, 1e4)
POOLS = ("test", "validation")


@dataclass(frozen=True)
class Settings:
    """The arguments of `labelshift.race`, checked. A shift given as text is never a path."""

    shift: str | Trajectory = "periodic:1000"
    learners: tuple[str, ...] = ("fth", "ogd", "gaptron")
    n_rounds: int = 10_000
    seed: int = 0
    n_seeds: int = 1
    batch_size: int = 1
    classes: tuple[str | int, ...] | None = None
    calibration: str = "temperature"
    stream_from: str = "test"
    ogd_step_scale: float = 1.0
    gaptron_step_scale: float = 1.0

    def __post_init__(self) -> None:
        for field, what, least, most in (
            ("n_rounds", "The number of rounds T", 1, MAX_ROUNDS),
            ("batch_size", "The batch size", 1, 10_000),
            ("n_seeds", "The number of seeds", 1, 1_000),
            ("seed", "The seed", 0, MAX_SEED),
        ):
            object.__setattr__(self, field, whole_number(what, getattr(self, field), least, most))
        if self.n_rounds * self.batch_size > MAX_ROWS:
            raise InputError(
                f"{self.n_rounds:,} rounds of {self.batch_size:,} rows are more than the "
                f"{MAX_ROWS:,} rows that a stream may hold. Lower the rounds or the batch size."
            )
        if not self.learners:
            raise InputError("The list of learners is empty. Name at least one, such as fth.")
        for name in self.learners:
            find_entrant(name)
        if self.classes is not None and len(self.classes) != 2:
            raise InputError(
                f"The classes are {list(self.classes)}. Give exactly two, by name or by index."
            )
        check_method(self.calibration)
        if self.stream_from not in POOLS:
            raise InputError(f"Cannot stream from {self.stream_from!r}. Choose test or validation.")
        _check_step_scale("OGD", self.ogd_step_scale)
        _check_step_scale("Gaptron", self.gaptron_step_scale)


def _check_step_scale(owner: str, scale: object) -> None:
    least, most = STEP_SCALE_RANGE
    if not isinstance(scale, Real) or not least <= float(scale) <= most:
        raise InputError(
            f"{owner}'s step scale is {scale!r}. Give a multiple of the theory's step, "
            f"from {least:g} to {most:g}."
        )
