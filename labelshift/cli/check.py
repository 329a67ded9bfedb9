"""`labelshift check`."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any, TypeAlias

import click

from labelshift.checks import runs
from labelshift.checks.common import LOSSES, Sampling
from labelshift.checks.lipschitz import lipschitz_verdict
from labelshift.checks.symmetry import SEARCHES
from labelshift.cli import output
from labelshift.data.bundle import Bundle
from labelshift.data.catalog import load_bundle
from labelshift.errors import InputError
from labelshift.experiment.deployment import deploy
from labelshift.experiment.races.config import POOLS
from labelshift.progress import Work, finish

_Report: TypeAlias = dict[str, Any]

_concentration_option = click.option(
    "--concentration", default=1.0, help="The concentration of the Dirichlet draws; 1 is uniform."
)


def _on_bundle(check: Callable[..., _Report]) -> Callable[..., None]:
    """Give a check the options that all checks share, load its bundle, and print its report."""

    @click.argument("bundle")
    @output.calibration_option
    @click.option("--seed", default=0, help="The seed of the random draws.")
    @output.json_option
    @wraps(check)
    def run(bundle: str, as_json: bool, **options: Any) -> None:
        loaded = load_bundle(bundle)
        output.print_report({"bundle": loaded.id} | check(loaded, **options), as_json)

    return run


@click.group("check", context_settings={"show_default": True})
def command() -> None:
    """Test one of the theory's assumptions on a bundle."""


@command.command()
@click.option("--loss", type=click.Choice(LOSSES), default="zero-one")
@click.option("--samples", "n_samples", default=10_000, help="How often to draw q, p1 and p2.")
@_concentration_option
@click.option("--noise", is_flag=True, help="Also test whether violations are estimation error.")
@_on_bundle
def convexity(bundle: Bundle, calibration: str, loss: str, noise: bool, **draws: Any) -> _Report:
    """Is the loss convex in the weights? (Assumptions 2 and 6)"""
    sampling = Sampling(**draws)
    if noise:
        deploy(bundle, calibration).pool("test")  # Refuses missing classes before any work.
    report = {"loss": loss} | _timed(partial(runs.convexity, bundle, calibration, loss), sampling)
    if noise:
        study = runs.noise(bundle, calibration, loss, sampling)
        report |= output.run_with_bar(study, "Checking other rows").report()
    return report


@command.command()
@click.option("--search", type=click.Choice(SEARCHES), default="thorough")
@click.option("--samples", "n_samples", default=1_000, help="How often to draw q.")
@_concentration_option
@click.option("--temperature", default=1.0, help="Divide the logits by this, after calibration.")
@_on_bundle
def symmetry(
    bundle: Bundle, calibration: str, search: str, temperature: float, **draws: Any
) -> _Report:
    """Are the best weights for a class mix that mix itself? (Assumption 4)"""
    check = partial(runs.symmetry, bundle, calibration, temperature, search)
    return {"search": search} | _timed(check, Sampling(**draws))


@command.command()
@click.option("--loss", type=click.Choice(LOSSES), help="[default: the loss of the assumption]")
@click.option(
    "--assumption",
    type=click.Choice([3, 5, 7]),
    help="OGD-FD relies on 3, FTH on 5 and OGD on 7.  [default: 3, or 7 for the surrogate loss]",
)
@click.option("--samples", "n_samples", default=1_000, help="How often to draw p.")
@_concentration_option
@_on_bundle
def lipschitz(
    bundle: Bundle, calibration: str, loss: str | None, assumption: int | None, **draws: Any
) -> _Report:
    """How long can a gradient be? (Assumptions 3, 5 and 7)"""
    assumption = assumption or (7 if loss == "surrogate" else 3)
    its_loss = "surrogate" if assumption == 7 else "zero-one"
    if loss not in (None, its_loss):
        raise InputError(f"Assumption {assumption} is about the {its_loss} loss. Leave out --loss.")
    report = _timed(partial(runs.lipschitz, bundle, calibration, assumption), Sampling(**draws))
    report["verdict"] = lipschitz_verdict(assumption).value
    if assumption != 7:
        report["fth_lipschitz"] = deploy(bundle, calibration).classifier.history_lipschitz
    return {"loss": its_loss} | report


@command.command()
@click.option("--rounds", default=100_000, help="The length of the stream.")
@click.option(
    "--blur",
    default=0.0,
    help="The chance that a coin toss decides between the two most confused classes.",
)
@click.option("--stream-from", type=click.Choice(POOLS), default="validation")
@_on_bundle
def estimator(
    bundle: Bundle, calibration: str, rounds: int, seed: int, blur: float, stream_from: str
) -> _Report:
    """Does the estimate of the class mix converge to the true mix? (Theorem 1)"""
    return _timed(partial(runs.estimator, bundle, calibration, seed, blur, stream_from), rounds)


def _timed(check: Callable[[Any], Work[Any]], size: Sampling | int) -> _Report:
    """The check's report and its time. A tiny run comes first, so that compiling is not timed."""
    with output.progress_bar("Checking") as progress:
        next(check(replace(size, n_samples=1) if isinstance(size, Sampling) else 10))
        began = time.perf_counter()
        result = finish(check(size), progress)
        seconds = time.perf_counter() - began
    return result.report() | {"seconds": seconds}
