import pytest

from simplerace_games import GAMES
from simplerace_league.contest import ranking
from simplerace_league.contest.ranking import Qualifier
from simplerace_league.records import TrialScore

GAME = GAMES["simplerace"]


def side(scores, verdict="ok"):
    return [TrialScore(number, score, 0, verdict) for number, score in enumerate(scores)]


def qualifier(team, score, ci95=0.1):
    return Qualifier(team=team, entry="hosted", version=1, score=score, ci95=ci95, verdict="ok")


@pytest.mark.parametrize(
    ("one", "other", "wins"),
    [
        pytest.param(side([9, 1, 1]), side([2, 2, 2]), [1, 0], id="total-not-trials-won"),
        pytest.param(side([3, 1]), side([1, 3]), [0.5, 0.5], id="equal-totals"),
        pytest.param(side([0, 0], "closed"), side([0, 0], "timeout"), [0.5, 0.5], id="both-fail"),
        pytest.param(side([0, 0]), side([0, 0], "absent"), [1, 0], id="forfeit"),
        pytest.param(side([0, 0], "absent"), side([0, 0], "absent"), [0, 0], id="both-forfeit"),
    ],
)
def test_a_pairing_is_decided_the_same_from_either_side(one, other, wins):
    assert ranking.pairing_of(GAME, ["a", "b"], [one, other]).wins == wins
    assert ranking.pairing_of(GAME, ["b", "a"], [other, one]).wins == wins[::-1]


def test_equal_scores_share_a_rank_and_a_small_lead_is_marked():
    scores = {"a": 10.0, "b": 12.0, "c": 10.0, "d": 9.9, "e": 5.0}
    rows = ranking.rank_qualifiers(GAME, [qualifier(*each) for each in scores.items()])
    assert [(row.team, row.rank, row.level_with_next) for row in rows] == [
        ("b", 1, False),
        ("a", 2, True),
        ("c", 2, True),
        ("d", 4, False),
        ("e", 5, False),
    ]


def test_finals_go_by_wins_then_difference_then_qualifying_score():
    def circle(margin_of_c):
        results = [("a", "b", 2), ("b", "c", 2), ("c", "a", margin_of_c)]
        pairings = [
            ranking.pairing_of(GAME, [winner, loser], [side([margin]), side([0])])
            for winner, loser, margin in results
        ]
        qualifiers = [qualifier("a", 11), qualifier("b", 12), qualifier("c", 10)]
        return [row.team for row in ranking.rank_finalists(GAME, qualifiers, pairings)]

    assert circle(5) == ["c", "b", "a"]
    assert circle(2) == ["b", "a", "c"]


def test_each_heat_drops_its_worst_and_a_tie_goes_against_the_lower_qualifier():
    scores = {"a": [5, 9, 1], "b": [9, 9, 2], "c": [10, 1, 1], "d": [4, 9, 0]}
    trials = {
        team: [TrialScore(n, s, 0, "ok") for n, s in enumerate(own)] for team, own in scores.items()
    }
    heats = ranking.heats_of(GAMES["rover"], trials, 1)
    assert ["".join(heat.teams) for heat in heats] == ["dabc", "abd", "ab"]
    qualifiers = [Qualifier(team=team, entry="", version=1) for team in scores]
    places = ranking.rank_finalists(GAMES["rover"], qualifiers, [], heats)
    assert [(row.team, row.wins) for row in places] == [("a", 3), ("b", 2), ("d", 1), ("c", 0)]
    assert ranking.champion_of(places, [], heats) == "a"
