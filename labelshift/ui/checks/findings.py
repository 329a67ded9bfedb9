"""What the checks found, in plain words. Every number is computed, or cited as the paper's."""

from labelshift.checks.common import Verdict
from labelshift.checks.convexity import NEARLY_CONVEX, Convexity, NoiseStudy
from labelshift.checks.estimator import Estimation
from labelshift.checks.lipschitz import Lipschitz, lipschitz_verdict
from labelshift.checks.symmetry import NEAR, Symmetry

_BADGE_COLOURS = {
    Verdict.HOLDS: "green",
    Verdict.NEARLY: "blue",
    Verdict.ABOVE_FLOOR: "blue",
    Verdict.FAILS: "orange",
}


def badge(verdict: Verdict) -> str:
    """A verdict in Markdown."""
    return f":{_BADGE_COLOURS[verdict]}-badge[{verdict.value}]"


def convexity(check: Convexity, is_final: bool) -> str:
    """The share of convex draws, and the size of the worst violation."""
    (low, high), n_violations = check.interval, int(check.violated.sum())
    share = (
        f"**{check.share_holding:.2%}** of {len(check.gaps):,} draws pass the midpoint test (95% "
        f"interval {low:.2%} to {high:.2%}; *nearly holds* needs {NEARLY_CONVEX:.0%})."
    )
    worst = f" Violations: {n_violations:,}, the worst by {check.gaps.max():.2g}."
    return f"{convexity_badge(check) * is_final} {share}{worst if n_violations else ''}"


def convexity_badge(check: Convexity) -> str:
    """The verdict. Draws can refute convexity, but never prove it."""
    return ":green-badge[no violation found]" if check.share_holding == 1 else badge(check.verdict)


def noise(study: NoiseStudy) -> str:
    """Whether the violations are estimation error, as the paper supposes."""
    n_violations, fewest = study.n_violations, min(study.by_rows)
    trend = (
        f"With {fewest:,} validation rows, {1 - study.by_rows[fewest].share_holding:.2%} of the "
        f"draws violate; with all {max(study.by_rows):,}, "
        f"{1 - study.on_validation.share_holding:.2%}."
    )
    if not n_violations:
        return f"On all the validation rows there is no violation to explain. {trend}"
    verdict = {
        True: "Most violations may well be estimation error",
        False: "This is not estimation error: in places the loss really bends the wrong way",
        None: "These draws cannot tell",
    }[study.is_noise]
    if study.largest_are_real and study.is_noise is not False:
        verdict = "The small violations may be estimation error, but the large ones are real"
    n_again, n_largest = study.largest
    return (
        f"**{verdict}.** Of the {n_violations:,} violations, **{study.n_recurring:,}** recur on "
        f"the test rows ({study.n_recurring / n_violations:.0%}), and {n_again} of the largest "
        f"{n_largest}. {trend}"
    )


def symmetry(check: Symmetry, is_final: bool) -> str:
    """The distances, and what p* gains on the rows that it was fitted to and on others."""
    report, verdict = check.report(), check.verdict if is_final else None
    decisive = " The held-out rows decide the verdict." * bool(check.verdict)
    return (
        f"{badge(verdict) if verdict else ''} In the median draw, p\\* is "
        f"**{gain_over_q(report['median_held_out_gain'])}** than q on held-out rows, and "
        f"{gain_over_q(report['median_fitted_gain'])} on the rows that it was fitted to.{decisive} "
        f"Its median distance from q is **{report['median_distance']:.3f}**, and "
        f"{report['share_near']:.0%} are within {NEAR}."
    )


def gain_over_q(gain: float) -> str:
    """A difference of errors in words.

    >>> gain_over_q(0.0032), gain_over_q(-0.0004)
    ('0.32 points better', '0.04 points worse')
    """
    words = f"{100 * abs(gain):.2f} points {'worse' if gain < 0 else 'better'}"
    return words if abs(gain) >= 5e-5 else "no better"


def held_out(check: Symmetry) -> str:
    """The verdict's reason, in a few words."""
    gain = gain_over_q(check.report()["median_held_out_gain"])
    return f"p\\* is {gain} than q on held-out rows (median of {len(check.mixes)} draws)"


def lipschitz(check: Lipschitz) -> str:
    """The race's L beside the lengths found."""
    report, n_longer = check.report(), int((check.norms > check.constant).sum())
    ending = (
        f"{n_longer:,} of the gradients are longer than L, which is only an estimate. The longest "
        f"is {report['max_norm']:,.4g}."
        if n_longer
        else "None is longer than L."
    )
    return (
        f"{badge(lipschitz_verdict(check.assumption))} The race uses **L = {check.constant:,.4g}**"
        f". At {len(check.norms):,} random weights, the gradient's median length is "
        f"{report['median_norm']:,.3g}. {ending}"
    )


def estimator(check: Estimation) -> str:
    """How close the estimate and the count end, and how well conditioned the inversion is."""
    report = check.report()
    band = (
        "The estimate stays inside the band."
        if report["inside_band"]
        else "It **leaves** the band."
    )
    if check.half_widths[-1] >= 1:
        band = (
            "The band is wider than any share and says nothing; the estimate itself can leave "
            "the range from 0 to 100%."
        )
    return (
        f"After {report['rounds']:,} rounds the estimate is **{report['estimate_distance']:.4f}** "
        f"from the true mix, and the count of predictions **{report['count_distance']:.4f}**. "
        f"{band} The confusion matrix has condition number {check.condition_number:,.3g}."
    )
