"""Raw rows split for training, validation and test, and what a trained model hands back."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from labelshift.arrays import Floats, Ints

Progress: TypeAlias = Callable[[float], None]

# The split ignores the model's seed, so that all models of a dataset score the same rows.
_SPLIT_SEED = 0


@dataclass(frozen=True)
class Rows:
    """Features (n_rows, ...) with their labels (n_rows,)."""

    features: NDArray[Any]
    labels: Ints

    def take(self, index: Ints) -> "Rows":
        """The rows at these positions."""
        return Rows(self.features[index], self.labels[index])


@dataclass(frozen=True)
class Dataset:
    """Three sets of rows with none in common; `provenance` says where they came from."""

    train: Rows
    validation: Rows
    test: Rows
    class_names: tuple[str, ...]
    provenance: dict[str, Any]

    def fingerprint(self) -> str:
        """The SHA-256 of the rows as split, whatever file format they were read from."""
        digest = hashlib.sha256()
        for rows in (self.train, self.validation, self.test):
            digest.update(rows.features.tobytes() + rows.labels.astype("<i8").tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class Predictions:
    """A trained model's uncalibrated logits; `provenance` says how it was trained."""

    val_logits: Floats
    test_logits: Floats
    provenance: dict[str, Any]


def without_repeats(rows: Rows, taken: Rows | None = None) -> Rows:
    """Drop each row whose features occur earlier, or anywhere in `taken`."""
    seen = set() if taken is None else {row.tobytes() for row in taken.features}
    kept = []
    for index, row in enumerate(rows.features):
        if (key := row.tobytes()) not in seen:
            seen.add(key)
            kept.append(index)
    return rows.take(np.array(kept, dtype=np.int64))


def hold_out(rows: Rows, share: float) -> tuple[Rows, Rows]:
    """Split off `share` of every class at random. Returns the rest, then the part held out."""
    rng = np.random.default_rng(_SPLIT_SEED)
    held = np.zeros(len(rows.labels), dtype=bool)
    for label in np.unique(rows.labels):
        members = rng.permutation(np.flatnonzero(rows.labels == label))
        held[members[: round(share * len(members))]] = True
    return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))
