"""How fast this checkout is, beside an earlier commit in the same run."""

import argparse
import secrets
from contextlib import chdir
from tempfile import TemporaryDirectory

import speed_targets
from releases import FailedError, add_baseline, checkout, installed


def parse_options() -> argparse.Namespace:
    shared = argparse.ArgumentParser(add_help=False)
    add_baseline(shared)
    shared.add_argument("--seed", type=int, default=secrets.randbits(31), help="random by default")
    parser = argparse.ArgumentParser(description=__doc__)
    tables = parser.add_subparsers(dest="table", required=True)
    targets = tables.add_parser("targets", parents=[shared], help="the work that has a target")
    targets.add_argument("rows", nargs="*", help=", ".join(speed_targets.ROWS))
    targets.add_argument("--rounds", type=int, help="take the median of so many")
    options = parser.parse_args()
    if options.table == "targets" and (unknown := set(options.rows) - speed_targets.ROWS.keys()):
        parser.error(f"there is no row {unknown.pop()}; use {', '.join(speed_targets.ROWS)}")
    return options


def main(options: argparse.Namespace) -> None:
    baseline, now = installed(options.baseline), checkout()
    print(f"The seed is {options.seed}.")
    speed_targets.print_table(options.rows, baseline, now, options.seed, options.rounds)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        try:
            main(parse_options())
        except FailedError as error:
            raise SystemExit(str(error)) from None
