"""The Race page's short list of which assumptions hold, each linked to its check."""

import math

import streamlit as st

from labelshift import paths
from labelshift.checks.common import LOSSES, Sampling, Verdict
from labelshift.checks.lipschitz import lipschitz_verdict
from labelshift.core.estimator import condition_number
from labelshift.experiment.deployment import Deployment
from labelshift.ui import check_jobs, findings
from labelshift.ui.check_page import badge
from labelshift.ui.live import show_live
from labelshift.ui.text import literal

# These draws are the first of those on the checks' own pages.
_CONVEXITY, _SYMMETRY = Sampling(10_000), Sampling(200)
_POLL_SECONDS = 1.0


def show_assumptions(deployment: Deployment) -> None:
    """The slower checks fill in behind the race."""
    bundle, classifier = deployment.bundle, deployment.classifier
    calibration, condition = classifier.calibration.method, condition_number(classifier.confusion)
    convexities = [check_jobs.convexity(bundle, calibration, loss, _CONVEXITY) for loss in LOSSES]
    symmetry = check_jobs.symmetry(bundle, calibration, 1.0, "thorough", _SYMMETRY)

    def draw() -> None:
        invertible = Verdict.HOLDS if math.isfinite(condition) else Verdict.FAILS
        text = f"{badge(invertible)} condition number {condition:,.3g}"
        _row("estimator", "Invertible confusion matrix", text)
        for loss, label, job in zip(
            LOSSES, ("0-1 loss, for OGD-FD", "surrogate, for OGD"), convexities, strict=True
        ):
            text = _unfinished(job.error)
            if job.finished and (check := job.result):
                share = f"{check.share_holding:.2%} of {len(check.gaps):,} draws"
                text = f"{findings.convexity_badge(check)} {share} pass"
            _row("convexity", f"Convex {label}", text, loss=loss)
        text = _unfinished(symmetry.error)
        if symmetry.finished and (found := symmetry.result) and found.verdict:
            text = f"{badge(found.verdict)} {findings.held_out(found)}"
        _row("symmetry", "q is its own best p, for FTH", text)
        if invertible is Verdict.HOLDS:
            constant = classifier.surrogate_lipschitz
            _row(
                "lipschitz",
                "Bounded gradients, for OGD",
                f"{badge(lipschitz_verdict(7))} L = {constant:,.4g}",
                assumption="7",
            )

            text = f"{badge(lipschitz_verdict(5))} L = {classifier.history_lipschitz:,.4g}"
            _row("lipschitz", "Bounded gradients, for FTH", text, assumption="5")

    st.subheader("Do the bounds' assumptions hold for this model?", anchor=False)
    with st.container(gap="xxsmall", key="assumptions"):
        show_live([*convexities, symmetry], draw, _POLL_SECONDS)
    st.caption(
        "Where one fails, its theorem promises nothing, even if the regret stays under the drawn "
        "curve. Gaptron's bound needs none of them."
    )


def _unfinished(error: str | None) -> str:
    return literal(error) if error else ":gray[checking…]"


def _row(page: str, label: str, text: str, **query: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xxsmall"):
        path = paths.app_root() / f"pages/{page}.py"
        st.page_link(
            path, label=label, icon=":material/arrow_forward:", width=290, query_params=query
        )
        st.markdown(text, width="content")
