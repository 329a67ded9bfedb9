"""A synthetic mixture of three Gaussians, whose posteriors are known exactly."""

from pathlib import Path

import numpy as np

from labelshift.errors import InputError
from labelshift.training.dataset import Dataset, Predictions, Reporter, Rows
from labelshift.training.recipes import Recipe

MEANS = np.array([[-0.9, 0.0], [0.9, 0.0], [0.0, 2.4]])
_ROWS_PER_CLASS = 4_000


def load(source: Path | None) -> Dataset:
    """Draw the training, validation and test sets independently, with equally large classes."""
    if source is not None:
        raise InputError("The Gaussian mixture is synthetic and has no file. Leave out --source.")
    rng = np.random.default_rng(0)

    def draw() -> Rows:
        labels = rng.permutation(np.repeat(np.arange(len(MEANS)), _ROWS_PER_CLASS))
        return Rows(MEANS[labels] + rng.standard_normal((len(labels), 2)), labels)

    provenance = {
        "dataset": "Gaussian mixture",
        "synthetic": True,
        "description": "Synthetic points in the plane, from three Gaussians of unit covariance "
        f"with the means {', '.join(str(tuple(mean)) for mean in MEANS.tolist())}.",
        "split": "Independent samples with equal classes.",
    }
    return Dataset(draw(), draw(), draw(), ("Left", "Right", "Top"), provenance)


def exact(dataset: Dataset, recipe: Recipe, progress: Reporter) -> Predictions:
    """Bayes' rule: the logits are the log-densities, up to a constant."""
    val, test = (
        -0.5 * ((rows.features[:, None] - MEANS) ** 2).sum(axis=2)
        for rows in (dataset.validation, dataset.test)
    )
    provenance = {
        "model": "Exact posteriors",
        "training": "None: the posteriors follow from the known densities by Bayes' rule.",
    }
    return Predictions(val, test, provenance)
