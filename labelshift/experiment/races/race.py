"""Several learners on shared streams, one stream a seed."""

import time
from collections.abc import Iterator

from labelshift.core.classifier import Classifier
from labelshift.data.bundle import Bundle
from labelshift.experiment.deployment import Deployment, deploy
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.races.results import Results, gather
from labelshift.experiment.races.scenario import Scenario
from labelshift.experiment.races.scoring import Run, score
from labelshift.experiment.streams.replay import Replay
from labelshift.experiment.streams.sampling import Stream, draw_stream
from labelshift.experiment.streams.seeding import generator
from labelshift.experiment.streams.shifts import Schedule, named_schedule
from labelshift.learners.roster import Context, Learner, LearnerSpec, find_learner


class Race:
    """Making one refuses whatever cannot run. `run` then does the work, in small steps."""

    def __init__(self, bundle: Bundle, config: RaceConfig) -> None:
        deployment = deploy(bundle, config.calibration)
        self._bundle, self._config, self._classifier = bundle, config, deployment.classifier
        self._specs = specs_of(deployment, config)
        self._scenario = scenario_of(deployment, config)
        self._scores: dict[str, dict[int, Run]] = {e.name: {} for e in self._specs}

    def run(self) -> Iterator[float]:
        """Yield the share of the work done, after every block.

        The seeds run in turn. Within one, the learner that has had the least time goes next, so
        that quick learners finish first and slow ones fill in behind.
        """
        config, scenario = self._config, self._scenario
        work, done = config.n_seeds * len(self._specs) * config.n_rounds, 0
        for seed in range(config.seed, config.seed + config.n_seeds):
            stream = stream_of(scenario, config.batch_size, seed)
            runs = {e.name: self._run_learner(e, stream, seed) for e in self._specs}
            spent = dict.fromkeys(runs, 0.0)
            while spent:
                name, began = min(spent, key=spent.__getitem__), time.perf_counter()
                earlier, latest = self._scores[name].get(seed), next(runs[name])
                self._scores[name][seed] = latest
                spent[name] += time.perf_counter() - began
                if latest.rounds_done == config.n_rounds:
                    del spent[name]
                done += latest.rounds_done - (earlier.rounds_done if earlier else 0)
                yield done / work

    def results(self) -> Results:
        """The results so far. Later steps of `run` do not change what this returns."""
        learners = tuple(
            gather(spec, list(scores.values()), self._scenario)
            for spec in self._specs
            if (scores := self._scores[spec.name])
        )
        bundle = self._bundle
        return Results(
            bundle.id,
            bundle.class_names,
            self._classifier.confusion,
            self._config,
            self._scenario,
            learners,
        )

    def _run_learner(self, spec: LearnerSpec, stream: Stream, seed: int) -> Iterator[Run]:
        learner = make_learner(spec, self._classifier, self._config, self._scenario, seed)
        yield from score(learner, stream, self._scenario, generator(seed, "strata"))


def specs_of(deployment: Deployment, config: RaceConfig) -> list[LearnerSpec]:
    """The settings' learners, if this classifier allows them."""
    specs = [find_learner(name) for name in dict.fromkeys(config.learners)]
    if any(spec.inverts_confusion for spec in specs):
        _ = deployment.classifier.estimates  # Refuses a singular confusion matrix.
    return [spec.without_true_mix() if config.is_recorded else spec for spec in specs]


def make_learner(
    spec: LearnerSpec, classifier: Classifier, config: RaceConfig, scenario: Scenario, seed: int
) -> Learner:
    """The learner for one seed."""
    context = Context(
        classifier=classifier,
        n_rounds=config.n_rounds,
        batch_size=config.batch_size,
        ogd_step_scale=config.ogd_step_scale,
        gaptron_step_scale=config.gaptron_step_scale,
        rng=generator(seed, f"learner {spec.alias_of or spec.name}"),
        true_priors=scenario.schedule,
        mean_prior=scenario.replay.label_shares if scenario.replay else scenario.mean_priors[-1],
        best_fixed_prior=scenario.best_fixed_prior,
    )
    return spec.make(context)


def stream_of(scenario: Scenario, batch_size: int, seed: int) -> Stream:
    """The rows that all learners share under this seed."""
    if scenario.replay:
        return Stream(scenario.pool, scenario.replay.rows)
    rng = generator(seed, "stream")
    return draw_stream(scenario.pool, scenario.schedule, scenario.n_rounds, batch_size, rng)


def scenario_of(deployment: Deployment, config: RaceConfig) -> Scenario:
    """What the settings' seeds share."""
    n_rounds, floor = config.n_rounds, deployment.classifier.floor
    if config.is_recorded:
        replay = Replay(deployment.bundle, deployment.test_rows, n_rounds, config.batch_size)
        return Scenario(replay.pool, replay.frequencies, n_rounds, floor, replay)
    schedule = schedule_of(deployment, config, n_rounds)
    return Scenario(deployment.pool(config.stream_from), schedule, n_rounds, floor)


def schedule_of(deployment: Deployment, config: RaceConfig, n_rounds: int) -> Schedule:
    """The settings' shift, spread over this many rounds."""
    n_classes, pair = deployment.bundle.n_classes, deployment.class_pair(config.classes)
    if isinstance(config.shift, str):
        return named_schedule(config.shift, n_classes, pair, n_rounds, config.seed)
    config.shift.check_classes(n_classes)
    return config.shift.schedule(n_rounds)
