"""A sweep's cells as a table: mean errors, their standard errors, and who leads."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from labelshift.arrays import Floats
from labelshift.experiment.shifts import RECORDED
from labelshift.experiment.sweep import Cell
from labelshift.learners.roster import find_entrant

_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)


def leaderboard(cells: Sequence[Cell], errors: Mapping[str, float]) -> pd.DataFrame:
    """One row for each bundle, shift and learner, over the seeds that have run.

    `behind` is the error minus that of the best learner which is told neither labels nor the mix.
    It is taken stream by stream, so its standard error is free of the noise that learners share.
    """
    races: dict[tuple[str, str, int], dict[str, list[float]]] = {}
    for cell in cells:
        race = races.setdefault((cell.bundle.id, cell.shift_name, cell.settings.n_rounds), {})
        race.setdefault(cell.learner, []).append(errors.get(cell.key, np.nan))
    rows = []
    for (bundle_id, shift, n_rounds), race in races.items():
        runs = {name: np.array(values) for name, values in race.items()}
        means = {name: _mean_and_error(values) for name, values in runs.items()}
        started = [name for name in runs if not np.isnan(runs[name]).all()]
        rivals = [name for name in started if find_entrant(name).is_label_free] or started
        best = min(rivals, key=lambda name: means[name][0], default=next(iter(runs)))
        for name, values in runs.items():
            gap = _mean_and_error(values - runs[best])
            n_seeds = np.count_nonzero(~np.isnan(values))
            rows.append((bundle_id, shift, name, *means[name], *gap, n_seeds, n_rounds))
    figures = ("error", "error_se", "behind", "behind_se", "seeds", "rounds")
    return pd.DataFrame(rows, columns=["bundle", "shift", "learner", *figures])


def leads(table: pd.DataFrame) -> pd.Series:
    """The rows of the best label-free learners, and of those within two standard errors of them."""
    is_rival = np.array([find_entrant(name).is_label_free for name in table["learner"]])
    return (table["behind"] <= 2 * table["behind_se"].fillna(0)) & is_rival


def percent_text(error: float, standard_error: float, sign: str = " ± ") -> str:
    """An error in percent, with its standard error where there is one.

    >>> percent_text(0.07612, 0.0003), percent_text(0.1, float("nan"))
    ('7.61 ± 0.03', '10.00')
    """
    spread = "" if np.isnan(standard_error) else f"{sign}{100 * standard_error:.2f}"
    return f"{100 * error:.2f}{spread}"


def latex(table: pd.DataFrame) -> str:
    """One `booktabs` table a bundle."""
    parts = []
    for bundle_id, part in table.assign(leads=leads(table)).groupby("bundle", sort=False):
        shifts = [shift.translate(_LATEX_ESCAPES) for shift in part["shift"].unique()]
        lines = []
        for name, row in part.groupby("learner", sort=False):
            texts = (percent_text(e, se, r" $\pm$ ") for e, se in row[["error", "error_se"]].values)
            cells = [
                rf"\textbf{{{t}}}" if b else t for t, b in zip(texts, row["leads"], strict=True)
            ]
            lines.append(" & ".join([find_entrant(name).title, *cells]) + r" \\")
        drawn = part[part["shift"] != RECORDED]
        caption = f"Percent error on {bundle_id.translate(_LATEX_ESCAPES)}."
        if len(drawn):
            caption += f" Drawn streams have {drawn['rounds'].max():,} rounds"
            n_seeds = drawn["seeds"].max()
            caption += (
                rf"; mean $\pm$ standard error over {n_seeds} of them" * int(n_seeds > 1) + "."
            )
        if len(drawn) < len(part):
            caption += (
                f" The recorded stream has {part.drop(drawn.index)['rounds'].max():,} rounds."
            )
        caption += " Bold: the best without labels, and those within two standard errors of it."
        parts += [
            *(r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"),
            rf"\begin{{tabular}}{{l{'r' * len(shifts)}}}",
            *(r"\toprule", " & ".join(["Learner", *shifts]) + r" \\", r"\midrule", *lines),
            *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
        ]
    return "\n".join([r"% Needs \usepackage{booktabs}.", *parts])


def _mean_and_error(values: Floats) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    mean = known.mean() if len(known) else np.nan
    return float(mean), float(known.std(ddof=1) / len(known) ** 0.5 if len(known) > 1 else np.nan)
