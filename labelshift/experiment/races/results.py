"""A race's results so far, gathered over its seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from labelshift.arrays import Bools, Floats
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.races.scenario import Scenario
from labelshift.experiment.races.scoring import Run
from labelshift.learners.bounds import Bound, Explanation
from labelshift.learners.protocol import Comparison
from labelshift.learners.spec import LearnerSpec


@dataclass(frozen=True)
class LearnerResult:
    """One learner's results.

    Attributes
    ----------
    curves
        As in `Run`, but (n_seeds, n_marks).
    priors : (n_marks, n_classes) or None
        The weights that it played under the first seed.
    details
        What the learner itself reported at the end of the first seed, if anything.
    says_nothing : (n_marks,)
        Where the bound allows a loss that needs no learning: a reweighting learner may be wrong
        in every round, or Gaptron may do as badly as uniform guessing.
    """

    spec: LearnerSpec
    comparison: Comparison
    curves: dict[str, Floats]
    priors: Floats | None
    bound: Bound | None
    explanation: Explanation | None
    says_nothing: Bools
    seconds: float
    details: object

    def mean(self, curve: str) -> Floats:
        """A curve's mean over the seeds."""
        return self.curves[curve].mean(axis=0)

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
                f"loss of {best + self.mean('bound')[-1]:,.2f} per round, no better than {level}."
            )
        return [*remarks, *self.explanation.remarks] if self.explanation else remarks

    def report(self) -> dict[str, Any]:
        """The figures at the last round, ready for JSON."""
        errors, bound = self.curves["error"][:, -1], self.final("bound")
        constants = self.explanation.constants if self.explanation else ()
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
    """A race's results. `learners` holds those that have started, in the order given."""

    bundle_id: str
    class_names: tuple[str, ...]
    confusion: Floats
    config: RaceConfig
    scenario: Scenario
    learners: Sequence[LearnerResult]


def gather(spec: LearnerSpec, runs: Sequence[Run], scenario: Scenario) -> LearnerResult:
    """Combine the finished seeds. Until one has finished, use the first seed's run so far."""
    runs = [run for run in runs if run.rounds_done == scenario.n_rounds] or runs[:1]
    first = runs[0]
    curves = {name: np.array([run.curves[name] for run in runs]) for name in first.curves}
    says_nothing = np.zeros(len(scenario.marks), dtype=bool)
    if bound := first.bound:
        trivial_loss = 1 - 1 / scenario.pool.n_classes if spec.is_supervised else 1
        says_nothing = (curves["bound"] + curves["comparator_loss"]).mean(axis=0) >= trivial_loss
        bound = bound.over_seeds([run.bound or bound for run in runs])
        if not bound.differs_by_seed:
            curves["bound"][:] = bound.at(scenario.marks)
    explanation = bound.explain(scenario.n_rounds) if bound else None
    seconds = fmean(run.seconds for run in runs)
    return LearnerResult(
        spec,
        first.comparison,
        curves,
        first.priors,
        bound,
        explanation,
        says_nothing,
        seconds,
        first.details,
    )
