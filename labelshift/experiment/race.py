"""Several learners on shared streams, one stream a seed."""

import time
from collections.abc import Iterator

from labelshift.core.classifier import Classifier
from labelshift.data.bundle import Bundle
from labelshift.experiment.course import Course
from labelshift.experiment.deployment import Deployment, deploy
from labelshift.experiment.regret import Score, score
from labelshift.experiment.replay import Replay
from labelshift.experiment.seeding import generator
from labelshift.experiment.settings import Settings
from labelshift.experiment.shifts import Schedule, named_schedule
from labelshift.experiment.standings import Standings, gather
from labelshift.experiment.stream import Stream, draw_stream
from labelshift.learners.roster import Briefing, Entrant, Learner, find_entrant


class Race:
    """Making one refuses whatever cannot run. `run` then does the work, in small steps."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        deployment = deploy(bundle, settings.calibration)
        self._bundle, self._settings, self._classifier = bundle, settings, deployment.classifier
        self._entrants = entrants_of(deployment, settings)
        self._course = course_of(deployment, settings)
        self._scores: dict[str, dict[int, Score]] = {e.name: {} for e in self._entrants}

    def run(self) -> Iterator[float]:
        """Yield the share of the work done, after every block.

        The seeds run in turn. Within one, the learner that has had the least time goes next, so
        that quick learners finish first and slow ones fill in behind.
        """
        settings, course = self._settings, self._course
        work, done = settings.n_seeds * len(self._entrants) * settings.n_rounds, 0
        for seed in range(settings.seed, settings.seed + settings.n_seeds):
            stream = stream_of(course, settings.batch_size, seed)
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
        learner = make_learner(entrant, self._classifier, self._settings, self._course, seed)
        yield from score(learner, stream, self._course, generator(seed, "strata"))


def entrants_of(deployment: Deployment, settings: Settings) -> list[Entrant]:
    """The settings' learners, if this classifier allows them."""
    entrants = [find_entrant(name) for name in dict.fromkeys(settings.learners)]
    if any(entrant.inverts_confusion for entrant in entrants):
        _ = deployment.classifier.estimates  # Refuses a singular confusion matrix.
    return [entrant.without_true_mix() if settings.is_recorded else entrant for entrant in entrants]


def make_learner(
    entrant: Entrant, classifier: Classifier, settings: Settings, course: Course, seed: int
) -> Learner:
    """The learner for one seed."""
    briefing = Briefing(
        classifier=classifier,
        n_rounds=settings.n_rounds,
        batch_size=settings.batch_size,
        ogd_step_scale=settings.ogd_step_scale,
        gaptron_step_scale=settings.gaptron_step_scale,
        rng=generator(seed, f"learner {entrant.alias_of or entrant.name}"),
        true_priors=course.schedule,
        mean_prior=course.replay.label_shares if course.replay else course.mean_priors[-1],
        best_fixed_prior=course.best_fixed_prior,
    )
    return entrant.make(briefing)


def stream_of(course: Course, batch_size: int, seed: int) -> Stream:
    """The rows that all learners share under this seed."""
    if course.replay:
        return Stream(course.pool, course.replay.rows)
    rng = generator(seed, "stream")
    return draw_stream(course.pool, course.schedule, course.n_rounds, batch_size, rng)


def course_of(deployment: Deployment, settings: Settings) -> Course:
    """What the settings' seeds share."""
    n_rounds, floor = settings.n_rounds, deployment.classifier.floor
    if settings.is_recorded:
        replay = Replay(deployment.bundle, deployment.test_rows, n_rounds, settings.batch_size)
        return Course(replay.pool, replay.frequencies, n_rounds, floor, replay)
    schedule = schedule_of(deployment, settings, n_rounds)
    return Course(deployment.pool(settings.stream_from), schedule, n_rounds, floor)


def schedule_of(deployment: Deployment, settings: Settings, n_rounds: int) -> Schedule:
    """The settings' shift, spread over this many rounds."""
    n_classes, pair = deployment.bundle.n_classes, deployment.class_pair(settings.classes)
    if isinstance(settings.shift, str):
        return named_schedule(settings.shift, n_classes, pair, n_rounds, settings.seed)
    settings.shift.check_classes(n_classes)
    return settings.shift.schedule(n_rounds)
