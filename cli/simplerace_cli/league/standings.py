"""Showing the standings, and what the organiser has decided."""

import json
import sys
from dataclasses import asdict

from simplerace_cli.league.common import AsCsv, AsJson, Folder
from simplerace_cli.league.folders import opened
from simplerace_cli.terminal import print_table, require_one_format, say, with_interval
from simplerace_league import queries
from simplerace_league.queries import ORGANISER, Qualifier, Standings, show_time, write_csv
from simplerace_league.service import League

CSV_COLUMNS = [
    "rank",
    "team",
    "score",
    "ci95",
    "trials",
    "late_steps",
    "verdict",
    "entry",
    "version",
]


def standings(
    folder: Folder,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show the qualifying scores and the finals."""
    require_one_format(as_json, as_csv)
    with opened(folder) as league:
        table = queries.standings(league, ORGANISER)
        if as_json:
            print(json.dumps(asdict(table)))
        elif as_csv:
            finals = {each.team: [each.rank, each.wins] for each in table.finals}
            rows = [
                [getattr(row, key) for key in CSV_COLUMNS] + finals.get(row.team, [None, None])
                for row in table.qualifying
            ]
            write_csv(sys.stdout, [*CSV_COLUMNS, "finals_rank", "finals_wins"], rows)
        else:
            print_standings(league)


def print_standings(league: League) -> None:
    table = queries.standings(league, ORGANISER)
    seen = "published" if table.phase == "published" else "not yet published"
    stage = "provisional scores" if table.provisional else f"closing scores, {seen}"
    say(f"{table.name}: {stage}\n")
    if not table.qualifying:
        say("Nobody has entered yet.")
        return
    print_table(
        ["#", "Team", "Entry", "Verdict", "Score", "Trials", "Late steps"],
        map(_qualifying_row, table.qualifying),
        left=4,
    )
    say("\n± is a 95% interval. ≈ means that the lead over the next team could be chance.")
    if any(row.verdict == "closed" for row in table.qualifying):
        say("The verdict closed means that the bot crashed or left; `league report` has its log.")
    if any(row.fresh_seed for row in table.qualifying):
        say("* was scored on a fresh seed, not the common one.")
    if not table.provisional and not table.standard:
        say("The rules or trials were changed: scores are not comparable with published ones.")
    if not league.game.higher_wins:
        say("Lower scores win.")
    if table.heats:
        _print_heats(table)
    elif table.pairings:
        _print_finals(table, league.game.higher_wins)
    if table.champion:
        say(f"\nChampion: {table.champion}")


def _qualifying_row(row: Qualifier) -> list[object]:
    score = "" if row.score is None else with_interval(row.score, row.ci95)
    return [
        f"{row.rank or '-'}{' ≈' if row.level_with_next else ''}",
        row.team,
        f"{'benchmark' if row.benchmark else row.entry} v{row.version}",
        row.verdict,
        f"{'* ' if row.fresh_seed else ''}{score}",
        row.trials,
        row.late_steps,
    ]


def _print_finals(table: Standings, higher_wins: bool) -> None:
    cells = {}
    for pairing in table.pairings:
        for side, (team, rival) in enumerate([pairing.teams, pairing.teams[::-1]]):
            means = f"{pairing.means[side]:.1f}/{pairing.means[1 - side]:.1f}"
            cells[team, rival] = means + (" ≈" if pairing.level else "")
    names = [each.team for each in table.finals]
    say("\nFinals: mean scores head to head, the row's team first\n")
    print_table(
        ["#", "Team", *(f"v {place}" for place in range(1, len(names) + 1)), "Wins", "Difference"],
        [
            [
                row.rank,
                row.team,
                *(cells.get((row.team, rival), "-") for rival in names),
                f"{row.wins:g}",
                f"{row.difference:+g}",
            ]
            for row in table.finals
        ],
        left=2,
    )
    say("")
    for pairing in table.pairings:
        faults = "".join(
            f"; {team}: {verdict}"
            for team, verdict in zip(pairing.teams, pairing.verdicts, strict=True)
            if verdict != "ok"
        )
        if not pairing.difference:
            say(f"{' and '.join(pairing.teams)} are level{faults}")
            continue
        is_ahead = (pairing.difference > 0) == higher_wins
        leader, other = pairing.teams if is_ahead else pairing.teams[::-1]
        lead = with_interval(abs(pairing.difference), pairing.ci95)
        say(f"{leader} leads {other} by {lead} a trial{faults}")


def _print_heats(table: Standings) -> None:
    say("\nFinals: mean scores in each heat, after which the worst team drops out\n")
    cells = [dict(zip(heat.teams, heat.means, strict=True)) for heat in table.heats]
    print_table(
        ["#", "Team", *(f"Heat {n}{' ≈' * heat.level}" for n, heat in enumerate(table.heats, 1))],
        [
            [row.rank, row.team, *(f"{c[row.team]:.1f}" if row.team in c else "-" for c in cells)]
            for row in table.finals
        ],
        left=2,
    )


def history(folder: Folder) -> None:
    """List every change to the league, with who made it and why."""
    with opened(folder) as league:
        lines = queries.history(league, ORGANISER)
        zone = league.settings.zone
        rows = [[show_time(each.time, zone), each.who, each.team, each.what] for each in lines]
        print_table(["Time", "Who", "Team", "What"], rows, left=4)
