import threading

from labelshift.experiment.settings import Settings
from labelshift.ui import jobs
from labelshift.ui.player import race_steps
from tests import samples

BUNDLE = samples.bundle()
SETTINGS = Settings(learners=("fth", "gaptron"), n_rounds=50_000, n_seeds=2)


def settle():
    for thread in threading.enumerate():
        if thread.name == "job":
            thread.join()


def test_an_unwatched_job_pauses_and_later_ends_with_the_same_numbers(monkeypatch):
    whole, interrupted = (
        jobs.Job(race_steps(BUNDLE, SETTINGS)),
        jobs.Job(race_steps(BUNDLE, SETTINGS)),
    )
    while whole.running:
        whole.watch(1)
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_UNWATCHED_SECONDS", 0)
        interrupted.watch()
        settle()
    assert 0 < interrupted.progress < 0.1
    interrupted.stop()
    interrupted.watch(1)
    assert interrupted.progress < 0.1
    interrupted.resume()
    while interrupted.running:
        interrupted.watch(1)
    assert interrupted.finished
    for ours, theirs in zip(interrupted.result.lanes, whole.result.lanes, strict=True):
        assert (ours.curves["regret"] == theirs.curves["regret"]).all()


def test_a_refused_race_ends_with_its_message():
    job = jobs.Job(race_steps(BUNDLE, Settings(classes=(0, 9))))
    job.watch(60)
    assert (job.running, job.finished) == (False, False)
    assert "no class 9" in job.error
