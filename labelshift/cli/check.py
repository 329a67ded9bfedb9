"""`labelshift check`."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import click

from labelshift.checks import runs
from labelshift.checks.common import LOSSES, Sampling
from labelshift.checks.lipschitz import lipschitz_verdict
from labelshift.checks.symmetry import SEARCHES
from labelshift.cli.output import (
    calibration_option,
    json_option,
    print_report,
    progress_bar,
    run_with_bar,
)
from labelshift.data.catalog import load_bundle
from labelshift.errors import InputError
from labelshift.experiment.deployment import deploy
from labelshift.experiment.races.config import POOLS
from labelshift.progress import Work, finish

_Command = TypeVar("_Command", bound=Callable[..., None])

_loss_option = click.option("--loss", type=click.Choice(LOSSES), default="zero-one")
_concentration_option = click.option(
    "--concentration", default=1.0, help="Of the Dirichlet draws; 1 is uniform."
)


def _shared_options(function: _Command) -> _Command:
    seed_option = click.option("--seed", default=0, help="Seed of the draws.")
    return click.argument("bundle")(calibration_option(seed_option(json_option(function))))


@click.group("check", context_settings={"show_default": True})
def command() -> None:
    """Test one of the theory's assumptions on a bundle."""


@command.command()
@_loss_option
@click.option("--samples", default=10_000, help="Draws of q, p1 and p2.")
@_concentration_option
@click.option("--noise", is_flag=True, help="Also test whether violations are estimation error.")
@_shared_options
def convexity(
    bundle: str,
    loss: str,
    samples: int,
    concentration: float,
    noise: bool,
    calibration: str,
    seed: int,
    as_json: bool,
) -> None:
    """Is the loss convex in the weights? (Assumptions 2 and 6)"""
    sampling, model = Sampling(samples, seed, concentration), load_bundle(bundle)
    if noise:
        deploy(model, calibration).pool("test")  # Refuses missing classes before any work.
    report = _timed(partial(runs.convexity, model, calibration, loss), sampling)
    if noise:
        study = runs.noise(model, calibration, loss, sampling)
        report |= run_with_bar(study, "Checking other rows").report()
    print_report({"bundle": model.id, "loss": loss} | report, as_json)


@command.command()
@click.option("--search", type=click.Choice(SEARCHES), default="thorough")
@click.option("--samples", default=1_000, help="Draws of q.")
@_concentration_option
@click.option("--temperature", default=1.0, help="Divide the logits by this, after calibration.")
@_shared_options
def symmetry(
    bundle: str,
    search: str,
    samples: int,
    concentration: float,
    temperature: float,
    calibration: str,
    seed: int,
    as_json: bool,
) -> None:
    """Are the best weights for a class mix that mix itself? (Assumption 4)"""
    sampling, model = Sampling(samples, seed, concentration), load_bundle(bundle)
    report = _timed(partial(runs.symmetry, model, calibration, temperature, search), sampling)
    print_report({"bundle": model.id, "search": search} | report, as_json)


@command.command()
@_loss_option
@click.option(
    "--assumption",
    type=click.Choice([3, 5, 7]),
    help="3 is OGD-FD's, 5 FTH's and 7 OGD's.  [default: 3, or 7 for the surrogate loss]",
)
@click.option("--samples", default=1_000, help="Draws of p.")
@_concentration_option
@_shared_options
def lipschitz(
    bundle: str,
    loss: str,
    assumption: int | None,
    samples: int,
    concentration: float,
    calibration: str,
    seed: int,
    as_json: bool,
) -> None:
    """How long can a gradient be? (Assumptions 3, 5 and 7)"""
    sampling, model = Sampling(samples, seed, concentration), load_bundle(bundle)
    if loss == "surrogate" and assumption not in (None, 7):
        raise InputError(f"Assumption {assumption} is about the 0-1 loss. Leave out --loss.")
    assumption = assumption or (7 if loss == "surrogate" else 3)
    report = _timed(partial(runs.lipschitz, model, calibration, assumption), sampling)
    report["verdict"] = lipschitz_verdict(assumption).value
    if assumption != 7:
        report["fth_lipschitz"] = deploy(model, calibration).classifier.history_lipschitz
    loss = "surrogate" if assumption == 7 else "zero-one"
    print_report({"bundle": model.id, "loss": loss} | report, as_json)


@command.command()
@click.option("--rounds", default=100_000, help="The length of the stream.")
@click.option(
    "--blur", default=0.0, help="The chance of a coin toss between the two most confused classes."
)
@click.option("--stream-from", type=click.Choice(POOLS), default="validation")
@_shared_options
def estimator(
    bundle: str,
    rounds: int,
    blur: float,
    stream_from: str,
    calibration: str,
    seed: int,
    as_json: bool,
) -> None:
    """Does the estimate of the class mix close on the truth? (Theorem 1)"""
    model = load_bundle(bundle)
    check = partial(runs.estimator, model, calibration, seed, blur, stream_from)
    print_report({"bundle": model.id} | _timed(check, rounds), as_json)


def _timed(check: Callable[[Any], Work[Any]], size: Sampling | int) -> dict[str, Any]:
    """The check's report with its time, which a tiny first run keeps free of compiling."""
    with progress_bar("Checking") as progress:
        next(check(replace(size, n_samples=1) if isinstance(size, Sampling) else 10))
        began = time.perf_counter()
        result = finish(check(size), progress)
        seconds = time.perf_counter() - began
    return result.report() | {"seconds": seconds}
