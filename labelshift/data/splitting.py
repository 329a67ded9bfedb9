"""Splitting labelled rows by class, the same way every time."""

from typing import Any

import numpy as np

from labelshift.arrays import Bools, Floats, Ints

# The user's seed does not affect a split, so all models of a dataset are scored on the same rows.
_SEED = 0


def held_out(labels: Ints, share: float) -> Bools:
    """Mark `share` of every class, at random.

    >>> int(held_out(np.array([0, 0, 1, 1, 1, 1]), 0.5).sum())
    3
    """
    rng = np.random.default_rng(_SEED)
    held = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        held[members[: round(share * len(members))]] = True
    return held


def split_rows(logits: Floats, labels: Ints, is_test: Bools) -> dict[str, Any]:
    """The validation and test rows, as arguments of `make_bundle`."""
    return {
        "val_logits": logits[~is_test],
        "val_labels": labels[~is_test],
        "test_logits": logits[is_test],
        "test_labels": labels[is_test],
    }
