"""`labelshift sweep`."""

import json
from pathlib import Path
from typing import Any

import click

from labelshift.api.sweeping import sweep
from labelshift.cli.output import json_option, print_json, print_table, progress_bar
from labelshift.cli.race import stream_options
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.sweeps.cells import LEARNERS


@click.command("sweep", context_settings={"show_default": True})
@click.argument("bundles", metavar="BUNDLE...", nargs=-1, required=True)
@click.option(
    "--shifts",
    metavar="LIST",
    default="paper",
    help="Shifts as in `race`, with commas. `paper` stands for the paper's seven.",
)
@click.option("--learners", metavar="LIST", default=",".join(LEARNERS), help="As in `race`.")
@click.option("--rounds", "n_rounds", default=RaceConfig.n_rounds, help="The number of rounds T.")
@click.option("--seeds", "n_seeds", default=3, help="Streams to average over.")
@stream_options
@click.option("--jobs", "n_jobs", default=1, help="Parallel jobs; -1 means one per core.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="A .csv or .tex file to write or replace. With it, an interrupted sweep resumes.",
)
@json_option
def command(bundles: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Tabulate the learners' errors under several shifts, on each BUNDLE."""
    from labelshift.experiment.sweeps.leaderboard import leads
    from labelshift.experiment.sweeps.text import legend, percent_text

    try:
        with progress_bar("Sweeping") as progress:
            table = sweep(bundles, progress=progress, **settings)
    except KeyboardInterrupt:
        if settings["out"]:
            click.echo("The finished cells are kept. Run the same command to resume.", err=True)
        raise
    if as_json:
        print_json({"cells": json.loads(table.to_json(orient="records", double_precision=15))})
        return
    table["text"] = [
        "*" * is_best + percent_text(error, spread)
        for is_best, error, spread in zip(leads(table), table.error, table.error_se, strict=True)
    ]
    for bundle_id, part in table.groupby("bundle", sort=False):
        click.echo(f"Percent error on {bundle_id}\n")
        shifts = part["shift"].unique().tolist()
        rows = [[name, *row.text] for name, row in part.groupby("learner", sort=False)]
        print_table(("Learner", *shifts), rows, shifts)
        click.echo(f"\n{legend(part, settings['calibration'], '*')}\n")
