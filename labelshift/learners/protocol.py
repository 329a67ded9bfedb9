"""What the loop asks of a learner that reweights the classifier."""

from enum import Enum
from typing import Any, Protocol

from labelshift.arrays import Floats
from labelshift.core.evidence import Evidence
from labelshift.learners.bounds import Bound


class Comparison(Enum):
    """The loss that regret is measured in, and what it is measured against."""

    ZERO_ONE = "0-1 loss, against the best fixed p"
    FLOORED_ZERO_ONE = "0-1 loss, against the best fixed p above the floor"
    FLOORED_SURROGATE = "surrogate loss, against the best fixed p above the floor"
    MISTAKES = "mistakes, against the best fixed p in hindsight"
    LOGISTIC = "expected mistakes, against a fixed linear model's logistic loss"
    HINGE = "expected mistakes, against a fixed linear model's hinge loss"
    SMOOTH_HINGE = "expected mistakes, against a fixed linear model's smooth hinge loss"


class Reweighter(Protocol):
    """Chooses the weights p of each round from earlier rounds only, and never sees a label."""

    comparison: Comparison

    def advance(self, posteriors: Floats) -> Floats:
        """Play a block (n_rounds, batch_size, n_classes), and return each round's p."""

    def bound(self) -> Bound | None:
        """The bound on the regret of `comparison`, or None without a theorem."""


class Knowledge(Protocol):
    """What a learner without a horizon needs of a `Classifier`."""

    @property
    def source_prior(self) -> Floats: ...
    @property
    def estimates(self) -> Floats: ...
    @property
    def evidence(self) -> Evidence: ...


class Resumable(Reweighter, Protocol):
    """A learner that can be saved. Its `state` is a named tuple of arrays, changed in place."""

    state: Any

    @property
    def prior(self) -> Floats:
        """The weights of the next round."""
