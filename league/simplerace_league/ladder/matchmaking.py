"""Which ladder matches would teach most."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import pi, sqrt

from simplerace_league.ladder.ratings import UNKNOWN, Strength, chance

NEIGHBOURS = 30  # on each side, among whom an opponent is chosen
BACKLOG = 16  # with more matches under way, it is better to wait for their results
BOTH_NEED_IT = 3  # times as much as a match that only one of its players still needs

Pair = tuple[int, int]


def next_matches(
    players: Sequence[int],
    anchor: int,
    played: Sequence[Pair],
    under_way: Sequence[Pair],
    wanted: int,
    strengths: Callable[[], Mapping[int, Strength]],
) -> list[Pair]:
    """Choose at most one match for each player with fewer than `wanted`, and none under way.

    A new player meets the anchor, which puts it on the scale at once. After that it meets the
    neighbour whose order with it is most in doubt, and seldom the same one twice.
    """
    pairs = [*played, *under_way]
    counts = Counter(player for pair in pairs for player in pair)
    matches = [(each, anchor) for each in sorted(players) if each != anchor and not counts[each]]
    busy = {player for pair in (*under_way, *matches) for player in pair}
    too_few = [each for each in players if each != anchor and counts[each] < wanted]
    free = sorted({*too_few} - busy, key=lambda each: (counts[each], each))
    if not free or len(under_way) > BACKLOG:
        return matches
    known = {**dict.fromkeys(players, UNKNOWN), **strengths()}
    order = sorted((each for each in players if counts[each]), key=lambda each: (known[each], each))
    place = {player: number for number, player in enumerate(order)}
    meetings = Counter(frozenset(pair) for pair in pairs)

    def worth(player: int, other: int) -> float:
        doubt = min(known[player].variance, 1) + min(known[other].variance, 1)
        expected = chance((known[player].mean - known[other].mean) / sqrt(1 + pi * doubt / 8))
        needs_it = other != anchor and counts[other] < wanted and other not in busy
        repeats = 1 + meetings[frozenset((player, other))]
        return expected * (1 - expected) * doubt * (BOTH_NEED_IT if needs_it else 1) / repeats**2

    for player in free:
        if player in busy:
            continue
        near = order[max(0, place[player] - NEIGHBOURS) : place[player] + NEIGHBOURS + 1]
        rated = (each for each in near if each != player and known[each] != UNKNOWN)
        other = max([anchor, *rated], key=lambda each: worth(player, each))
        matches.append((player, other))
        busy |= {player, other}
        counts.update((player, other))
    return matches
