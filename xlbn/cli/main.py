"""The command line. Imports are late, so that a Ctrl-C during them is handled as any other."""

import argparse
import gc
from collections.abc import Sequence

from xlbn.cli.stops import Stops
from xlbn.version import __version__


def build_parser() -> argparse.ArgumentParser:
    from xlbn.cli import addin, learning, models, review, scoring, workbooks

    parser = argparse.ArgumentParser(
        prog="xlbn",
        description="Bayesian networks for actuaries, inside Excel.",
        epilog="Exit status: 0 fine; 1 problems, differences or error cells; 2 could not run; "
        "130 stopped by Ctrl-C.",
    )
    parser.add_argument("--version", action="version", version=f"xlbn {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (workbooks, models, scoring, learning, review, addin):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, this is the whole of the process."""
    with Stops(is_last_work=argv is None) as stops:
        from xlbn.cli.failures import status_of

        return status_of(lambda: _run(argv), stops)


def _run(argv: Sequence[str] | None) -> int:
    from xlbn.cli.common import warnings_as_notes

    gc.set_threshold(100_000)  # a large workbook is millions of objects that all stay
    options = build_parser().parse_args(argv)
    with warnings_as_notes():
        status: int = options.run(options)
    return status
