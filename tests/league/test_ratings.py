"""The fit and the matchmaking, on simulated teams of known strength."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.ladder_simulation import (
    by_match,
    coverage,
    in_pairs,
    independent,
    places_off,
    simulate,
)
from simplerace_games import GAMES
from simplerace_league.ladder import ratings
from simplerace_league.ladder.ratings import RatedMatch, fit, next_matches
from simplerace_league.ladder.rules import match_score
from simplerace_league.records import TrialScore


@pytest.mark.parametrize("play", [independent, in_pairs, by_match])
@pytest.mark.slow
def test_the_intervals_cover_the_truth(play):
    assert 0.93 <= coverage(play, range(5)) <= 0.97


def test_ten_matches_rank_better_than_twenty_of_elo():
    ours, theirs = places_off(range(3))
    assert ours < theirs
    _, matches = simulate(0)
    assert 2 * sum(0 not in (each.one, each.other) for each in matches) <= 10 * 120


def test_the_fit_agrees_with_choix():
    import choix

    _, matches = simulate(1, teams=8)
    wins = [pair for a, b, won, n in matches for pair in [(a, b)] * won + [(b, a)] * (n - won)]
    theirs = choix.ilsr_pairwise(9, wins)
    ours = ratings._most_likely(matches, ratings._Prior(0, 1e-9), [0] * 9)
    assert ours == pytest.approx(theirs - theirs[0], abs=1e-5)


@pytest.mark.parametrize(("teams", "tolerance"), [(120, 1e-9), (400, 0.1)])
def test_the_variances_are_those_of_the_inverse_matrix(teams, tolerance):
    _, matches = simulate(0, teams)
    means = [each.mean for _, each in sorted(fit(matches, 0).items())]
    weights = ratings._weights(matches, means)
    matrix = numpy.diag(ratings._totals(weights, [ratings.PRIOR_PRECISION] * len(means)))
    for (a, b), weight in weights.items():
        matrix[a, b] = matrix[b, a] = -weight
    exact = numpy.linalg.inv(matrix[1:, 1:]).diagonal()
    assert numpy.sqrt(ratings._variances(weights, means)[1:]) == pytest.approx(
        exact**0.5, rel=tolerance
    )


RESULTS = st.tuples(st.integers(0, 5), st.integers(0, 5), st.sampled_from([0, 0.5, 7, 10]))


@given(st.lists(RESULTS.filter(lambda each: each[0] != each[1]), max_size=12), st.randoms())
def test_any_results_in_any_order_give_the_same_finite_ratings(results, dice):
    matches = [RatedMatch(*each, 10) for each in results]
    found = fit(matches, 0)
    assert all(abs(each.mean) < 50 and 0 <= each.variance < 1e5 for each in found.values())
    ratings._fit.cache_clear()
    assert fit(dice.sample(matches, len(matches)), 0) == found


def test_a_new_version_is_paired_at_once_and_a_busy_one_is_not():
    backlog = [(n, n + 1) for n in range(1, 40, 2)]
    assert next_matches(range(42), 0, [], backlog, 10, pytest.fail) == [(41, 0)]


@pytest.mark.parametrize(
    ("scores", "typical"), [([0, 0, -1, 1, 0, 1, 0, 0], 3), ([0, 1, -1, -1, 0], 2), ([0, 0], 0)]
)
def test_the_typical_trial_has_a_goal_of_the_better_side_if_there_was_one(scores, typical):
    sides = [
        [TrialScore(trial, sign * score, 0, "ok") for trial, score in enumerate(scores)]
        for sign in (1, -1)
    ]
    assert match_score(GAMES["hockey"], sides).typical_trial == typical


def test_a_bot_that_fails_loses_even_to_one_that_scores_nothing():
    sides = [
        [TrialScore(0, 0, 0, "ok"), TrialScore(1, 0, 0, "closed")],
        [TrialScore(n, 0, 0, "timeout") for n in (0, 1)],
    ]
    score = match_score(GAMES["simplerace"], sides)
    assert (score.wins, score.points, score.typical_trial) == ((1, 0), 1.5, 0)
