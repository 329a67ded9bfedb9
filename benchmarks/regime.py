"""`regime` against its rivals. Run it as `python -m benchmarks.regime [paper|random|tail|losing]`.

The random trajectories run on every bundle on this machine, so fetch the published ones first.
"""

import sys
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import labelshift as ls
from benchmarks.errors import REFERENCE
from benchmarks.yardstick import authors_bundle
from labelshift.arrays import Floats
from labelshift.data.catalog import bundle_paths

RIVALS = ("fth", "window:100", "window:1000", "window:10000", "flh-ftl", "flh-ftl:1")
KINDS = ("stepped", "smooth", "recurring")
N_DRAWS, N_TAIL_DRAWS = 4, 20


def random_trajectory(kind: str, n_classes: int, rng: np.random.Generator) -> dict[str, Any]:
    """3 to 30 Dirichlet priors in turn, or 2 to 5 that recur in 10 to 100 phases."""
    concentrations = np.full(n_classes, rng.choice([0.3, 1.0, 3.0]))
    n_phases = round(3 * 10 ** rng.random())
    if kind == "recurring":
        known = rng.dirichlet(concentrations, rng.integers(2, 6))
        n_phases = round(10 * 10 ** rng.random())
        priors = known[np.cumsum(rng.integers(1, len(known), n_phases)) % len(known)]
    else:
        priors = rng.dirichlet(concentrations, n_phases)
    if kind == "smooth":
        return {"times": np.linspace(0, 1, n_phases), "priors": priors}
    times = np.append(0, np.sort(rng.random(n_phases - 1)))
    return {"times": times, "priors": priors, "interpolation": "step"}


def percent(table: pd.DataFrame) -> pd.DataFrame:
    """One bundle's errors, with one row per shift and one column per learner."""
    return 100 * table.pivot_table("error", "shift", "learner", sort=False)


def on_the_papers_shifts() -> bool:
    """CIFAR-10, T = 100,000, five shared streams."""
    others = (*RIVALS, "ogd", "ogd-fd")
    errors = percent(
        ls.sweep(
            authors_bundle(),
            learners=[*others, "regime", "oracle"],
            n_rounds=100_000,
            n_seeds=5,
            calibration="none",
            n_jobs=-1,
        )
    )
    over, behind = errors.regime - errors.oracle, errors.regime - errors[list(others)].min(axis=1)
    difference = (errors["flh-ftl"] - np.array(REFERENCE["flh-ftl"])).abs().max()
    print(errors.assign(over_oracle=over, behind_best=behind).T.round(2).to_string())
    print(f"Over the oracle: {over.mean():.2f} on average (target 0.15), ", end="")
    print(f"{over['periodic:100']:.2f} on periodic:100 (target 0.6)")
    print(f"At most {behind.max():.2f} behind the best other learner (target 0.2)")
    print(f"flh-ftl is within {difference:.2f} of the independent implementation (target 0.25)")
    met = over.mean() <= 0.15, over["periodic:100"] <= 0.6, behind.max() <= 0.2, difference <= 0.25
    return all(met)


def leads_over_rivals(n_draws: int, seed: int) -> dict[str, Floats]:
    """By bundle, its lead over each race's best rival: 30,000 rounds, `bcts`, one stream."""
    leads = {}
    for bundle in map(ls.load_bundle, bundle_paths()):
        rng = np.random.default_rng(zlib.crc32(bundle.id.encode()) + seed)
        shifts = [
            random_trajectory(k, bundle.n_classes, rng) for k in KINDS for _ in range(n_draws)
        ]
        errors = percent(
            ls.sweep(
                bundle,
                shifts=shifts,
                learners=[*RIVALS, "regime"],
                n_rounds=30_000,
                n_seeds=1,
                seed=seed,
                calibration="bcts",
                n_jobs=-1,
            )
        )
        leads[bundle.id] = (errors[list(RIVALS)].min(axis=1) - errors.regime).to_numpy()
    return leads


def on_random_trajectories() -> bool:
    """Twelve races a bundle."""
    leads = leads_over_rivals(N_DRAWS, seed=0)
    every = np.array(list(leads.values()))
    table = pd.DataFrame(every.reshape(len(leads), -1, N_DRAWS).mean(axis=2), list(leads), KINDS)
    print(table.assign(least=every.min(axis=1)).round(2).to_string())
    print(f"Mean lead {every.mean():.2f} (target 0.3), least {every.min():.2f} (target -0.3)")
    return bool(every.mean() >= 0.3 and every.min() >= -0.3)


def in_the_tail() -> bool:
    """Sixty further races a bundle, to see how rare the bad ones are. It has no target."""
    leads = pd.DataFrame(leads_over_rivals(N_TAIL_DRAWS, seed=1))
    trailing = (leads < -0.3).sum()
    print(leads.agg(["mean", "min"]).T.assign(trailing=trailing).round(2).to_string())
    print(f"Mean lead {leads.mean(axis=None):.2f}; ", end="")
    print(f"over 0.3 behind in {trailing.sum()} of {leads.size} races")
    return True


def where_it_loses() -> bool:
    """A model that is too unsure and left uncalibrated, and a drift that is not label shift."""
    sound = ls.load_bundle("fashion-mnist/resnet18")
    unsure = replace(sound, val_logits=sound.val_logits / 3, test_logits=sound.test_logits / 3)
    learners = ["base", *RIVALS, "ogd", "regime", "oracle"]
    tables = (
        ls.sweep(unsure, shifts="constant,periodic:1000", learners=learners, calibration="none"),
        ls.sweep("flights/boosted-trees", shifts="recorded", learners=learners, n_seeds=1),
    )
    print(pd.concat(map(percent, tables)).round(2).to_string())
    return True


if __name__ == "__main__":
    parts = {
        "paper": on_the_papers_shifts,
        "random": on_random_trajectories,
        "tail": in_the_tail,
        "losing": where_it_loses,
    }
    outcomes = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(outcomes))
