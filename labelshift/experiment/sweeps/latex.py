"""A leaderboard as LaTeX tables."""

import pandas as pd

from labelshift.experiment.sweeps.leaderboard import leads
from labelshift.experiment.sweeps.text import legend, percent_text, shift_title
from labelshift.learners.roster import find_learner

_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)
_MOST_COLUMNS_AT_FULL_SIZE = 3


def latex(table: pd.DataFrame, calibration: str) -> str:
    """One `booktabs` table per bundle. A wide table is scaled to the width of the line."""
    parts = [r"% Needs \usepackage{booktabs,graphicx}."]
    for bundle_id, part in table.assign(leads=leads(table)).groupby("bundle", sort=False):
        shifts = [shift_title(shift).translate(_LATEX_ESCAPES) for shift in part["shift"].unique()]
        caption = f"Percent error on {bundle_id}. {legend(part, calibration, 'Bold')}"
        if not all(find_learner(name).is_label_free for name in part["learner"]):
            caption += " Learners in italics are told labels or the mix."
        tabular = [
            rf"\begin{{tabular}}{{l{'r' * len(shifts)}}}",
            *(r"\toprule", " & ".join(["Learner", *shifts]) + r" \\", r"\midrule"),
            *(_latex_row(name, row) for name, row in part.groupby("learner", sort=False)),
            *(r"\bottomrule", r"\end{tabular}%"),
        ]
        if len(shifts) > _MOST_COLUMNS_AT_FULL_SIZE:
            tabular = [r"\resizebox{\linewidth}{!}{%", *tabular, "}"]
        parts += [r"\begin{table}", r"\centering"]
        parts += [rf"\caption{{{caption.translate(_LATEX_ESCAPES)}}}", *tabular, r"\end{table}", ""]
    return "\n".join(parts)


def _latex_row(learner: str, row: pd.DataFrame) -> str:
    spec = find_learner(learner)
    title = spec.title if spec.is_label_free else rf"\textit{{{spec.title}}}"
    texts = (percent_text(e, se, r" $\pm$ ") for e, se in row[["error", "error_se"]].values)
    cells = [rf"\textbf{{{t}}}" if b else t for t, b in zip(texts, row["leads"], strict=True)]
    return " & ".join([title, *cells]) + r" \\"
