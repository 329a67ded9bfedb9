"""The learners by name: what each is called, what it is told, and how to make one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from typing import TypeAlias

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.core.classifier import Classifier
from labelshift.errors import InputError
from labelshift.learners.gaptron_racer import Gaptron
from labelshift.learners.gaptron_settings import SETTINGS
from labelshift.learners.history import FollowTheHistory
from labelshift.learners.leading_history import LeadingHistory
from labelshift.learners.ogd import GradientDescent
from labelshift.learners.protocol import Knowledge, Resumable, Reweighter
from labelshift.learners.references import Scripted, fixed
from labelshift.learners.regime import RegimeFilter

Learner: TypeAlias = Reweighter | Gaptron

_LONGEST_SAVED_WINDOW = 10_000_000


class Feedback(Enum):
    """What a learner is told."""

    NOTHING = "nothing"
    UNLABELLED = "no labels"
    LABELS = "every label"
    BANDIT = "right or wrong"
    TRUE_MIX = "the true mix"
    FREQUENCIES = "label frequencies"


@dataclass(frozen=True)
class Context:
    """What a learner is made from. Only the references read the last three."""

    classifier: Classifier
    n_rounds: int
    batch_size: int
    ogd_step_scale: float
    gaptron_step_scale: float
    rng: np.random.Generator
    true_priors: Callable[[Ints], Floats]
    mean_prior: Floats
    best_fixed_prior: Callable[[], Floats]


@dataclass(frozen=True)
class LearnerSpec:
    """A learner's name as given, its title on pages, and one sentence on what it does.

    `resumable` makes it for single rows without end, where that is possible.
    """

    name: str
    title: str
    feedback: Feedback
    description: str
    make: Callable[[Context], Learner]
    alias_of: str = ""
    resumable: Callable[[Knowledge], Resumable] | None = None

    @property
    def is_supervised(self) -> bool:
        """Whether it learns from outcomes, which gives it a regret of another kind."""
        return self.feedback in (Feedback.LABELS, Feedback.BANDIT)

    @property
    def is_label_free(self) -> bool:
        """Whether it could be deployed with neither labels nor the mix. The base classifier can."""
        return self.feedback in (Feedback.NOTHING, Feedback.UNLABELLED)

    @property
    def inverts_confusion(self) -> bool:
        """Whether it needs the unbiased estimate, and so an invertible confusion matrix."""
        return self.feedback is Feedback.UNLABELLED and self.name != "regime"

    def without_true_mix(self) -> "LearnerSpec":
        """Itself on a recorded stream, where references are told label frequencies instead."""
        is_told = self.feedback is Feedback.TRUE_MIX
        return replace(self, feedback=Feedback.FREQUENCIES) if is_told else self


def _descent(context: Context, finite_differences: bool) -> Learner:
    return GradientDescent(
        context.classifier,
        context.n_rounds,
        context.ogd_step_scale,
        finite_differences=finite_differences,
    )


def _gaptron(context: Context, row: int) -> Learner:
    return Gaptron(
        SETTINGS[row],
        context.classifier.n_classes,
        context.n_rounds,
        context.batch_size,
        context.gaptron_step_scale,
        context.rng,
    )


ROSTER = {
    spec.name: spec
    for spec in (
        LearnerSpec(
            "base",
            "Base",
            Feedback.NOTHING,
            "The classifier as it was trained, never adapted.",
            lambda context: fixed(context.classifier.source_prior),
        ),
        LearnerSpec(
            "fth",
            "FTH",
            Feedback.UNLABELLED,
            "Follow the history: reweights by the mean of all earlier estimates of the mix.",
            lambda context: FollowTheHistory(context.classifier, context.batch_size),
            resumable=lambda known: FollowTheHistory(known, 1),
        ),
        LearnerSpec(
            "ogd",
            "OGD",
            Feedback.UNLABELLED,
            "Online gradient descent on the weights, along the gradient of a smooth surrogate.",
            partial(_descent, finite_differences=False),
        ),
        LearnerSpec(
            "ogd-fd",
            "OGD-FD",
            Feedback.UNLABELLED,
            "Online gradient descent on the weights, along finite differences of the 0-1 loss.",
            partial(_descent, finite_differences=True),
        ),
        LearnerSpec(
            "flh-ftl",
            "FLH-FTL",
            Feedback.UNLABELLED,
            "Follow the leading history: a weighted vote among means over windows of all lengths. "
            "Its theorem gives a rate, but no constants to draw.",
            lambda context: LeadingHistory(context.classifier),
            resumable=LeadingHistory,
        ),
        LearnerSpec(
            "regime",
            "Regime",
            Feedback.UNLABELLED,
            "A hidden Markov filter that reads the whole posterior, and remembers earlier mixes.",
            lambda context: RegimeFilter(
                context.classifier.evidence, context.n_rounds * context.batch_size
            ),
            resumable=lambda known: RegimeFilter(known.evidence),
        ),
        LearnerSpec(
            "gaptron",
            "Gaptron",
            Feedback.LABELS,
            "Learns a linear model on the classifier's outputs, and guesses where it is unsure "
            "(setting 3: smooth hinge).",
            partial(_gaptron, row=3),
        ),
        LearnerSpec(
            "gaptron-bandit",
            "Bandit Gaptron",
            Feedback.BANDIT,
            "Gaptron that hears only whether its guess was right, so it must keep exploring "
            "(setting 6: bandit hinge).",
            partial(_gaptron, row=6),
        ),
        LearnerSpec(
            "oracle",
            "Oracle",
            Feedback.TRUE_MIX,
            "A reference that reweights by each round's true mix.",
            lambda context: Scripted(context.true_priors),
        ),
        LearnerSpec(
            "mean-prior",
            "Mean prior",
            Feedback.TRUE_MIX,
            "A reference that reweights by the true mix averaged over the whole run.",
            lambda context: fixed(context.mean_prior),
        ),
        LearnerSpec(
            "best-fixed",
            "Best fixed",
            Feedback.TRUE_MIX,
            "A reference that plays the fixed weights that are best over the whole run.",
            lambda context: fixed(context.best_fixed_prior()),
        ),
    )
}
ALL_NAMES = f"{', '.join(ROSTER)}, window:W, flh-ftl:ALPHA and gaptron:ROW"


def find_learner(name: str) -> LearnerSpec:
    """Look a learner up by name.

    >>> find_learner("window:1000").title
    'Window 1,000'
    """
    if name in ROSTER:
        return ROSTER[name]
    family, _, argument = name.partition(":")
    if family == "gaptron":
        return _gaptron_entrant(name, argument)
    if family == "flh-ftl":
        return _leading_entrant(name, argument)
    if family != "window":
        raise InputError(f"There is no learner {name!r}. Choose from {ALL_NAMES}.")
    if not (argument.isdecimal() and len(argument) < 19 and int(argument) > 0):
        raise InputError(
            f"The learner {name!r} needs a window of one round or more, as in window:100."
        )
    window = int(argument)
    return LearnerSpec(
        name,
        f"Window {window:,}",
        Feedback.UNLABELLED,
        f"FTH with a short memory: the mean of the estimates of the last {window:,} rounds.",
        lambda context: FollowTheHistory(
            context.classifier, context.batch_size, min(window, context.n_rounds)
        ),
        resumable=None
        if window > _LONGEST_SAVED_WINDOW
        else lambda known: FollowTheHistory(known, 1, window),
    )


def _leading_entrant(name: str, argument: str) -> LearnerSpec:
    rate = 0.0
    with suppress(ValueError):
        rate = float(argument)
    if not 1e-9 <= rate <= 1e9:
        raise InputError(f"The learner {name!r} needs a rate from 1e-9 to 1e9, as in flh-ftl:1.")
    return LearnerSpec(
        name,
        f"FLH-FTL, rate {rate:g}",
        Feedback.UNLABELLED,
        f"FLH-FTL with a rate of {rate:g} in place of one over the number of classes.",
        lambda context: LeadingHistory(context.classifier, rate),
        resumable=lambda known: LeadingHistory(known, rate),
    )


def _gaptron_entrant(name: str, row: str) -> LearnerSpec:
    if row not in map(str, SETTINGS):
        raise InputError(
            f"The learner {name!r} needs a row of Table 2, from gaptron:1 to gaptron:7."
        )
    if usual := {"3": "gaptron", "6": "gaptron-bandit"}.get(row):
        return replace(ROSTER[usual], name=name, alias_of=usual)
    setting = SETTINGS[int(row)]
    return LearnerSpec(
        name,
        f"Gaptron {row}: {setting.title.lower().removesuffix(', no exploration')}",
        Feedback.BANDIT if setting.bandit else Feedback.LABELS,
        f"Setting {row} of Gaptron's seven: {setting.title.lower()}.",
        partial(_gaptron, row=setting.row),
    )
