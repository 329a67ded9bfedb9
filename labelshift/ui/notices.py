"""What to notice in a finished race, in plain words. Every number comes from the run."""

from labelshift.experiment.standings import Lane, Standings
from labelshift.learners.roster import Feedback


def notices(standings: Standings) -> list[str]:
    """A few sentences of Markdown."""
    sentences = [_without_labels(standings), _with_labels(standings), _bounds(standings)]
    ahead = [
        lane
        for lane in standings.lanes
        if lane.entrant.feedback is Feedback.UNLABELLED and lane.mean("regret")[-1] < -5e-5
    ]
    if ahead:
        sentences.append(
            f"Regret is negative for {_names(ahead)}: moving weights can beat every fixed choice."
        )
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
    verb = "does best and errs" if len(lanes) > 1 else "errs"
    sentence = f"Without any label, {best.entrant.title} {verb} on **{_error(best):.2%}**"
    if base is None:
        return f"{sentence} of the rows."
    verdict = "" if _error(best) < _error(base) else " Here adapting does not pay."
    return f"{sentence}, against **{_error(base):.2%}** for the classifier left alone.{verdict}"


def _with_labels(standings: Standings) -> str:
    lane = next((lane for lane in standings.lanes if lane.entrant.hears_back), None)
    if lane is None:
        return ""
    why_negative = (
        " Its regret is negative because its comparator pays a hinge loss, which is harsher than "
        "counting mistakes."
    ) * bool(lane.mean("regret")[-1] < 0)
    return (
        f"{lane.entrant.title} is told {lane.entrant.feedback.value}. It errs on "
        f"**{_error(lane):.2%}** as played, since it guesses on purpose; its top class is wrong on "
        f"**{lane.mean('top_class_error')[-1]:.2%}**.{why_negative}"
    )


def _bounds(standings: Standings) -> str:
    lanes = [lane for lane in standings.lanes if lane.final("bound") is not None]
    empty = [lane for lane in lanes if lane.says_nothing[-1]]
    useful = [lane for lane in lanes if not lane.says_nothing[-1]]
    over = [lane for lane in useful if lane.mean("regret")[-1] > lane.mean("bound")[-1]]
    under = [lane for lane in useful if lane.mean("regret")[-1] <= lane.mean("bound")[-1]]
    parts = (
        under and f"Regret ends under the bound for {_names(under)}.",
        over and f"Regret ends **above** the bound for {_names(over)}; see when it holds, below.",
        empty and f"For {_names(empty)} the bound is too large to say anything.",
    )
    return " ".join(part for part in parts if isinstance(part, str))
