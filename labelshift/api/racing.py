"""`labelshift.race` and its result."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from labelshift.api.arguments import BundleLike, ShiftLike, as_bundle, as_shift, listed
from labelshift.experiment.race import Race
from labelshift.experiment.replay import all_rounds
from labelshift.experiment.settings import Settings
from labelshift.experiment.standings import Standings

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go


class RaceResult:
    """What `race` returns. Rates are fractions, and regret and bounds are per round."""

    def __init__(self, standings: Standings) -> None:
        self._standings = standings

    def summary(self) -> "pd.DataFrame":
        """One row a learner: its means over the seeds at the last round."""
        from labelshift.experiment.tables import summary_table

        return summary_table(self._standings)

    def curves(self) -> "pd.DataFrame":
        """One row for each learner, seed and plotted round (up to 500 of them)."""
        from labelshift.experiment.tables import curve_table

        return curve_table(self._standings)

    def figure(self) -> "go.Figure":
        """The class mix, the running error, and each learner's regret beside its bound."""
        from labelshift.plots.race import race_figure

        return race_figure(self._standings)

    def to_dict(self) -> dict[str, Any]:
        """The object that `labelshift race --json` prints."""
        standings, settings = self._standings, self._standings.settings
        return {
            "bundle": standings.bundle_id,
            "rounds": settings.n_rounds,
            "batch": settings.batch_size,
            "seeds": list(range(settings.seed, settings.seed + settings.n_seeds)),
            "learners": {
                lane.entrant.name: lane.report(settings.n_rounds) for lane in standings.lanes
            },
        }

    def __repr__(self) -> str:
        names = ", ".join(lane.entrant.name for lane in self._standings.lanes)
        return f"<RaceResult of {names} on {self._standings.bundle_id}>"


def race(
    bundle: BundleLike,
    *,
    shift: ShiftLike = "periodic:1000",
    learners: str | Iterable[str] = Settings.learners,
    n_rounds: int | None = None,
    seed: int = Settings.seed,
    n_seeds: int = Settings.n_seeds,
    batch_size: int = Settings.batch_size,
    classes: str | Iterable[str | int] | None = None,
    calibration: str = Settings.calibration,
    stream_from: str = Settings.stream_from,
    ogd_step_scale: float = Settings.ogd_step_scale,
    gaptron_step_scale: float = Settings.gaptron_step_scale,
    progress: Callable[[float], None] | None = None,
) -> RaceResult:
    """Run learners on shared streams whose class mix shifts, and score their regret.

    Parameters
    ----------
    bundle
        A bundle, its id, or the path of its file.
    shift
        `constant`, `monotone`, `periodic:P`, `exponential:K`, `sine` or `bernoulli`; `recorded`,
        the test rows as they came; or a trajectory, as the path of its file or as its content.
    learners
        From `base`, `fth`, `window:W`, `ogd`, `ogd-fd`, `flh-ftl`, `flh-ftl:ALPHA`, `regime`,
        `gaptron`, `gaptron-bandit`, `gaptron:ROW`, `oracle`, `mean-prior` and `best-fixed`.
    n_rounds, batch_size
        T, and the rows in each round. T is 10,000 by default, or all of a recorded stream.
    seed, n_seeds
        The streams are drawn with `seed`, `seed + 1`, and so on.
    classes
        The two classes that dominate a named shift, by name or index. By default, the pair that
        the model confuses most.
    calibration
        `none`, `temperature` or `bcts`, fitted on the validation rows.
    stream_from
        `test`, as in the paper's experiment, or `validation`, where the theorems apply exactly.
    ogd_step_scale, gaptron_step_scale
        Multiples of the theory's step. The reported bound is the one for the step taken.
    progress
        Called again and again with the share of the work done.

    Raises
    ------
    InputError
        If a setting or a file cannot be used.

    Examples
    --------
    >>> result = race("gaussian-mixture/exact", shift="constant", learners=["base", "fth"])
    >>> errors = result.summary()["error"]
    >>> bool(errors["fth"] < errors["base"])
    True
    """
    settings = Settings(
        shift=as_shift(shift),
        learners=tuple(str(name).strip() for name in listed(learners)),
        n_rounds=Settings.n_rounds if n_rounds is None else n_rounds,
        seed=seed,
        n_seeds=n_seeds,
        batch_size=batch_size,
        classes=None if classes is None else listed(classes),
        calibration=calibration,
        stream_from=stream_from,
        ogd_step_scale=ogd_step_scale,
        gaptron_step_scale=gaptron_step_scale,
    )
    bundle = as_bundle(bundle)
    if settings.is_recorded and n_rounds is None:
        settings = replace(settings, n_rounds=all_rounds(bundle, settings.batch_size))
    running = Race(bundle, settings)
    for share in running.run():
        if progress is not None:
            progress(share)
    return RaceResult(running.standings())
