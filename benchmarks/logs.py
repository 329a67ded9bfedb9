"""How honest `adapt` is, and how it scales. Run it as `python -m benchmarks.logs [coverage|size]`.

Coverage runs on every real bundle on this machine.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

import labelshift as ls
from benchmarks.scaling import run_command
from labelshift.arrays import Floats, Ints
from labelshift.data.catalog import bundle_paths
from labelshift.monitor.analysis import Analysis, Options, analyse
from labelshift.progress import finish
from labelshift.tables.hints import Hints
from labelshift.tables.reading import read_log, read_validation
from labelshift.tables.table import Table


def analysed(
    val_logits: Floats, labels: Ints, logits: Floats, learner: str, **more: object
) -> Analysis:
    """What `adapt` finds for these arrays. `more` are further columns of the log."""
    first, second = (pd.DataFrame(rows).add_prefix("z") for rows in (val_logits, logits))
    validation = read_validation(Table("validation", first.assign(label=labels)), Hints())
    log = read_log(Table("log", second.assign(**more)), Hints(), validation)
    analysis = finish(analyse(validation, log, Options(learner)))
    assert isinstance(analysis, Analysis)
    return analysis


def simulate(bundle: ls.Bundle, n_logs: int, seed: int = 0) -> dict[str, float]:
    """Dated logs of 200 to 5,000 rows under true label shift, from Dirichlet mixes.

    Each log and its validation table, of a third of the rows, are drawn anew and independently from
    all the bundle's validation rows, which stand for the population.
    """
    rng, logits, labels = np.random.default_rng(seed), bundle.val_logits, bundle.val_labels
    members = [np.flatnonzero(labels == k) for k in range(bundle.n_classes)]
    covered, rejected = [], []
    for _ in range(n_logs):
        mix = rng.dirichlet(np.full(bundle.n_classes, rng.choice([0.5, 1, 5])))
        counts = rng.multinomial(round(200 * 25 ** rng.random()), mix)
        known = np.concatenate([rng.choice(rows, max(len(rows) // 3, 5)) for rows in members])
        logged = rng.permutation(np.concatenate([*map(rng.choice, members, counts)]))
        dates = np.datetime64("2025-01-01") + np.arange(len(logged)) * 10 // len(logged)
        found = analysed(logits[known], labels[known], logits[logged], "base", date=dates)
        covered.append(np.mean((found.whole.mix.low <= mix) & (mix <= found.whole.mix.high)))
        rejected.append(found.verdict == "inconsistent")
    return {"covered": float(np.mean(covered)), "rejected": float(np.mean(rejected))}


def coverage() -> bool:
    """200 logs a bundle."""
    bundles = [b for b in map(ls.load_bundle, bundle_paths()) if not b.provenance.get("synthetic")]
    table = pd.DataFrame({bundle.id: simulate(bundle, 200) for bundle in bundles}).T
    print((100 * table).round(1).to_string(), "\nTargets: 92 to 98% covered, at most 8% rejected")
    return bool(table.covered.between(0.92, 0.98).all() and table.rejected.max() <= 0.08)


def size() -> bool:
    """The whole command, from CSV to CSV, on dated logs of 10 classes at full precision."""
    bundle, rng, used = ls.load_bundle("fashion-mnist/resnet18"), np.random.default_rng(0), {}

    def scores(logits: Floats) -> pd.DataFrame:
        return pd.DataFrame(softmax(logits.astype(float), axis=1)).add_prefix("p_")

    with tempfile.TemporaryDirectory() as name:
        first, second, out = (Path(name) / f"{part}.csv" for part in ("validation", "log", "out"))
        scores(bundle.val_logits).assign(label=bundle.val_labels).to_csv(first, index=False)
        for n_rows in (1_000, 100_000, 1_000_000):
            for start in range(0, n_rows, 100_000):
                seconds = np.arange(start, min(start + 100_000, n_rows))
                log = scores(rng.choice(bundle.test_logits, len(seconds))).set_axis(seconds)
                log["date"] = np.datetime64("2025-01-01T00:00:00") + 7 * seconds
                log.to_csv(second, index_label="id", mode="a" if start else "w", header=not start)
            used[n_rows] = run_command("adapt", first, second, "--out", out)
            print(f"{n_rows:>9,} rows: {used[n_rows][0]:.1f} s, {used[n_rows][1]:.2f} GB")
    ratio = used[1_000_000][0] / used[100_000][0]
    print(f"Ten times the rows take {ratio:.1f} times as long. Targets: 12 times, and 1.5 GB")
    return ratio <= 12 and used[1_000_000][1] < 1.5


if __name__ == "__main__":
    outcomes = [
        {"coverage": coverage, "size": size}[name]()
        for name in sys.argv[1:] or ("coverage", "size")
    ]
    sys.exit(not all(outcomes))
