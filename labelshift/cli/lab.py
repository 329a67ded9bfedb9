"""`labelshift gaptron` and `labelshift abstain`."""

from dataclasses import replace
from typing import Any

import click

from labelshift.api.arguments import as_shift, listed
from labelshift.cli.output import calibration_option, json_option, print_report, run_with_bar
from labelshift.data.catalog import bundle_paths, load_bundle
from labelshift.errors import InputError, whole_number
from labelshift.experiment.races.config import POOLS, RaceConfig
from labelshift.lab.abstention import AbstentionConfig, ids_of_dataset, models_of, run_abstention
from labelshift.lab.gaptron_config import BASELINES, STREAMS, GaptronConfig
from labelshift.lab.gaptron_run import run_gaptron
from labelshift.lab.streams import STANDARD_SPREAD, spread_of

# By loss: the row with full information, and the row with bandit feedback.
_ROWS = {"logistic": (1, 5), "hinge": (2, 6), "smooth-hinge": (3, 7)}


@click.command(context_settings={"show_default": True})
@click.option("--loss", type=click.Choice(list(_ROWS)), default="smooth-hinge")
@click.option("--feedback", type=click.Choice(["full", "bandit"]), default="full")
@click.option("--no-exploration", is_flag=True, help="For bandit logistic: row 4, not row 5.")
@click.option("--stream", type=click.Choice(STREAMS), default=GaptronConfig.stream)
@click.option("--n-classes", default=GaptronConfig.n_classes, help="K.")
@click.option("--rounds", "n_rounds", default=GaptronConfig.n_rounds, help="T.")
@click.option("--radius", type=float, help="D.  [default: 2 for a bandit, else no limit]")
@click.option("--margin", type=float, help="Of the clusters' unit-norm separator.")
@click.option("--noise", default=GaptronConfig.noise, help="The share of labels that are redrawn.")
@click.option("--input-length", default=GaptronConfig.input_length, help="Scales the inputs.")
@click.option("--input-bound", type=float, help="X.  [default: the inputs' length]")
@click.option("--step-scale", default=GaptronConfig.step_scale, help="Times the theory's step.")
@click.option("--table-constants", "printed", is_flag=True, help="Table 2's, not the proofs'.")
@click.option("--gated", is_flag=True, help="For the full hinge: gate the comparator's loss too.")
@click.option("--baseline", "baselines", type=click.Choice(list(BASELINES)), multiple=True)
@click.option("--bundle", help="Run on this model's outputs, and not on a synthetic stream.")
@click.option("--shift", default=RaceConfig.shift, help="For --bundle, as for race.")
@click.option("--classes", metavar="A,B", help="For --bundle, as for race.")
@click.option("--stream-from", type=click.Choice(POOLS), default="test", help="For --bundle.")
@calibration_option
@click.option("--seeds", "n_seeds", default=GaptronConfig.n_seeds, help="Runs to average over.")
@click.option("--seed", default=GaptronConfig.seed, help="The first run's seed.")
@json_option
def gaptron(
    loss: str,
    feedback: str,
    no_exploration: bool,
    margin: float | None,
    bundle: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run one of Gaptron's seven settings on a synthetic stream, or on a model's outputs."""
    row = _ROWS[loss][feedback == "bandit"]
    if no_exploration and row != 5:
        raise InputError("--no-exploration needs --loss logistic and --feedback bandit.")
    n_classes = whole_number("The number of classes K", settings["n_classes"], 2, 100)
    spread = STANDARD_SPREAD if margin is None else spread_of(margin, n_classes)
    shift, classes = as_shift(settings.pop("shift")), settings.pop("classes")
    stream = {name: settings.pop(name) for name in ("calibration", "stream_from")}
    race = RaceConfig(shift, classes=classes and listed(classes), **stream)
    if bundle:
        settings["source"] = load_bundle(bundle), replace(race, seed=settings["seed"])
    elif race != RaceConfig():
        raise InputError("--shift, --classes, --stream-from and --calibration need --bundle.")
    config = GaptronConfig(row=4 if no_exploration else row, spread=spread, **settings)
    print_report(run_with_bar(run_gaptron(config), "Running").report(), as_json)


@click.command(context_settings={"show_default": True})
@click.option(
    "--experts",
    "n_experts",
    default=AbstentionConfig.n_experts,
    help="Simulated; they err on 30 to 50%.",
)
@click.option("--cost", default=AbstentionConfig.cost, help="Of abstaining, from 0 to 1/2.")
@click.option("--varying", is_flag=True, help="Let the cost swing between that and zero.")
@click.option("--rounds", "n_rounds", default=AbstentionConfig.n_rounds, help="T.")
@click.option("--dataset", help="Use this dataset's models as the experts.")
@click.option("--classes", metavar="A,B", help="For --dataset.  [default: the most confused pair]")
@calibration_option
@click.option("--seeds", "n_seeds", default=AbstentionConfig.n_seeds, help="Runs to average over.")
@click.option("--seed", default=AbstentionConfig.seed, help="The first run's seed.")
@json_option
def abstain(
    dataset: str | None, classes: str | None, calibration: str, as_json: bool, **settings: Any
) -> None:
    """Run AdaHedge with abstention against its bound."""
    models = None
    if dataset is not None:
        if not (bundles := [*map(load_bundle, ids_of_dataset(dataset))]):
            datasets = dict.fromkeys(name.partition("/")[0] for name in bundle_paths())
            raise InputError(f"There is no dataset {dataset!r}. Choose {', '.join(datasets)}.")
        models = models_of(bundles, classes.split(",") if classes else None, calibration)
    elif classes is not None:
        raise InputError("--classes needs --dataset.")
    print_report(
        run_with_bar(
            run_abstention(AbstentionConfig(models=models, **settings)), "Running"
        ).report(),
        as_json,
    )
