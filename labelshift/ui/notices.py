"""What to notice in a finished race, in plain words. Every number comes from the run."""

from labelshift.experiment.standings import Lane, Standings
from labelshift.learners.roster import Feedback

_TOLD = (Feedback.TRUE_MIX, Feedback.FREQUENCIES)


def notices(standings: Standings) -> list[str]:
    """A few sentences of Markdown."""
    sentences = [_without_labels(standings), _with_labels(standings), _bounds(standings)]
    sentences += [_negative_regret(standings), _references(standings)]
    return [sentence for sentence in sentences if sentence]


def _error(lane: Lane) -> float:
    return float(lane.mean("error")[-1])


def _names(lanes: list[Lane]) -> str:
    *others, last = (lane.entrant.title for lane in lanes)
    return f"{', '.join(others)} and {last}" if others else last


def _without_labels(standings: Standings) -> str:
    lanes = [lane for lane in standings.lanes if lane.entrant.feedback is Feedback.UNLABELLED]
    base = next((lane for lane in standings.lanes if lane.entrant.name == "base"), None)
    if not lanes:
        return f"Left alone, the classifier errs on **{_error(base):.2%}**." if base else ""
    best = min(lanes, key=_error)
    start = "Of those that adapt without labels" if len(lanes) > 1 else "Without any label"
    verb = "does best and errs" if len(lanes) > 1 else "errs"
    sentence = f"{start}, {best.entrant.title} {verb} on **{_error(best):.2%}**"
    if base is None:
        return f"{sentence} of the rows."
    verdict = "" if _error(best) < _error(base) else " Here adapting does not pay."
    return f"{sentence}, against **{_error(base):.2%}** for the classifier left alone.{verdict}"


def _with_labels(standings: Standings) -> str:
    lane = next((lane for lane in standings.lanes if lane.entrant.hears_back), None)
    if lane is None:
        return ""
    why_negative = (
        " Its regret is negative because its comparator pays a surrogate loss, which is harsher "
        "than counting mistakes."
    ) * bool(lane.mean("regret")[-1] < 0)
    return (
        f"{lane.entrant.title} is told {lane.entrant.feedback.value}. It errs on "
        f"**{_error(lane):.2%}** as played, since it guesses on purpose; its top class is wrong on "
        f"**{lane.mean('top_class_error')[-1]:.2%}**.{why_negative}"
    )


def _negative_regret(standings: Standings) -> str:
    ahead = [
        f"{lane.entrant.title} (in {lane.comparison.value.partition(',')[0]})"
        for lane in standings.lanes
        if lane.entrant.feedback is Feedback.UNLABELLED and lane.mean("regret")[-1] < -5e-5
    ]
    reason = "weights that move can beat every fixed choice."
    return f"Regret is negative for {', '.join(ahead)}: {reason}" if ahead else ""


def _references(standings: Standings) -> str:
    lanes = [lane for lane in standings.lanes if lane.entrant.feedback in _TOLD]
    if not lanes:
        return ""
    best = min(lanes, key=_error)
    sentence = (
        f"Told {best.entrant.feedback.value}, {best.entrant.title} errs on **{_error(best):.2%}**."
    )
    if not standings.course.replay and any(
        lane.entrant.name == "oracle" and lane.mean("regret")[-1] > 0.001 for lane in lanes
    ):
        sentence += (
            " Even the oracle has regret: the best fixed weights also make up for this model's "
            "faults, and are fitted to the very rows that are streamed."
        )
    return sentence


def _bounds(standings: Standings) -> str:
    lanes = [lane for lane in standings.lanes if lane.final("bound") is not None]
    empty = [lane for lane in lanes if lane.says_nothing[-1]]
    useful = [lane for lane in lanes if not lane.says_nothing[-1]]
    over = [lane for lane in useful if lane.mean("regret")[-1] > lane.mean("bound")[-1]]
    under = [lane for lane in useful if lane.mean("regret")[-1] <= lane.mean("bound")[-1]]
    has_assumptions = any(not lane.entrant.hears_back for lane in useful)
    is_inexact = has_assumptions and standings.settings.stream_from == "test"
    parts = (
        under and f"Regret ends under the bound for {_names(under)}.",
        over and f"Regret ends **above** the bound for {_names(over)}; see when it holds, below.",
        empty and f"For {_names(empty)} the bound is too large to say anything.",
        has_assumptions and "OGD's and FTH's bounds rest on the assumptions checked below.",
        is_inexact and "Strictly, they apply to streams of validation rows.",
    )
    return " ".join(part for part in parts if isinstance(part, str))
