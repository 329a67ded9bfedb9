"""Each check as a function of a bundle, for both the pages and the commands."""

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
from labelshift.progress import Progress, Work


def convexity(bundle: Bundle, calibration: str, loss: str, sampling: Sampling) -> Work[Convexity]:
    """The midpoint gaps on the validation rows."""
    pool = deploy(bundle, calibration).pool("validation")
    yield from check_convexity(pool_loss(pool, loss), pool.n_classes, sampling)


def noise(bundle: Bundle, calibration: str, loss: str, sampling: Sampling) -> Work[NoiseStudy]:
    """The same draws on the test rows and on fewer validation rows."""
    deployment = deploy(bundle, calibration)
    yield from study_noise(deployment.pool("validation"), deployment.pool("test"), loss, sampling)


def symmetry(
    bundle: Bundle, calibration: str, temperature: float, search: str, sampling: Sampling
) -> Work[Symmetry]:
    """The distances from q to p*(q)."""
    pool = deploy(bundle, calibration, temperature).pool
    yield from check_symmetry(pool("validation"), pool("test"), search, sampling)


def lipschitz(
    bundle: Bundle, calibration: str, assumption: int, sampling: Sampling
) -> Work[Lipschitz]:
    """The gradient norms."""
    yield from check_lipschitz(deploy(bundle, calibration).classifier, assumption, sampling)


def estimator(
    bundle: Bundle, calibration: str, seed: int, blur: float, stream_from: str, n_rounds: int
) -> Work[Estimation]:
    """The running estimate of the class mix."""
    found = check_estimator(deploy(bundle, calibration), n_rounds, seed, blur, stream_from)
    yield Progress(1.0, lambda: found)
