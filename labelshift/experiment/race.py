"""Several learners on shared streams, one stream a seed."""

import time
from collections.abc import Iterator

from labelshift.data.bundle import Bundle
from labelshift.experiment.course import Course
from labelshift.experiment.deployment import Deployment, deploy
from labelshift.experiment.regret import Score, score
from labelshift.experiment.seeding import generator
from labelshift.experiment.settings import Settings
from labelshift.experiment.shifts import Schedule, named_schedule
from labelshift.experiment.standings import Standings, gather
from labelshift.experiment.stream import Stream, draw_stream
from labelshift.learners.protocol import Comparison
from labelshift.learners.roster import Briefing, Entrant, Feedback, find_entrant


class Race:
    """Making one refuses whatever cannot run. `run` then does the work, in small steps."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        deployment = deploy(bundle, settings.calibration)
        self._bundle, self._settings, self._classifier = bundle, settings, deployment.classifier
        self._entrants = [find_entrant(name) for name in dict.fromkeys(settings.learners)]
        if any(entrant.feedback is Feedback.UNLABELLED for entrant in self._entrants):
            _ = self._classifier.estimates  # Refuses a singular confusion matrix.
        schedule = schedule_of(deployment, settings, settings.n_rounds)
        pool = deployment.pool(settings.stream_from)
        self._course = Course(pool, schedule, settings.n_rounds, self._classifier.floor)
        self._scores: dict[str, dict[int, Score]] = {e.name: {} for e in self._entrants}

    def run(self) -> Iterator[float]:
        """Yield the share of the work done, after every block.

        The seeds run in turn. Within one, the learner that has had the least time goes next, so
        that quick learners finish first and slow ones fill in behind.
        """
        settings, course = self._settings, self._course
        work, done = settings.n_seeds * len(self._entrants) * settings.n_rounds, 0
        for seed in range(settings.seed, settings.seed + settings.n_seeds):
            rng = generator(seed, "stream")
            stream = draw_stream(
                course.pool, course.schedule, settings.n_rounds, settings.batch_size, rng
            )
            runs = {e.name: self._run_lane(e, stream, seed) for e in self._entrants}
            spent = dict.fromkeys(runs, 0.0)
            while spent:
                name, began = min(spent, key=spent.__getitem__), time.perf_counter()
                earlier, latest = self._scores[name].get(seed), next(runs[name])
                self._scores[name][seed] = latest
                spent[name] += time.perf_counter() - began
                if latest.rounds_done == settings.n_rounds:
                    del spent[name]
                done += latest.rounds_done - (earlier.rounds_done if earlier else 0)
                yield done / work

    def standings(self) -> Standings:
        """The results so far. Later steps of `run` do not change what this returns."""
        lanes = tuple(
            gather(entrant, list(scores.values()), self._course)
            for entrant in self._entrants
            if (scores := self._scores[entrant.name])
        )
        bundle = self._bundle
        return Standings(
            bundle.id,
            bundle.class_names,
            self._classifier.confusion,
            self._settings,
            self._course,
            lanes,
        )

    def _run_lane(self, entrant: Entrant, stream: Stream, seed: int) -> Iterator[Score]:
        settings, course = self._settings, self._course
        briefing = Briefing(
            classifier=self._classifier,
            n_rounds=settings.n_rounds,
            batch_size=settings.batch_size,
            ogd_step_scale=settings.ogd_step_scale,
            gaptron_step_scale=settings.gaptron_step_scale,
            rng=generator(seed, f"learner {entrant.alias_of or entrant.name}"),
            true_priors=course.schedule,
            mean_prior=course.mean_priors[-1],
            best_fixed_prior=lambda: course.comparator(Comparison.ZERO_ONE).priors[-1],
        )
        yield from score(entrant.make(briefing), stream, course, generator(seed, "strata"))


def schedule_of(deployment: Deployment, settings: Settings, n_rounds: int) -> Schedule:
    """The settings' shift, spread over this many rounds."""
    n_classes, pair = deployment.bundle.n_classes, deployment.class_pair(settings.classes)
    if isinstance(settings.shift, str):
        return named_schedule(settings.shift, n_classes, pair, n_rounds, settings.seed)
    settings.shift.check_classes(n_classes)
    return settings.shift.schedule(n_rounds)
