"""Costs learned from timings, through the learner."""

import numpy as np
import pytest

from farsighted import ActiveLearner

rng = np.random.default_rng(0)
y = np.arange(400) % 2
X = rng.normal(size=(2, 64))[y] + rng.normal(size=(400, 64))
NOISE = rng.lognormal(-0.045, 0.3, 400)  # Its mean is one.


def timed(seconds, starting=3.0, learn_costs=True, **options):
    learner = ActiveLearner(X, starting, learn_costs=learn_costs, random_state=0)
    return learner.teach(range(len(seconds)), y[: len(seconds)], seconds=seconds, **options)


def test_estimates_move_from_the_start_as_timings_gather():
    estimates = [timed([12] * count).estimated_costs()[-1] for count in (0, 1, 4, 60)]
    assert estimates[0] == 3 < estimates[1] < 4 < estimates[2] < estimates[3]
    assert estimates[3] == pytest.approx(12, rel=0.01)


@pytest.mark.parametrize("count", [0, 1, 5, 80])
def test_a_six_hour_break_moves_nothing(count):
    seconds = list(5 * NOISE[:count])
    np.testing.assert_array_equal(
        timed([*seconds, 6 * 3600]).estimated_costs(), timed(seconds).estimated_costs()
    )


def test_work_that_really_takes_minutes_is_no_break():
    assert timed(600 * NOISE[:60]).estimated_costs().mean() == pytest.approx(600, rel=0.15)


def test_unknown_times_are_left_out():
    np.testing.assert_array_equal(
        timed([8, 9, None, np.nan, 0]).estimated_costs(), timed([8, 9]).estimated_costs()
    )


def test_each_annotator_has_a_pace_and_batches_follow_it():
    slow = np.arange(120) % 3 == 0
    learner = timed(np.where(slow, 12, 3) * NOISE[:120], annotator=np.where(slow, "bo", "al"))
    paces = [learner.estimated_costs(name).mean() for name in ("al", "bo", "new")]
    assert paces == pytest.approx([3, 12, 6], rel=0.15)
    assert len(learner.select(120, annotator="al")) > 3 * len(learner.select(120, annotator="bo"))


def test_length_matters_less_than_was_thought():
    lengths = rng.uniform(2, 60, 400)
    estimates = timed((2 * lengths**0.4 * NOISE)[:150], starting=lengths).estimated_costs()
    np.testing.assert_allclose(estimates, 2 * lengths**0.4, rtol=0.2)


def test_features_that_foretell_the_time_are_used_and_others_are_not():
    estimates = timed((np.where(y, 9, 3) * NOISE)[:120]).estimated_costs()[120:]
    assert [estimates[::2].mean(), estimates[1::2].mean()] == pytest.approx([3, 9], rel=0.15)
    assert np.ptp(timed(5 * NOISE[:120]).estimated_costs()) == 0


def test_costs_that_the_user_gave_are_left_alone():
    assert (timed([20] * 50, learn_costs=False).estimated_costs() == 3).all()
    estimates = timed([20] * 50, learn_costs=y == 1).estimated_costs()
    assert (estimates[y == 0] == 3).all()
    assert estimates[y == 1] == pytest.approx(20, rel=0.05)


def test_a_correction_keeps_the_first_timing_and_forgetting_drops_it():
    learner = timed([10] * 8)
    before = learner.estimated_costs()[0]
    assert learner.teach([0], [1], seconds=[1]).estimated_costs()[0] == before
    assert learner.forget(range(8)).estimated_costs()[0] == 3
