"""`labelshift gaptron` and `labelshift abstain`."""

from typing import Any

import click

from labelshift.cli.output import calibration_option, finish, json_option, print_report
from labelshift.data.catalog import bundle_paths, load_bundle
from labelshift.errors import InputError, whole_number
from labelshift.lab.abstention import AbstentionConfig, models_of, run_abstention
from labelshift.lab.gaptron_config import BASELINES, STREAMS, GaptronConfig
from labelshift.lab.gaptron_run import run_gaptron
from labelshift.lab.streams import STANDARD_SPREAD, spread_of

# By loss: the row with full information, and the one with bandit feedback.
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
@click.option("--seeds", "n_seeds", default=GaptronConfig.n_seeds, help="Runs to average over.")
@click.option("--seed", default=GaptronConfig.seed, help="The first run's seed.")
@json_option
def gaptron(
    loss: str,
    feedback: str,
    no_exploration: bool,
    margin: float | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run one of Gaptron's seven settings on a synthetic stream."""
    row = _ROWS[loss][feedback == "bandit"]
    if no_exploration and row != 5:
        raise InputError("--no-exploration needs --loss logistic and --feedback bandit.")
    n_classes = whole_number("The number of classes K", settings["n_classes"], 2, 100)
    spread = STANDARD_SPREAD if margin is None else spread_of(margin, n_classes)
    config = GaptronConfig(row=4 if no_exploration else row, spread=spread, **settings)
    print_report(finish(run_gaptron(config), "Running").report(), as_json)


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
        known = bundle_paths()
        bundles = [load_bundle(name) for name in known if name.startswith(f"{dataset}/")]
        if not bundles:
            datasets = dict.fromkeys(name.partition("/")[0] for name in known)
            raise InputError(f"There is no dataset {dataset!r}. Choose {', '.join(datasets)}.")
        models = models_of(bundles, classes.split(",") if classes else None, calibration)
    elif classes is not None:
        raise InputError("--classes needs --dataset.")
    print_report(
        finish(run_abstention(AbstentionConfig(models=models, **settings)), "Running").report(),
        as_json,
    )
