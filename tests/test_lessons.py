"""Each lesson's two sentences, for its own seeds and for others."""

import re

import numpy as np
import pytest

import labelshift as ls
from labelshift.experiment.race import Race
from labelshift.ui import links
from labelshift.ui.lessons import LESSONS

CLAIMS = {}


def claim(function):
    CLAIMS[function.__name__] = function
    return function


class Run:
    def __init__(self, experiment):
        self.experiment = experiment
        race = Race(ls.load_bundle(experiment.bundle_id), experiment.settings)
        list(race.run())
        self.course = race.standings().course
        self.lanes = {lane.entrant.name: lane for lane in race.standings().lanes}
        self.error = {name: lane.final("error") for name, lane in self.lanes.items()}

    def changed(self, **settings):
        return Run(self.experiment.changed(**settings))


@claim
def constant(run):
    assert np.abs(run.lanes["fth"].priors[-1] - run.course.mean_priors[-1]).max() < 0.05
    assert run.error["fth"] < 0.7 * run.error["base"]
    assert run.error["fth"] < run.error["oracle"] + 0.005


@claim
def resonance(run):
    assert run.error["window:1000"] > run.error["fth"] > run.error["window:100"]


@claim
def step(run):
    theory, huge = run.changed(ogd_step_scale=1.0), run.changed(ogd_step_scale=100.0)
    assert run.error["ogd"] < theory.error["ogd"] - 0.01
    assert run.lanes["ogd"].final("bound") > theory.lanes["ogd"].final("bound")
    assert huge.error["ogd"] > huge.error["base"]


@claim
def negative(run):
    later = run.course.marks >= 3_000
    assert (run.lanes["window:100"].curves["regret"][:, later] < 0).all()
    assert run.lanes["best-fixed"].final("regret") == pytest.approx(0, abs=1e-12)


@claim
def labels(run):
    assert run.error["gaptron"] < run.error["oracle"] < run.error["fth"]
    assert run.error["gaptron-bandit"] > run.error["fth"] + 0.1


@claim
def empty(run):
    fth, ogd = run.lanes["fth"], run.lanes["ogd"]
    assert fth.final("bound") > 1 > fth.final("regret")
    assert not ogd.says_nothing[-1]
    assert run.error["fth"] < run.error["ogd"]


@pytest.mark.parametrize("seed", [0, 100])
@pytest.mark.parametrize("key", LESSONS)
def test_the_claim_holds(key, seed):
    CLAIMS[key](Run(LESSONS[key].experiment.changed(seed=seed)))


@pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)
def test_a_lesson_has_two_sentences_and_can_be_linked(lesson):
    assert len(re.findall(r"\.( |$)", lesson.notice)) == 2
    assert links.decode(links.encode(lesson.experiment)) == lesson.experiment
