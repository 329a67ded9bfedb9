"""Models from scikit-learn, on flat features."""

from typing import Any

import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from labelshift.arrays import Floats
from labelshift.training.dataset import Dataset, Predictions, Progress, Rows


def logistic(dataset: Dataset, epochs: int | None, seed: int, progress: Progress) -> Predictions:
    """Multinomial logistic regression; `epochs` caps the solver's iterations."""
    model = make_pipeline(MinMaxScaler(), LogisticRegression(max_iter=epochs or 2_000))
    training = "Multinomial logistic regression (L2, C = 1) on features scaled to [0, 1]."
    return _fit(model, dataset, "Logistic regression", training)


def boosted_trees(
    dataset: Dataset, epochs: int | None, seed: int, progress: Progress
) -> Predictions:
    """Histogram gradient boosting; `epochs` is the number of boosting rounds."""
    rounds = epochs or 100
    model = HistGradientBoostingClassifier(
        max_iter=rounds, l2_regularization=1.0, early_stopping=False, random_state=seed
    )
    training = f"Histogram gradient boosting: {rounds} rounds at rate 0.1, with L2 penalty 1."
    return _fit(model, dataset, "Boosted trees", training)


def _fit(model: Any, dataset: Dataset, title: str, training: str) -> Predictions:
    def flat(rows: Rows) -> Floats:
        return rows.features.reshape(len(rows.labels), -1).astype(float)

    model.fit(flat(dataset.train), dataset.train.labels)
    val, test = (model.decision_function(flat(rows)) for rows in (dataset.validation, dataset.test))
    software = f"scikit-learn {sklearn.__version__}"
    return Predictions(val, test, {"model": title, "training": training, "software": software})
