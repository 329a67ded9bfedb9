"""A race's results as data frames."""

import numpy as np
import pandas as pd

from labelshift.experiment.races.results import Results

_TRACKING = ("dynamic_regret", "tracking_error")


def summary_table(results: Results) -> pd.DataFrame:
    """One row per learner, with its figures at the last round."""
    reports = {result.spec.name: result.report() for result in results.learners}
    table = pd.DataFrame.from_dict(reports, orient="index").drop(columns=["constants", "remarks"])
    optional = dict.fromkeys(("error_sd", "top_class_error", "bound", *_TRACKING), "float64")
    return table.astype(optional | {"bound_says_nothing": "boolean"}).rename_axis("learner")


def curve_table(results: Results) -> pd.DataFrame:
    """One row for each learner, seed and plotted round, with that round's true prior."""
    scenario, first_seed = results.scenario, results.config.seed
    marks, prefix = scenario.marks, "frequency" if scenario.replay else "q"
    priors = scenario.schedule(marks - 1)
    # The prefix also keeps a spreadsheet from reading a class name as a formula.
    mix = {f"{prefix}_{name}": priors[:, k] for k, name in enumerate(results.class_names)}
    dates = {} if scenario.dates is None else {"date": scenario.dates[marks - 1]}
    curves = ("error", "top_class_error", "regret", "bound", "comparator_loss", *_TRACKING)
    frames = []
    for result in results.learners:
        for index in range(len(result.curves["error"])):
            run = {"learner": result.spec.name, "seed": first_seed + index, "round": marks}
            values = {n: result.curves[n][index] if n in result.curves else np.nan for n in curves}
            frames.append(pd.DataFrame(run | dates | values | mix))
    return pd.concat(frames, ignore_index=True)
