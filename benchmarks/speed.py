"""Every speed target, in units of U. Run it as `python -m benchmarks.speed`."""

import os
import statistics
import sys
from collections.abc import Iterator

import labelshift as ls
from benchmarks.browser import find_chromium
from benchmarks.live import measure_live
from benchmarks.yardstick import authors_bundle, measure_unit, report

N_ROUNDS = 100_000
SHIFTS = ("constant", "periodic:1000", "exponential:2")


def learner_seconds(bundle: ls.Bundle) -> Iterator[tuple[str, float, float]]:
    """The work, its median seconds over three shifts, and its target in U."""
    for learner, work, n_parts, target in (
        ("ogd", "an ogd round", N_ROUNDS, 1 / 20),
        ("ogd-fd", "an ogd-fd round", N_ROUNDS, 1 / 3),
        ("fth", "100,000 fth rounds", 1, 100),
    ):
        races = (
            ls.race(bundle, shift=shift, learners=[learner], n_rounds=N_ROUNDS, calibration="none")
            for shift in SHIFTS
        )
        seconds = statistics.median(race.summary().seconds[learner] for race in races)
        yield work, seconds / n_parts, target


def main() -> int:
    """Print the table. The exit status says whether every target is met."""
    if "LABELSHIFT_TEST_DATA" in os.environ:
        bundle = authors_bundle()
    else:
        bundle = ls.load_bundle("fashion-mnist/resnet18")
    unit = measure_unit(bundle)
    print(f"U = {1000 * unit:.3f} ms on {bundle.id}")
    met = [report(work, seconds / unit, most) for work, seconds, most in learner_seconds(bundle)]
    if find_chromium() is None:
        print("Chromium is not installed, so the app was not measured.")
    else:
        live = measure_live()
        met.append(report("from a stroke to the first curves", live.first_curves / unit, 1_500))
        met.append(report("from a stroke to the whole race, drawn", live.all_drawn / unit, 5_000))
        print(f"playback: {live.frame_rate:.0f} frames a second, {live.blank_frames} blank")
        met.append(live.frame_rate >= 30 and not live.blank_frames)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
