"""`labelshift build`."""

from pathlib import Path

import click

from labelshift.cli.output import json_option, print_json, print_table, progress_bar
from labelshift.training.build import DATASETS, build

_CHOICES = "\n".join(f"{name}: {', '.join(models)}" for name, (_, models) in DATASETS.items())


@click.command("build", epilog=f"\b\nDatasets and their models:\n{_CHOICES}")
@click.argument("dataset")
@click.argument("model")
@click.option("--source", type=click.Path(path_type=Path), help="The raw data's file or folder.")
@click.option("--epochs", type=int, help="Passes over the training rows.")
@click.option("--seed", default=0, show_default=True, help="Seed of the training.")
@click.option("--out", type=click.Path(path_type=Path), help="Save here, not in LABELSHIFT_HOME.")
@json_option
def command(
    dataset: str,
    model: str,
    source: Path | None,
    epochs: int | None,
    seed: int,
    out: Path | None,
    as_json: bool,
) -> None:
    """Train MODEL on DATASET and save its predictions as a bundle."""
    with progress_bar("Training") as progress:
        bundle, path = build(
            dataset, model, source=source, epochs=epochs, seed=seed, out=out, progress=progress
        )
    if as_json:
        print_json({"path": str(path), "n_classes": bundle.n_classes, "accuracy": bundle.accuracy})
    else:
        row = (str(out or bundle.id), str(bundle.n_classes), f"{bundle.accuracy:.2%}", str(path))
        print_table(("Bundle", "Classes", "Accuracy", "File"), [row], ("Classes", "Accuracy"))
