"""`labelshift gaptron` and `labelshift abstain`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import click
from click.core import ParameterSource

from labelshift.api.arguments import as_shift, listed
from labelshift.cli.output import calibration_option, json_option, print_report, run_with_bar
from labelshift.data.catalog import bundle_paths, load_bundle
from labelshift.errors import InputError
from labelshift.experiment.races.config import POOLS, RaceConfig
from labelshift.lab.abstention import AbstentionConfig, ids_of_dataset, models_of, run_abstention
from labelshift.lab.gaptron_config import BASELINES, STREAMS, GaptronConfig
from labelshift.lab.gaptron_run import run_gaptron
from labelshift.lab.streams import spread_of

# By loss: the row with full information, and the row with bandit feedback.
_ROWS = {"logistic": (1, 5), "hinge": (2, 6), "smooth-hinge": (3, 7)}
_BUNDLE_OPTIONS = ("shift", "classes", "stream_from", "calibration")
_SYNTHETIC_OPTIONS = ("stream", "n_classes", "margin", "noise", "input_length")

_seeds_option = click.option("--seeds", "n_seeds", default=1, help="How many runs to average over.")
_seed_option = click.option("--seed", default=0, help="The seed of the first run.")


@click.command(context_settings={"show_default": True})
@click.option("--loss", type=click.Choice(list(_ROWS)), default="smooth-hinge")
@click.option("--feedback", type=click.Choice(["full", "bandit"]), default="full")
@click.option("--no-exploration", is_flag=True, help="Run bandit logistic as row 4, not as row 5.")
@click.option("--stream", type=click.Choice(STREAMS), default=GaptronConfig.stream)
@click.option("--n-classes", default=GaptronConfig.n_classes, help="The number of classes K.")
@click.option("--rounds", "n_rounds", default=GaptronConfig.n_rounds, help="The number of rounds.")
@click.option("--radius", type=float, help="Radius D.  [default: 2 for a bandit, else no limit]")
@click.option("--margin", type=float, help="The margin of the clusters' unit-norm separator.")
@click.option("--noise", default=GaptronConfig.noise, help="The share of labels that are redrawn.")
@click.option("--input-length", default=GaptronConfig.input_length, help="Scales the inputs.")
@click.option("--input-bound", type=float, help="The bound X.  [default: the inputs' length]")
@click.option("--step-scale", default=GaptronConfig.step_scale, help="Scales the theory's step.")
@click.option(
    "--table-constants", "printed", is_flag=True, help="Use Table 2's constants, not the proofs'."
)
@click.option(
    "--gated",
    is_flag=True,
    help="In row 2, count the comparator's loss only when Gaptron has a loss.",
)
@click.option("--baseline", "baselines", type=click.Choice(list(BASELINES)), multiple=True)
@click.option("--bundle", help="Run on this model's outputs instead of a synthetic stream.")
@click.option("--shift", default=RaceConfig.shift, help="With --bundle: the shift, as in `race`.")
@click.option("--classes", metavar="A,B", help="With --bundle: the two dominant classes.")
@click.option("--stream-from", type=click.Choice(POOLS), default="test", help="Needs --bundle.")
@calibration_option
@_seeds_option
@_seed_option
@json_option
def gaptron(loss: str, feedback: str, no_exploration: bool, as_json: bool, **settings: Any) -> None:
    """Run one of Gaptron's seven settings on a synthetic stream, or on a model's outputs."""
    row = _ROWS[loss][feedback == "bandit"]
    if no_exploration and row != 5:
        raise InputError("--no-exploration needs --loss logistic and --feedback bandit.")
    stream = {name: settings.pop(name) for name in _BUNDLE_OPTIONS}
    if (bundle := settings.pop("bundle")) is None:
        _refuse(_BUNDLE_OPTIONS, "needs --bundle.")
    else:
        _refuse(_SYNTHETIC_OPTIONS, "is for synthetic streams. Leave out either it or --bundle.")
        stream["shift"] = as_shift(stream["shift"])
        stream["classes"] = stream["classes"] and listed(stream["classes"])
        settings["source"] = load_bundle(bundle), RaceConfig(seed=settings["seed"], **stream)
    margin = settings.pop("margin")
    config = GaptronConfig(row=4 if no_exploration else row, **settings)
    if margin is not None:
        config = replace(config, spread=spread_of(margin, config.n_classes))
    print_report(run_with_bar(run_gaptron(config), "Running").report(), as_json)


@click.command(context_settings={"show_default": True})
@click.option(
    "--experts",
    "n_experts",
    default=AbstentionConfig.n_experts,
    help="The number of simulated experts. Their error rates run from 30% to 50%.",
)
@click.option("--cost", default=AbstentionConfig.cost, help="The cost of abstaining, 0 to 1/2.")
@click.option("--varying", is_flag=True, help="Let the cost swing between --cost and zero.")
@click.option("--rounds", "n_rounds", default=AbstentionConfig.n_rounds, help="The run's length T.")
@click.option("--dataset", help="Use this dataset's models as the experts.")
@click.option(
    "--classes",
    metavar="A,B",
    help="With --dataset: the two classes.  [default: the most confused pair]",
)
@calibration_option
@_seeds_option
@_seed_option
@json_option
def abstain(
    dataset: str | None, classes: str | None, calibration: str, as_json: bool, **settings: Any
) -> None:
    """Run AdaHedge with abstention, and compare its regret with its bound."""
    if dataset is None:
        _refuse(["classes"], "needs --dataset.")
    elif bundles := [*map(load_bundle, ids_of_dataset(dataset))]:
        pair = classes.split(",") if classes else None
        settings["models"] = models_of(bundles, pair, calibration)
    else:
        datasets = dict.fromkeys(name.partition("/")[0] for name in bundle_paths())
        raise InputError(f"There is no dataset {dataset!r}. Choose {', '.join(datasets)}.")
    config = AbstentionConfig(**settings)
    print_report(run_with_bar(run_abstention(config), "Running").report(), as_json)


def _refuse(options: Iterable[str], reason: str) -> None:
    """Refuse the first of these options that the user typed, even with its default value."""
    for name in options:
        if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise InputError(f"--{name.replace('_', '-')} {reason}")
