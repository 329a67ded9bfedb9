"""`labelshift.sweep`."""

import os
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from labelshift.api.arguments import BundleLike, ShiftLike, as_bundle, as_shift, listed
from labelshift.data.bundle import Bundle
from labelshift.data.files import check_apart, check_writable, replace_whole
from labelshift.data.journal import Journal
from labelshift.errors import InputError, whole_number
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.streams.trajectory import Trajectory
from labelshift.experiment.sweeps.cells import LEARNERS, PAPER_SHIFTS, plan_cells, run_cells
from labelshift.progress import finish

if TYPE_CHECKING:
    import pandas as pd


def sweep(
    bundles: BundleLike | Iterable[BundleLike],
    *,
    shifts: str | Iterable[ShiftLike] = "paper",
    learners: str | Iterable[str] = LEARNERS,
    n_rounds: int = RaceConfig.n_rounds,
    seed: int = RaceConfig.seed,
    n_seeds: int = 3,
    batch_size: int = RaceConfig.batch_size,
    classes: str | Iterable[str | int] | None = None,
    calibration: str = RaceConfig.calibration,
    n_jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Callable[[float], None] | None = None,
) -> "pd.DataFrame":
    """Every learner's mean error under every shift on every bundle, over shared streams.

    Each figure is the one that `race` gives for the same arguments.

    Parameters
    ----------
    shifts
        As for `race`. `paper` stands for the seven of Wu et al., and `recorded` takes all its rows.
    n_jobs
        How many cells run at once, or -1 for one per core. `joblib.parallel_config` can send them
        to a cluster. The results do not depend on it.
    out
        A `.csv` or `.tex` file for the table. Finished cells are saved in `OUT.partial`, so
        that the same call resumes after an interruption.

    Returns
    -------
    One row for each `bundle`, `shift` and `learner`: its `error`, how far that is `behind` the best
    label-free learner's, their standard errors `error_se` and `behind_se`, `seeds` and `rounds`.

    Examples
    --------
    >>> table = sweep("gaussian-mixture/exact", shifts="constant", learners="base,fth")
    >>> table.set_index("learner").behind.idxmin()
    'fth'
    """
    from labelshift.experiment.sweeps.latex import latex
    from labelshift.tables.writing import defused

    config = RaceConfig(
        learners=tuple(str(name).strip() for name in listed(learners)),
        n_rounds=n_rounds,
        seed=seed,
        n_seeds=n_seeds,
        batch_size=batch_size,
        classes=None if classes is None else listed(classes),
        calibration=calibration,
    )
    if n_jobs not in (None, -1):
        whole_number("The number of jobs", n_jobs, 1, 100_000)
    given = [bundles] if isinstance(bundles, Bundle | str | os.PathLike) else list(bundles)
    named = _named_shifts(shifts)
    errors: MutableMapping[str, float] = {}
    if out is not None:
        out = Path(out)
        _check_out(out, [Path(p) for p in (*given, *named) if isinstance(p, str | os.PathLike)])
        errors = Journal(out.with_name(f"{out.name}.partial"))
    table = finish(run_cells(plan_cells(_distinct(given), named, config), errors, n_jobs), progress)
    if isinstance(errors, Journal) and out is not None:
        is_latex = out.suffix.lower() == ".tex"
        text = latex(table, calibration) if is_latex else defused(table).to_csv(index=False)
        with replace_whole(out) as file:
            file.write(text.encode())
        errors.path.unlink(missing_ok=True)
    return table


def _check_out(out: Path, inputs: list[Path]) -> None:
    check_apart(out, inputs)
    check_writable(out)
    if out.suffix.lower() not in (".csv", ".tex"):
        raise InputError(f"Cannot write a table as {out.name}. End its name with .csv or .tex.")


def _named_shifts(shifts: str | Iterable[ShiftLike]) -> dict[str, str | Trajectory]:
    named: dict[str, str | Trajectory] = {}
    for number, shift in enumerate(listed(shifts), start=1):
        if shift == "paper":
            named |= {name: name for name in PAPER_SHIFTS}
        else:
            name = f"trajectory {number}" if isinstance(shift, Mapping) else os.fspath(shift)
            named[name] = as_shift(shift)
    return named


def _distinct(given: list[BundleLike]) -> list[Bundle]:
    """Load the bundles, and number any that share an id, so that each has rows of its own."""
    bundles: dict[str, Bundle] = {}
    for number, bundle in enumerate(map(as_bundle, dict.fromkeys(given)), start=1):
        named = replace(bundle, id=f"{bundle.id} ({number})") if bundle.id in bundles else bundle
        bundles[named.id] = named
    return list(bundles.values())
