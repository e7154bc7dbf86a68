"""How fast this checkout is, beside an earlier commit in the same run."""

import argparse
import secrets
from contextlib import chdir
from tempfile import TemporaryDirectory

import speed_features
import speed_targets
from harness import FailedError
from releases import add_baseline, checkout, installed


def parse_options() -> argparse.Namespace:
    shared = argparse.ArgumentParser(add_help=False)
    add_baseline(shared)
    shared.add_argument("--seed", type=int, default=secrets.randbits(31), help="random by default")
    parser = argparse.ArgumentParser(description=__doc__)
    tables = parser.add_subparsers(dest="table", required=True)
    targets = tables.add_parser("targets", parents=[shared], help="the work that has a target")
    targets.add_argument("rows", nargs="*", help=", ".join(speed_targets.ROWS))
    targets.add_argument("--rounds", type=int, help="take the median of so many")
    features = tables.add_parser("features", parents=[shared], help="every feature, worst first")
    features.add_argument(
        "pattern", nargs="?", default="", help="a regular expression, such as 'small rover play'"
    )
    features.add_argument("--limit", type=float, default=120, help="seconds for each case")
    options = parser.parse_args()
    if options.table == "targets" and (unknown := set(options.rows) - speed_targets.ROWS.keys()):
        parser.error(f"there is no row {unknown.pop()}; use {', '.join(speed_targets.ROWS)}")
    return options


def main(options: argparse.Namespace) -> None:
    baseline, now = installed(options.baseline), checkout()
    print(f"The seed is {options.seed}.")
    if options.table == "targets":
        speed_targets.print_table(options.rows, baseline, now, options.seed, options.rounds)
    else:
        survey = speed_features.Survey(baseline, now, options.seed, options.pattern, options.limit)
        speed_features.print_table(survey)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        try:
            main(parse_options())
        except FailedError as error:
            raise SystemExit(str(error)) from None
