"""The table that a league's finals and a round robin share."""

from collections.abc import Iterable

from simplerace_league.contest.ranking import Pairing


def head_to_head_cells(pairings: Iterable[Pairing]) -> dict[tuple[str, str], str]:
    """The two mean scores of each row and column, the row's first."""
    cells = {}
    for pairing in pairings:
        for side, (team, rival) in enumerate([pairing.teams, pairing.teams[::-1]]):
            means = f"{pairing.means[side]:.1f}/{pairing.means[1 - side]:.1f}"
            cells[team, rival] = means + (" ≈" if pairing.level else "")
    return cells
