"""A race's results as data frames."""

import numpy as np
import pandas as pd

from labelshift.experiment.standings import Standings

_TRACKING = ("dynamic_regret", "tracking_error")


def summary_table(standings: Standings) -> pd.DataFrame:
    """One row a learner, with its figures at the last round."""
    n_rounds = standings.settings.n_rounds
    reports = {lane.entrant.name: lane.report(n_rounds) for lane in standings.lanes}
    table = pd.DataFrame.from_dict(reports, orient="index").drop(columns=["constants", "remarks"])
    optional = dict.fromkeys(("error_sd", "top_class_error", "bound", *_TRACKING), "float64")
    return table.astype(optional | {"bound_says_nothing": "boolean"}).rename_axis("learner")


def curve_table(standings: Standings) -> pd.DataFrame:
    """One row for each learner, seed and plotted round, with that round's true prior."""
    course, first_seed = standings.course, standings.settings.seed
    marks, prefix = course.marks, "frequency" if course.replay else "q"
    priors = course.schedule(marks - 1)
    # The prefix also keeps a spreadsheet from reading a class name as a formula.
    mix = {f"{prefix}_{name}": priors[:, k] for k, name in enumerate(standings.class_names)}
    dates = {} if course.dates is None else {"date": course.dates[marks - 1]}
    curves = ("error", "top_class_error", "regret", "bound", "comparator_loss", *_TRACKING)
    frames = [
        pd.DataFrame(
            {"learner": lane.entrant.name, "seed": first_seed + index, "round": marks}
            | dates
            | {name: lane.curves[name][index] if name in lane.curves else np.nan for name in curves}
            | mix
        )
        for lane in standings.lanes
        for index in range(len(lane.curves["error"]))
    ]
    return pd.concat(frames, ignore_index=True)
