"""What the checks found, in plain words. Every number is computed, or cited as the paper's."""

from labelshift.checks.convexity import Convexity, NoiseStudy
from labelshift.checks.estimator import Estimation
from labelshift.checks.lipschitz import Lipschitz, lipschitz_verdict
from labelshift.checks.symmetry import NEAR, Symmetry
from labelshift.ui.check_page import badge


def convexity(check: Convexity) -> str:
    """The share of convex draws, and the size of the worst violation."""
    (low, high), n_violations = check.interval, int(check.violated.sum())
    share = (
        f"{badge(check.verdict)} The loss is convex in **{check.share_holding:.2%}** of "
        f"{len(check.gaps):,} draws (95% interval {low:.2%} to {high:.2%})."
    )
    if not n_violations:
        return share
    return f"{share} Violations: {n_violations:,}, the worst by {check.gaps.max():.2g}."


def noise(study: NoiseStudy) -> str:
    """Whether the violations are estimation error, as the paper supposes."""
    n_violations, fewest = int(study.on_validation.violated.sum()), min(study.by_rows)
    trend = (
        f"With {fewest:,} validation rows, {1 - study.by_rows[fewest].share_holding:.2%} of the "
        f"draws violate; with all {max(study.by_rows):,}, "
        f"{1 - study.on_validation.share_holding:.2%}."
    )
    if not n_violations:
        return f"On all the validation rows there is no violation to explain. {trend}"
    verdict = {
        True: "Most of them may well be",
        False: "No: in places the loss really bends the wrong way",
        None: "These draws cannot tell",
    }[study.is_noise]
    return (
        f"**{verdict}.** Of the {n_violations:,} violations, **{study.n_recurring:,}** recur on "
        f"the test rows ({study.n_recurring / n_violations:.0%}). {trend}"
    )


def symmetry(check: Symmetry) -> str:
    """The distances, and what p* gains on the rows that it was fitted to and on others."""
    report, verdict = check.report(), check.verdict
    return (
        f"{badge(verdict) if verdict else ''} Median distance **{report['median_distance']:.3f}**; "
        f"{report['share_near']:.0%} are below {NEAR}. In the median, p\\* gains "
        f"**{100 * report['median_fitted_gain']:+z.2f}** points over q on the fitted rows and "
        f"**{100 * report['median_held_out_gain']:+z.2f}** on held-out rows."
    )


def held_out(check: Symmetry) -> str:
    """The verdict's reason, in a few words."""
    gain = 100 * check.report()["median_held_out_gain"]
    return f"p\\* gains {gain:+z.2f} points on held-out rows (median of {len(check.mixes)} draws)"


def lipschitz(check: Lipschitz) -> str:
    """The race's L beside the lengths found."""
    report, n_longer = check.report(), int((check.norms > check.constant).sum())
    ending = (
        f"{n_longer:,} of them exceed L, which is only an estimate; the longest is "
        f"{report['max_norm']:,.4g}."
        if n_longer
        else "none exceeds L."
    )
    return (
        f"{badge(lipschitz_verdict(check.assumption))} The race uses **L = {check.constant:,.4g}**"
        f". At {len(check.norms):,} random weights the median length is "
        f"{report['median_norm']:,.3g}, and {ending}"
    )


def estimator(check: Estimation) -> str:
    """How close the estimate and the count end, and how well conditioned the inversion is."""
    report = check.report()
    return (
        f"After {report['rounds']:,} rounds the estimate is **{report['estimate_distance']:.4f}** "
        f"from the true mix, and the count of predictions **{report['count_distance']:.4f}**. The "
        f"estimate {'stays inside' if report['inside_band'] else '**leaves**'} the band. The "
        f"confusion matrix has condition number {check.condition_number:,.3g}, and "
        f"c = {check.estimate_range:,.3g}."
    )
