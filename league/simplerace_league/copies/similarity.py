"""Which bots answer the same recorded sensors alike.

Most bots steer towards the target, so agreeing says little. What counts is an unusual answer that
two bots share. A bot's answers are the bits of one integer, so a pair takes a few microseconds.
"""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations
from typing import Literal, NamedTuple

from simplerace_games.columns import Column
from simplerace_games.game import Game

Kind = Literal["team", "builtin", "starter", "earlier"]
Answers = Sequence[bytes]  # for each action, its value at every step, from 0 to 255

FLAGGED = 0.8  # the least similarity of a pair that is flagged
MIN_AGREEMENT = 0.93  # of such a pair; bots that merely both drive backward stay below it
MIN_SHARED = 0.02  # unusual answers for each step; fewer are no evidence
CLOSER = 5  # times, to each other than to the starter, which is there for all to build on
SAME = 0.999  # this much agreement is the same bot, but for rounding
ONE_VOTE = 0.9  # bots that agree this much count once, or many copies would make a bot usual
MAX_VOTES = 63
USUAL = 0.4  # an answer is usual if this share of the votes gave it
MIN_REPEATED = 0.8  # of its own answers, or the bot is random
RANGES = 6  # into which an action with many values is cut
PAIRS_OF_A_TEAM = 10
NOTE = (
    "A flagged pair is a lead for a person to check, and no proof. Simple bots are often alike "
    "without any copying, so read the code of both before you decide."
)


class Compared(NamedTuple):
    name: str
    kind: Kind
    version: int | None
    key: str  # of its answers; the same for the same files


@dataclass(frozen=True)
class Evidence:
    same_entry: bool  # the same files, or the same built-in bot
    agreement: float | None = None  # the share of all answers that are the same
    agreement_with_starter: float | None = None  # of the one that is more like it
    shared_unusual: int | None = None
    unusual: tuple[int, int] | None = None  # answers of each


class Pair(NamedTuple):
    bots: tuple[Compared, Compared]
    similarity: float
    flagged: bool
    evidence: Evidence


class Similarities(NamedTuple):
    pairs: list[Pair]  # the flagged first, and the most alike first
    unchanged_starters: list[str]
    left_out: list[tuple[str, str]]  # a name, and why
    compared: int  # teams
    steps: int


class _Bits(NamedTuple):
    """There is a bit for each step, action and range of values."""

    bits: int
    ones: int

    @classmethod
    def of(cls, bits: int) -> "_Bits":
        return cls(bits, bits.bit_count())

    def agreement(self, other: "_Bits") -> float:
        return (self.bits & other.bits).bit_count() / max(self.ones, other.ones, 1)


class _Profile(NamedTuple):
    answers: _Bits
    unusual: _Bits
    with_starter: float  # its agreement


def compare(
    game: Game, bots: Sequence[Compared], answers: Mapping[str, Answers | str], repeated: int
) -> Similarities:
    """`answers` has, by key, why a bot has none. The last `repeated` steps repeat the first."""
    reasons = {key: each for key, each in answers.items() if isinstance(each, str)}
    given = {key: each for key, each in sorted(answers.items()) if not isinstance(each, str)}
    steps = max((len(each[0]) - repeated for each in given.values()), default=0)
    tables = [
        _ranges(column, [each[at] for each in given.values()])
        for at, column in enumerate(game.actions.values())
    ]
    bits = {}
    for key in dict.fromkeys(bot.key for bot in bots if bot.key in given):
        ranges = [each.translate(table) for each, table in zip(given[key], tables, strict=True)]
        own = _as_bits([each[:steps] for each in ranges], tables)
        first = _as_bits([each[:repeated] for each in ranges], tables)
        again = _as_bits([each[steps:] for each in ranges], tables)
        if not own.ones:
            reasons[key] = "it gives the same action whatever it senses"
        elif first.ones and first.agreement(again) < MIN_REPEATED:
            reasons[key] = "it acts at random: shown one trial twice, it answered differently"
        else:
            bits[key] = own
    starter = next((bot.key for bot in bots if bot.kind == "starter"), "")
    with_starter = {
        key: each.agreement(bits.get(starter, _Bits(0, 0))) for key, each in bits.items()
    }
    like_starter = {starter} | {key for key in bits if with_starter[key] >= SAME}
    like_starter -= {bot.key for bot in bots if bot.kind == "builtin"}
    apart = {bot for bot in bots if bot.key in like_starter and bot.kind != "starter"}
    usual = _usual(list(bits.values()))
    profiles = {
        key: _Profile(each, _Bits.of(each.bits & ~usual), with_starter[key])
        for key, each in bits.items()
    }
    return Similarities(
        _pairs([bot for bot in bots if bot not in apart], profiles, steps),
        sorted({bot.name for bot in apart if bot.kind == "team"}),
        [(bot.name, reasons[bot.key]) for bot in bots if bot.key in reasons],
        len({bot.name for bot in bots if bot.kind == "team" and bot.key in bits}),
        steps,
    )


def _ranges(column: Column, answers: list[bytes]) -> bytes:
    """For each value from 0 to 255, the number of its range. The ranges are about equally full."""
    span = column.high - column.low
    if column.kind != "number" and span < 2 * RANGES:
        return bytes(round(value * span / 255) for value in range(256))
    counts = Counter(b"".join(each[::17] for each in answers))
    below = list(accumulate(counts[value] for value in range(256)))
    cuts = {bisect_left(below, below[-1] * part / RANGES) for part in range(1, RANGES)}
    # A value that is very common, such as 0 or a limit, gets a range to itself.
    cuts |= {value - 1 for value in cuts if counts[value] > below[-1] / RANGES}
    edges = sorted(cuts)
    return bytes(bisect_left(edges, value) for value in range(256))


def _as_bits(ranges: list[bytes], tables: list[bytes]) -> _Bits:
    bits = 0
    for values, table in zip(ranges, tables, strict=True):
        varies = len(set(values)) > 1  # an action that a bot never uses says nothing about it
        for number in range(table[0], table[-1] + 1):
            bits <<= len(values)
            if varies:
                bits |= int(values.translate(b"0" * number + b"1" + b"0" * (255 - number)), 2)
    return _Bits.of(bits)


def _usual(bots: Sequence[_Bits]) -> int:
    """The answers that many different bots give."""
    voters: list[_Bits] = []
    for bot in bots:
        if len(voters) < MAX_VOTES and all(bot.agreement(each) < ONE_VOTE for each in voters):
            voters.append(bot)
    # Item n has the answers that at least n voters gave.
    at_least = [-1] + [0] * max(2, round(USUAL * len(voters)))
    for voter in voters:
        for votes in range(len(at_least) - 1, 0, -1):
            at_least[votes] |= at_least[votes - 1] & voter.bits
    return at_least[-1]


def _pairs(bots: Sequence[Compared], profiles: Mapping[str, _Profile], steps: int) -> list[Pair]:
    """A team's closest pairs: some with other teams, and as many with all other bots."""
    ordered = sorted(bots, key=lambda bot: bot.kind != "team")
    closest: dict[tuple[int, bool], list[tuple[bool, float, int, Pair]]] = {}
    for number, ((a, first), (b, second)) in enumerate(combinations(enumerate(ordered), 2)):
        if first.kind != "team":
            break
        is_one_team = second.kind == "team" and first.name == second.name
        pair = None if is_one_team else _pair(first, second, profiles, steps)
        if pair is None:
            continue
        of_teams = second.kind == "team"
        for team in (a, b) if of_teams else (a,):
            kept = closest.setdefault((team, of_teams), [])
            add = heapq.heappush if len(kept) < PAIRS_OF_A_TEAM else heapq.heappushpop
            add(kept, (pair.flagged, pair.similarity, -number, pair))
    ranked = sorted({each for kept in closest.values() for each in kept}, reverse=True)
    return [each[-1] for each in ranked]


def _pair(a: Compared, b: Compared, profiles: Mapping[str, _Profile], steps: int) -> Pair | None:
    """None unless they are alike enough to list, which takes a similarity of a half."""
    same_entry = a.key == b.key
    if a.key not in profiles or b.key not in profiles:
        return Pair((a, b), 1.0, True, Evidence(same_entry)) if same_entry else None
    ours, theirs = profiles[a.key], profiles[b.key]
    shared = (ours.unusual.bits & theirs.unusual.bits).bit_count()
    either = ours.unusual.ones + theirs.unusual.ones - shared
    has_evidence = shared >= MIN_SHARED * steps
    if either - shared > max(shared, (1 - SAME) * steps):  # most pairs end here
        return None
    agreement = ours.answers.agreement(theirs.answers)
    if agreement < SAME and not has_evidence:
        return None
    similarity = shared / either if has_evidence else agreement
    with_starter = max(ours.with_starter, theirs.with_starter)
    is_closer = CLOSER * (1 - agreement) <= 1 - with_starter
    flagged = agreement >= SAME or (
        similarity >= FLAGGED and agreement >= MIN_AGREEMENT and is_closer
    )
    unusual = ours.unusual.ones, theirs.unusual.ones
    evidence = Evidence(same_entry, round(agreement, 4), round(with_starter, 4), shared, unusual)
    return Pair((a, b), round(similarity, 3), flagged, evidence)
