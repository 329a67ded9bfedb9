"""From labelled tables to a bundle."""

import numpy as np

from labelshift.core.calibration import fit_calibration
from labelshift.core.estimator import confusion_matrix, prior_estimates
from labelshift.data.bundle import Bundle, make_bundle
from labelshift.data.splitting import held_out
from labelshift.errors import InputError, name_classes
from labelshift.tables.rows import Reading


def bundle_of(bundle_id: str, validation: Reading, test: Reading | None = None) -> Bundle:
    """Without a test table, each class of the validation table is cut in halves."""
    classes, floor = (
        validation.classes,
        max(r.scale.floor for r in (validation, test or validation)),
    )
    logits, labels = validation.logits(floor), validation.labels
    if test is None:
        if len(single := np.flatnonzero(np.bincount(labels) < 2)):
            raise InputError(
                f"{validation.table.name} has only one row of {name_classes(classes, single)}, and "
                "validation and test each need one. Add labelled rows."
            )
        # By name, so that the order of the columns does not change the split.
        held = held_out(np.argsort(np.argsort(classes))[labels], 0.5)
        test_rows = (
            logits[held],
            labels[held],
            None if validation.times is None else validation.times[held],
        )
        logits, labels = logits[~held], labels[~held]
        split = "Each class is cut in halves at random, with a fixed seed."
    else:
        test_rows = test.logits(floor), test.labels, test.times
        split = f"The test rows are from {test.summary()}"
    return make_bundle(
        bundle_id,
        val_logits=logits,
        val_labels=labels,
        test_logits=test_rows[0],
        test_labels=test_rows[1],
        test_times=test_rows[2],
        class_names=classes,
        provenance={
            "dataset": validation.table.name,
            "model": "Your model",
            "description": validation.summary(),
            "split": split,
        },
    )


def bundle_warnings(bundle: Bundle) -> list[str]:
    """What the bundle's model rules out."""
    calibration = fit_calibration("none", bundle.val_logits, bundle.val_labels)
    try:
        confusion = confusion_matrix(calibration.posteriors(bundle.val_logits), bundle.val_labels)
        prior_estimates(confusion, bundle.class_names)
    except InputError as error:
        return [str(error)]
    return []
