"""`labelshift check`."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import click

from labelshift.checks.common import LOSSES, Result, Sampling
from labelshift.checks.convexity import check_convexity, pool_loss, study_noise
from labelshift.checks.estimator import check_estimator
from labelshift.checks.lipschitz import check_lipschitz, lipschitz_verdict
from labelshift.checks.symmetry import SEARCHES, check_symmetry
from labelshift.cli.output import (
    calibration_option,
    finish,
    json_option,
    print_report,
    progress_bar,
)
from labelshift.data.catalog import load_bundle
from labelshift.experiment.deployment import deploy
from labelshift.experiment.races.config import POOLS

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
    sampling = Sampling(samples, seed, concentration)
    deployment = deploy(load_bundle(bundle), calibration)
    pool = deployment.pool("validation")
    test = deployment.pool("test") if noise else None
    report = _timed(lambda s: check_convexity(pool_loss(pool, loss), pool.n_classes, s), sampling)
    if test is not None:
        report |= finish(study_noise(pool, test, loss, sampling), "Checking other rows").report()
    print_report({"bundle": deployment.bundle.id, "loss": loss} | report, as_json)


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
    sampling = Sampling(samples, seed, concentration)
    deployment = deploy(load_bundle(bundle), calibration, temperature)
    pools = deployment.pool("validation"), deployment.pool("test")
    report = _timed(lambda s: check_symmetry(*pools, search, s), sampling)
    print_report({"bundle": deployment.bundle.id, "search": search} | report, as_json)


@command.command()
@_loss_option
@click.option("--samples", default=1_000, help="Draws of p.")
@_shared_options
def lipschitz(
    bundle: str, loss: str, samples: int, calibration: str, seed: int, as_json: bool
) -> None:
    """How long can a gradient be? (Assumptions 3, 5 and 7)"""
    sampling, assumption = Sampling(samples, seed), 7 if loss == "surrogate" else 3
    deployment = deploy(load_bundle(bundle), calibration)
    report = _timed(lambda s: check_lipschitz(deployment.classifier, assumption, s), sampling)
    report["verdict"] = lipschitz_verdict(assumption).value
    if loss == "zero-one":
        report["fth_lipschitz"] = deployment.classifier.history_lipschitz
    print_report({"bundle": deployment.bundle.id, "loss": loss} | report, as_json)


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
    deployment = deploy(load_bundle(bundle), calibration)
    check_estimator(deployment, 10, seed, blur, stream_from)  # Compiles.
    began = time.perf_counter()
    report = check_estimator(deployment, rounds, seed, blur, stream_from).report()
    print_report(
        {"bundle": deployment.bundle.id} | report | {"seconds": time.perf_counter() - began},
        as_json,
    )


def _timed(check: Callable[[Sampling], Iterator[Result]], sampling: Sampling) -> dict[str, Any]:
    with progress_bar("Checking") as progress:
        next(check(replace(sampling, n_samples=1)))  # Compiles.
        began = time.perf_counter()
        for result in check(sampling):
            progress(result.progress)
        return result.report() | {"seconds": time.perf_counter() - began}
