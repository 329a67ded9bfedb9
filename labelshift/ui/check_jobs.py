"""The checks as jobs. They are cached for all visitors, so each is computed once."""

from collections.abc import Iterator
from functools import lru_cache

from labelshift.checks.common import Sampling
from labelshift.checks.convexity import (
    Convexity,
    NoiseStudy,
    check_convexity,
    pool_loss,
    study_noise,
)
from labelshift.checks.estimator import Estimation, check_estimator
from labelshift.checks.lipschitz import Lipschitz, check_lipschitz
from labelshift.checks.symmetry import Symmetry, check_symmetry
from labelshift.data.bundle import Bundle
from labelshift.experiment.deployment import deploy
from labelshift.lab.scaling import Scaling, study_scaling
from labelshift.learners.gaptron_settings import SETTINGS
from labelshift.ui.jobs import Job, steps_of

# Room for a grid of every shipped bundle under a few settings.
_cached = lru_cache(maxsize=32)


@_cached
def convexity(bundle: Bundle, calibration: str, loss: str, sampling: Sampling) -> Job[Convexity]:
    """The midpoint gaps on the validation rows."""

    def check() -> Iterator[Convexity]:
        pool = deploy(bundle, calibration).pool("validation")
        return check_convexity(pool_loss(pool, loss), pool.n_classes, sampling)

    return Job(steps_of(check))


@lru_cache(maxsize=8)
def noise(bundle: Bundle, calibration: str, loss: str, sampling: Sampling) -> Job[NoiseStudy]:
    """The same draws on the test rows and on fewer validation rows."""

    def check() -> Iterator[NoiseStudy | float]:
        deployment = deploy(bundle, calibration)
        return study_noise(deployment.pool("validation"), deployment.pool("test"), loss, sampling)

    return Job(steps_of(check))


@_cached
def symmetry(
    bundle: Bundle, calibration: str, temperature: float, search: str, sampling: Sampling
) -> Job[Symmetry]:
    """The distances from q to p*(q)."""

    def check() -> Iterator[Symmetry]:
        deployment = deploy(bundle, calibration, temperature)
        return check_symmetry(
            deployment.pool("validation"), deployment.pool("test"), search, sampling
        )

    return Job(steps_of(check))


@_cached
def lipschitz(
    bundle: Bundle, calibration: str, assumption: int, sampling: Sampling
) -> Job[Lipschitz]:
    """The gradient norms."""

    def check() -> Iterator[Lipschitz]:
        return check_lipschitz(deploy(bundle, calibration).classifier, assumption, sampling)

    return Job(steps_of(check))


@_cached
def estimator(
    bundle: Bundle, calibration: str, n_rounds: int, seed: int, blur: float, stream_from: str
) -> Job[Estimation]:
    """The running estimate."""

    def check() -> Iterator[Estimation]:
        yield check_estimator(deploy(bundle, calibration), n_rounds, seed, blur, stream_from)

    return Job(steps_of(check))


@_cached
def scaling(row: int) -> Job[Scaling]:
    """How a Gaptron setting's regret grows."""
    return Job(steps_of(lambda: study_scaling(SETTINGS[row])))
