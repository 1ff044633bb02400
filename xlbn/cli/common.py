"""Options and messages that several commands share."""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from xlbn.api.files import NetworkFileWarning, load
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError
from xlbn.model.evidence import pairs_in_text, state_set
from xlbn.model.node import Array

FINE, FOUND_PROBLEMS = 0, 1
_MOST_LINES = 200

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Options: TypeAlias = argparse.Namespace


def add_command(
    commands: Commands, name: str, run: Callable[[Options], int]
) -> argparse.ArgumentParser:
    """A command whose help is its function's docstring."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="MODEL", type=Path, help="a workbook or a network file")
    parser.add_argument("--model", metavar="NAME_OR_CELL", help="which, if it has several models")
    add_keep_saved(parser)


def add_keep_saved(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep-saved",
        action="store_true",
        help="take the saved values of refused formulas as constants",
    )


def add_evidence(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-e",
        "--evidence",
        metavar="NODE=FINDING",
        action="append",
        default=[],
        help="a finding; repeat for more",
    )


def add_cases(parser: argparse.ArgumentParser, name: str = "cases") -> None:
    parser.add_argument(name, metavar="CASES", type=Path, help="a CSV, Excel or Parquet file")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet that holds the cases")
    add_decimal(parser)


def add_decimal(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--decimal",
        metavar="MARK",
        help="point or comma: the file's decimal mark, where a column does not show it",
    )


def add_target(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "--target", metavar="NODE=STATE", required=required, help="the outcome of interest"
    )


def graph_in(options: Options, naming: Iterable[str]) -> FactorGraph:
    """The model, up to the latest period that these texts name."""
    return load(options.path, options.model, keep_saved=options.keep_saved).graph.covering(naming)


def target_in(graph: FactorGraph, text: str) -> tuple[int, Array]:
    """The node, and 1 for each of its states that counts."""
    pairs = pairs_in_text(graph, text) if any(sign in text for sign in "=<>") else []
    if len(pairs) != 1 or not pairs[0][1]:
        node = graph[text.partition("=")[0]]
        raise InputError(f"The target needs one state; write it as {node.name}={node.states[0]}.")
    return graph.position(pairs[0][0]), state_set(graph[pairs[0][0]], pairs[0][1])


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")


def add_output(parser: argparse.ArgumentParser, what: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, required=required, help=what)
    add_force(parser)


def finding_pairs(graph: FactorGraph, options: Options) -> list[tuple[str, str]]:
    return [pair for text in options.evidence for pair in pairs_in_text(graph, text)]


def tell(message: object) -> None:
    print(message, file=sys.stderr)


def first_lines(messages: Sequence[object]) -> list[str]:
    more = len(messages) - _MOST_LINES
    return [*map(str, messages[:_MOST_LINES]), *[f"... and {more:,} more."] * (more > 0)]


def tell_all(messages: Sequence[object], every: bool = False) -> None:
    for message in messages if every else first_lines(messages):
        tell(message)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Tells each NetworkFileWarning once, however often a command reads the file."""
    note, show = cache(lambda text: tell(f"Note: {text}")), warnings.showwarning
    with warnings.catch_warnings(action="always", category=NetworkFileWarning):
        warnings.showwarning = lambda message, category, *rest, **named: (
            note(str(message))
            if category is NetworkFileWarning
            else show(message, category, *rest, **named)
        )
        yield


def add_quiet(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")


def progress(options: Options, items: Any = None, **settings: Any) -> Any:
    from tqdm import tqdm

    pace = 0.1 if sys.stderr.isatty() else 10  # a batch job's log wants few lines
    return tqdm(items, disable=options.quiet, mininterval=pace, **settings)


@contextmanager
def steps(options: Options, doing: str) -> Iterator[Callable[[], object]]:
    """A function to call at each step. The bar appears at the first, so not before a refusal."""
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress(options, desc=doing, unit=" steps")))
        yield lambda: bar().update()


def check_page(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} needs the ending .html.")


def in_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [
        "  ".join(["", first.ljust(widths[0]), *map(str.rjust, others, widths[1:])])
        for first, *others in rows
    ]
