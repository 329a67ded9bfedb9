"""The pages without a browser."""

import json

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import labelshift as ls
from labelshift import paths
from labelshift.data.bundle import make_bundle
from labelshift.data.bundle_file import write_bundle
from labelshift.experiment.deployment import deploy
from labelshift.experiment.streams.trajectory import parse_trajectory
from labelshift.learners.bounds import latex_number
from labelshift.plots.panels import race_panels
from labelshift.ui import links
from labelshift.ui.experiment import LEARNERS, Experiment
from labelshift.ui.lessons import LESSONS
from labelshift.ui.visit import Visit
from tests import samples, twins

SMALL = Experiment("gaussian-mixture/exact").changed(n_rounds=2_000)
SHIPPED = [f"{p.parent.name}/{p.stem}" for p in sorted(paths.assets().glob("bundles/*/*.npz"))]


@pytest.fixture
def visit(tmp_path):
    """AppTest draws nothing for an `st.App`, so a script of two lines calls `main`."""
    (tmp_path / "entry.py").write_text("import app\napp.main()\n")

    def open_page(page, experiment=SMALL, token=None):
        app = AppTest.from_file(str(tmp_path / "entry.py"), default_timeout=120)
        app.query_params["x"] = token or links.encode(experiment)
        return settled(app.run().switch_page(str(paths.app_root() / f"pages/{page}.py")))

    return open_page


def settled(app):
    app = app.run()
    for name in ("job", "gaptron-job", "abstention-job"):
        while name in app.session_state and app.session_state[name].running:
            app.session_state[name].watch(1)
    app.run()
    assert not app.exception
    labels = [box.label for box in app.sidebar.selectbox]
    is_synthetic = any(
        label in labels and not app.session_state.get(f"{page}-real")
        for label, page in (("Stream", "gaptron"), ("Experts", "abstention"))
    )
    assert (labels[0] == "Dataset") != is_synthetic
    return app


def component(app, index):
    return json.loads(app.get("bidi_component")[index].proto.json)


@pytest.mark.parametrize("bundle_id", SHIPPED)
def test_the_data_page_shows_every_shipped_bundle(visit, bundle_id):
    app, bundle = visit("data", Experiment(bundle_id)), ls.load_bundle(bundle_id)
    assert app.metric[0].value == f"{bundle.accuracy:.1%}"
    assert len(app.get("plotly_chart")) == 3
    assert ("synthetic" in app.title[0].value) == bundle_id.startswith("gaussian")


def test_the_start_slider_shows_both_errors(visit):
    app = visit("start")
    app.slider(key="share").set_value(80).run()
    deployed = deploy(ls.load_bundle(SMALL.bundle_id), "temperature")
    mix = np.where(np.arange(3) == np.diag(deployed.classifier.confusion).argmin(), 0.8, 0.1)
    losses = [twins.zero_one_loss(deployed.pool("test"), p, mix) for p in (np.ones(3), mix)]
    assert [metric.value for metric in app.metric] == [f"{loss:.1%}" for loss in losses]


def test_the_race_page_shows_the_numbers_of_the_python_call(visit):
    app = visit("race", SMALL.changed(learners=LEARNERS, n_seeds=2))
    expected = ls.race(SMALL.bundle_id, learners=LEARNERS, n_rounds=2_000, n_seeds=2).summary()
    table = app.table[0].value.set_index("Learner")
    assert [cell.split()[0] for cell in table["Error"]] == [f"{e:.2%}" for e in expected.error]
    assert table["Is told"].tolist() == expected.feedback.tolist()
    assert "says nothing" in table["Bound"]["FTH"]
    assert len(app.latex) == 10 + 1
    panels = component(app, 1)["race"]["panels"]
    assert all(panel["series"][0]["band"] for panel in panels)
    assert len(panels) == 1 + 10 + 1 + 2


def test_a_changed_step_redraws_the_bound(visit):
    app = visit("race")
    before = app.session_state.job.result.learners[2].final("bound")
    next(s for s in app.select_slider if s.label == "OGD step size").set_value(0.3)
    bound = settled(app).session_state.job.result.learners[2].final("bound")
    assert bound == pytest.approx(before * (0.3 + 1 / 0.3) / 2)
    assert f"&= {bound:.4g}" in app.latex[1].value


def test_an_empty_bound_does_not_set_the_scale(visit):
    fth, ogd = race_panels(visit("race").session_state.job.result)[2:4]
    assert "says nothing" in fth.warning
    assert fth.y_range[1] < 0.2 < 1 < fth.series[1].values[-1]
    assert not ogd.warning
    assert ogd.y_range[1] > ogd.series[1].values[-1]


def test_a_drawing_waits_for_its_dataset(visit):
    drawing = parse_trajectory({"times": [0], "priors": [[0.1, 0.2, 0.7]]})
    app = visit("race", SMALL.changed(shift=drawing))
    app.sidebar.selectbox[0].select("letter")
    assert len(component(settled(app), 0)["curve"]["priors"][0]) == 26
    app.sidebar.selectbox[0].select("gaussian-mixture")
    assert component(settled(app), 0)["curve"]["priors"] == [[0.1, 0.2, 0.7]]


@pytest.mark.parametrize("page", ["race", "data"])
def test_a_singular_model_gets_a_message(visit, home, page):
    made = samples.arrays(n_classes=3)
    made["val_logits"][:, 2] -= 100
    bundle = make_bundle("x", class_names=["a", "b", "*c*"], **made)
    write_bundle(bundle, home / "bundles/my/model.npz")
    assert r"never predicts class \'\*c\*\'" in visit(page, Experiment("my/model")).error[0].value


def test_a_damaged_bundle_gets_a_message_and_the_others_still_work(visit, home):
    (home / "bundles/my").mkdir(parents=True)
    (home / "bundles/my/model.npz").write_text("no")
    app = visit("data")
    assert "damaged" in settled(app.sidebar.selectbox[0].select("my").run()).error[0].value
    assert not settled(app.sidebar.selectbox[0].select("letter").run()).error


def test_a_drawing_for_another_dataset_in_a_link_gets_a_message(visit):
    drawing = parse_trajectory({"times": [0], "priors": [[0.5, 0.5]]})
    assert "has 2 classes" in visit("data", SMALL.changed(shift=drawing)).error[0].value


@pytest.mark.parametrize("key", [key for key in LESSONS if LESSONS[key].page == "gaptron"])
def test_the_controls_can_show_every_gaptron_lesson(visit, key):
    app = visit("gaptron")
    app.session_state.gaptron = trial = LESSONS[key].experiment
    table = settled(app).table[0].value
    outcome = app.session_state["gaptron-job"].result
    assert outcome.config == app.session_state.gaptron == trial
    assert len(table) == 7
    assert latex_number(outcome.report()["step_size"]) in table["Step η"][trial.row - 1]


@pytest.mark.parametrize(
    ("page", "label", "choice", "n_series"),
    [
        ("gaptron", "Stream", "real", 3),
        ("gaptron", "Stream", "adversarial", 3),
        ("abstention", "Experts", True, 4),
    ],
)
def test_the_lab_runs_on_other_streams(visit, page, label, choice, n_series):
    app = visit(page, Experiment("letter/logistic"))
    before = component(app, 0)["race"]["panels"][0]["series"]
    next(box for box in app.selectbox if box.label == label).set_value(choice)
    series = component(settled(app), 0)["race"]["panels"][0]["series"]
    assert len(series) == n_series
    assert (app.sidebar.selectbox[0].label == "Dataset") == (choice != "adversarial")
    assert series[0]["values"] != before[0]["values"]


def test_a_download_is_offered_and_then_opens_the_link(visit, test_data, monkeypatch):
    linked = Experiment("svhn/cnn").changed(n_rounds=500, seed=3)
    app = visit("race", linked)
    assert "None stated" in app.markdown[1].value
    assert "from the mirror" in app.button[0].click().run().error[0].value
    monkeypatch.setenv("LABELSHIFT_MIRROR", str(test_data / "mirror"))
    assert app.button[0].label == "Download 2.9 MB"
    assert settled(app.button[0].click()).session_state.visit.experiment == linked
    assert app.table


def test_declining_a_download_returns_to_the_earlier_bundle(visit):
    app = visit("data")
    settled(app.sidebar.selectbox[0].select("cifar100"))
    assert "Download" in app.button[0].label
    assert "Gaussian" in settled(app.button[1].click()).title[0].value


def test_a_dated_bundle_opens_on_its_recorded_stream(visit):
    app = visit("race")
    next(box for box in app.selectbox if box.label == "Dataset").select("flights")
    race = component(settled(app), 0)["race"]
    assert race["panels"][0]["title"] == "Label frequencies"
    assert race["dates"]["labels"][-1] == "31 Dec 2013"
    assert set(app.table[0].value["Regret is in"]) == {"mistakes", "expected mistakes"}


@pytest.mark.parametrize(
    "name", ["../outside", "../../outside", "a/../../outside", "/outside", "\0/a"]
)
def test_a_visitor_cannot_name_a_path(name, home):
    for folder in (home, home.parent, home / "bundles/a"):
        write_bundle(samples.bundle(), folder / "outside.npz")
    with pytest.raises(ls.InputError, match="Choose another"):
        Visit().load(name)
