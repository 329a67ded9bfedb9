"""From raw data to a bundle file."""

import datetime
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from labelshift.data.bundle import Bundle, make_bundle
from labelshift.data.bundle_file import write_bundle
from labelshift.data.catalog import home_path
from labelshift.data.files import check_writable
from labelshift.errors import InputError, whole_number
from labelshift.training import fashion_mnist, gaussians, letter
from labelshift.training.dataset import Dataset, Predictions, Progress

Trainer: TypeAlias = Callable[[Dataset, int | None, int, Progress], Predictions]

DATASETS: dict[str, tuple[Callable[[Path | None], Dataset], tuple[str, ...]]] = {
    "fashion-mnist": (fashion_mnist.load, ("resnet18", "resnet50", "logistic")),
    "letter": (letter.load, ("boosted-trees", "logistic")),
    "gaussian-mixture": (gaussians.load, ("exact",)),
}


def build(
    dataset_name: str,
    model_name: str,
    *,
    source: Path | None = None,
    epochs: int | None = None,
    seed: int = 0,
    out: Path | None = None,
    progress: Progress = lambda share: None,
) -> tuple[Bundle, Path]:
    """Train a model and save its uncalibrated logits, by default as `DATASET/MODEL-local`."""
    if dataset_name not in DATASETS:
        raise InputError(f"There is no dataset {dataset_name!r}. Choose {', '.join(DATASETS)}.")
    load, models = DATASETS[dataset_name]
    if model_name not in models:
        raise InputError(f"{dataset_name} has no model {model_name!r}. Choose {', '.join(models)}.")
    whole_number("The seed", seed, 0, 2**32 - 1)
    if epochs is not None:
        whole_number("The number of epochs", epochs, 1, 100_000)
    bundle_id = f"{dataset_name}/{model_name}-local"
    path = out or home_path(bundle_id)
    check_writable(path)
    if source is not None and path.resolve() == source.resolve():
        raise InputError(f"{path} is the source. Give --out another file.")
    try:
        dataset = load(source)
        predictions = _trainer(model_name)(dataset, epochs, seed, progress)
    except ModuleNotFoundError as error:
        raise InputError(
            f"Building {dataset_name} with {model_name} needs the package {error.name}. "
            'Install the extra `train`: in a clone of labelshift, pip install ".[train]".'
        ) from error
    counts = np.bincount(dataset.train.labels, minlength=len(dataset.class_names))
    command = f"labelshift build {dataset_name} {model_name} --seed {seed}"
    bundle = make_bundle(
        bundle_id,
        val_logits=predictions.val_logits.astype(np.float32),
        val_labels=dataset.validation.labels,
        test_logits=predictions.test_logits.astype(np.float32),
        test_labels=dataset.test.labels,
        train_prior=counts / counts.sum(),
        class_names=dataset.class_names,
        provenance={
            **dataset.provenance,
            **predictions.provenance,
            "training_rows": int(counts.sum()),
            "rows_sha256": dataset.fingerprint(),
            "command": command + (f" --epochs {epochs}" if epochs else ""),
            "built": datetime.date.today().isoformat(),
        },
    )
    write_bundle(bundle, path)
    return bundle, path


def _trainer(model_name: str) -> Trainer:
    """Import only the library that this model needs."""
    if model_name == "exact":
        return gaussians.exact
    if model_name.startswith("resnet"):
        from labelshift.training.networks import fine_tune

        return partial(fine_tune, depth=int(model_name.removeprefix("resnet")))
    from labelshift.training import tabular

    return tabular.logistic if model_name == "logistic" else tabular.boosted_trees
