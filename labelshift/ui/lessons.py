"""Ready experiments, each with two sentences on what to notice. A test checks every claim."""

from dataclasses import dataclass
from typing import Any

from labelshift.experiment.settings import Settings
from labelshift.ui.experiment import Experiment

_FASHION, _GAUSSIANS = "fashion-mnist/resnet18", "gaussian-mixture/exact"


@dataclass(frozen=True)
class Lesson:
    """`question` invites the click, and `notice` stands above the race."""

    title: str
    question: str
    notice: str
    experiment: Experiment


def _race(bundle_id: str, learners: str, **settings: Any) -> Experiment:
    return Experiment(bundle_id, Settings(learners=tuple(learners.split()), n_seeds=3, **settings))


LESSONS = {
    "constant": Lesson(
        "FTH under a constant shift",
        "Can a classifier correct itself without a single label?",
        "FTH only averages its guesses at the class mix, yet its weights p settle on the true mix "
        "q. Its error ends far below the base classifier's, close to the oracle's, who is told q.",
        _race(_FASHION, "base fth oracle", shift="constant", n_rounds=20_000),
    ),
    "resonance": Lesson(
        "A window that resonates",
        "How long should a learner's memory be?",
        "The window of 1,000 rounds is as long as each phase, so it has just learned a mix when "
        "that mix ends. It errs more than the short window, and even more than FTH, which never "
        "forgets.",
        _race(
            "fashion-mnist/logistic",
            "base fth window:100 window:1000",
            shift="periodic:1000",
            n_rounds=20_000,
        ),
    ),
    "step": Lesson(
        "OGD's step size",
        "Is the step with the best bound also the best step?",
        "With ten times the theory's step, OGD follows each switch quickly and errs less, although "
        "its bound is looser. Set the step back to the theory's to see it lag, then to a hundred "
        "times to see noise make it worse than not adapting.",
        _race(_GAUSSIANS, "base ogd oracle", shift="periodic:2000", ogd_step_scale=10.0),
    ),
    "negative": Lesson(
        "Why regret goes negative",
        "How can a learner beat the best choice in hindsight?",
        "Regret compares a learner with the best fixed weights for the rounds so far, and no fixed "
        "weights suit both mixes. The short window moves with q, so its regret falls below zero "
        "soon after the first switch and stays there.",
        _race(_GAUSSIANS, "window:100 oracle best-fixed", shift="periodic:2000"),
    ),
    "labels": Lesson(
        "What labels buy Gaptron",
        "What can labels fix that the true class mix cannot?",
        "Reweighting can only favour some classes, while Gaptron, which sees every label, relearns "
        "the boundaries between them. On this weak model it ends below even the oracle; told only "
        "right or wrong, it stays far behind FTH.",
        _race(
            "letter/logistic",
            "base fth gaptron gaptron-bandit oracle",
            shift="constant",
            n_rounds=50_000,
        ),
    ),
    "empty": Lesson(
        "A bound that holds and says nothing",
        "Does a worse guarantee mean a worse learner?",
        "Even on the validation rows, where the theorems apply, FTH's bound is above 1, which no "
        "regret in error rates could exceed, while OGD's is small enough to mean something. Yet "
        "here FTH errs less than OGD: a bound describes the worst case, not the run.",
        _race(_GAUSSIANS, "base fth ogd", shift="constant", stream_from="validation"),
    ),
}
