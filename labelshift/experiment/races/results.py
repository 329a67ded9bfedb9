"""A race's results so far, gathered over its seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from labelshift.arrays import Bools, Floats
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.races.scenario import Scenario
from labelshift.experiment.races.scoring import Run
from labelshift.learners.bounds import Bound, GaptronBound, GradientBound
from labelshift.learners.protocol import Comparison
from labelshift.learners.regime import Regimes
from labelshift.learners.roster import LearnerSpec


@dataclass(frozen=True)
class LearnerResult:
    """One learner's results.

    Attributes
    ----------
    curves
        As in `Run`, but (n_seeds, n_marks).
    priors : (n_marks, n_classes) or None
        The weights that it played under the first seed.
    regimes
        What `regime` found under the first seed.
    says_nothing : (n_marks,)
        Where the bound allows a loss that needs no learning: a reweighting learner may be wrong
        in every round, or Gaptron may do as badly as uniform guessing.
    """

    spec: LearnerSpec
    comparison: Comparison
    curves: dict[str, Floats]
    priors: Floats | None
    bound: Bound | None
    says_nothing: Bools
    seconds: float
    regimes: Regimes | None

    def mean(self, curve: str) -> Floats:
        """A curve's mean over the seeds."""
        mean: Floats = self.curves[curve].mean(axis=0)
        return mean

    def final(self, curve: str) -> float | None:
        """That mean at the last round, or None where the learner has no such figure."""
        value = self.mean(curve)[-1] if curve in self.curves else np.nan
        return None if np.isnan(value) else float(value)

    def remarks(self) -> list[str]:
        """What a reader of the bound at the last round should know."""
        remarks = []
        if self.says_nothing[-1]:
            best = self.mean("comparator_loss")[-1]
            level = "guessing" if self.spec.is_supervised else "always being wrong"
            remarks.append(
                f"The bound says nothing: with the comparator's loss of {best:.3f} it allows a "
                f"loss of {best + self.mean('bound')[-1]:,.2f} a round, no better than {level}."
            )
        if isinstance(self.bound, GradientBound) and self.bound.outgrown:
            remarks.append(
                f"The run met a gradient of length {self.bound.largest_gradient:.4g}, above the "
                f"estimate L = {self.bound.lipschitz:.4g}. The bound uses the larger one."
            )
        if isinstance(self.bound, GaptronBound) and self.bound.squared_distance == 0:
            remarks.append(
                "The step is too small to learn anything, so the comparator is the starting "
                "weights themselves. The bound is small only because it promises nothing more."
            )
        if isinstance(self.bound, GaptronBound) and self.bound.gap_total is not None:
            remarks.append(
                "The step is above the theory's, so the surrogate gaps may be positive. The bound "
                "includes their measured sum, and is no longer known in advance."
            )
        return remarks

    def report(self, n_rounds: int) -> dict[str, Any]:
        """The figures at the last round, fit for JSON."""
        errors, bound = self.curves["error"][:, -1], self.final("bound")
        constants = self.bound.explain(n_rounds).constants if self.bound else ()
        return {
            "feedback": self.spec.feedback.value,
            "error": self.final("error"),
            "error_sd": float(errors.std(ddof=1)) if len(errors) > 1 else None,
            "top_class_error": self.final("top_class_error"),
            "regret": self.final("regret"),
            "bound": bound,
            "bound_says_nothing": None if bound is None else bool(self.says_nothing[-1]),
            "regret_measure": self.comparison.value,
            "comparator_loss": self.final("comparator_loss"),
            "dynamic_regret": self.final("dynamic_regret"),
            "tracking_error": self.final("tracking_error"),
            "seconds": self.seconds,
            "constants": {constant.key: constant.value for constant in constants},
            "remarks": self.remarks(),
        }


@dataclass(frozen=True)
class Results:
    """The lanes that have started, in the order in which the learners were named."""

    bundle_id: str
    class_names: tuple[str, ...]
    confusion: Floats
    config: RaceConfig
    scenario: Scenario
    learners: tuple[LearnerResult, ...]


def gather(spec: LearnerSpec, scores: Sequence[Run], scenario: Scenario) -> LearnerResult:
    """Combine the finished seeds; while there is none, show the first as far as it has come."""
    scores = [score for score in scores if score.rounds_done == scenario.n_rounds] or scores[:1]
    first = scores[0]
    curves = {name: np.array([score.curves[name] for score in scores]) for name in first.curves}
    says_nothing = np.zeros(len(scenario.marks), dtype=bool)
    if first.bound is not None:
        trivial_loss = 1 - 1 / scenario.pool.n_classes if spec.is_supervised else 1
        says_nothing = (curves["bound"] + curves["comparator_loss"]).mean(axis=0) >= trivial_loss
    bound = _over_seeds([score.bound for score in scores])
    if isinstance(bound, GradientBound):
        curves["bound"][:] = bound.at(scenario.marks)
    seconds = fmean(score.seconds for score in scores)
    return LearnerResult(
        spec, first.comparison, curves, first.priors, bound, says_nothing, seconds, first.regimes
    )


def _over_seeds(bounds: Sequence[Any]) -> Bound | None:
    """One set of constants that gives the bound which is drawn for all the seeds."""
    first: Bound | None = bounds[0]
    if isinstance(first, GradientBound):
        return replace(first, largest_gradient=max(bound.largest_gradient for bound in bounds))
    if isinstance(first, GaptronBound):
        return replace(
            first,
            squared_distance=fmean(bound.squared_distance for bound in bounds),
            gap_total=None if first.gap_total is None else fmean(b.gap_total for b in bounds),
        )
    return first
