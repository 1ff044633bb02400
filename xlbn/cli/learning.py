"""Commands that learn from cases and test on them."""

import argparse
import json
import math
from dataclasses import fields
from pathlib import Path

from xlbn.api.learning import learn, validate
from xlbn.cli import common
from xlbn.cli.common import FINE, FOUND_PROBLEMS, Commands, Options, tell
from xlbn.learning.measures import DEFAULT_THRESHOLD, check_threshold
from xlbn.learning.recipe import CHOICES, Recipe
from xlbn.learning.validation import Validation
from xlbn.model.compiled import FactorGraph
from xlbn.workbook.files import check_output, write_file

_SETTINGS = [field.name for field in fields(Recipe) if field.name != "model"]


def _arc(text: str) -> tuple[str, str]:
    parent, arrow, child = text.partition("->")
    if not arrow:
        raise argparse.ArgumentTypeError("write an arc in quotes, as 'Parent->Child'")
    return parent.strip(), child.strip()


def add_commands(commands: Commands) -> None:
    parser = common.add_command(commands, "learn", run_learn)
    common.add_cases(parser)
    common.add_output(parser, "the workbook to write, or a network file")
    add = parser.add_argument
    add(
        "--model",
        metavar="MODEL",
        type=Path,
        help="update this model's tables, and keep its structure",
    )
    common.add_keep_saved(parser)
    add("--target", metavar="NODE", help="the column to be foretold")
    add(
        "--structure",
        choices=CHOICES["structure"],
        help="naive, tan or search; default: tan with a target, else search",
    )
    add("--classes", metavar="N", type=int, help="cluster the cases into so many hidden classes")
    add("--ignore", metavar="COLUMN", action="append", help="leave a column out; repeat for more")
    add("--keep", metavar="COLUMN", action="append", help="keep a column that would be left out")
    add("--labels", metavar="COLUMN", action="append", help="its numbers are codes, not sizes")
    _add_weights(parser)
    add(
        "--missing",
        choices=CHOICES["missing"],
        help="em (the default), or complete cases for each table",
    )
    add(
        "--banding",
        choices=CHOICES["banding"],
        help="quantile, gini, entropy or chi-square; default: gini with a target",
    )
    add("--bands", metavar="N", type=int, help="the most bands for a numeric column; default: 5")
    add(
        "--trees",
        action=argparse.BooleanOptionalAction,
        help="keep only the rows that the data support; default: for tan, if that predicts better",
    )
    add(
        "--require",
        metavar="A->B",
        type=_arc,
        action="append",
        help="an arc that the search must keep",
    )
    add(
        "--forbid",
        metavar="A->B",
        type=_arc,
        action="append",
        help="an arc that the search must not add",
    )
    add("--max-parents", metavar="N", type=int, help="for a node in the search; default: 3")
    add("--restarts", metavar="N", type=int, help="starts of EM; default: 5 for classes, else 1")
    add("--seed", metavar="N", type=int, help="default: 0")
    add("--challengers", action="store_true", help="set k-means beside the hidden classes")
    common.add_quiet(parser)

    parser = common.add_command(commands, "validate", run_validate)
    common.add_model(parser)
    common.add_cases(parser)
    common.add_target(parser)
    common.add_output(parser, "an .html page with the figures and plots", required=False)
    add_test_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with every digit")


def _add_weights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--weight", metavar="COLUMN", help="the column of case weights")
    parser.add_argument(
        "--prior-weight",
        metavar="N",
        type=float,
        help="how many cases each row of the prior is worth",
    )


def add_test_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--folds", metavar="N", type=int, help="stratified cross-validation")
    add(
        "--holdout",
        metavar="SHARE",
        type=float,
        help="test on this share of the cases, such as 0.3",
    )
    add(
        "--split-by",
        metavar="COLUMN[=VALUE]",
        help="test on each of a column's values in turn, or on one",
    )
    add(
        "--threshold",
        metavar="P",
        type=float,
        default=DEFAULT_THRESHOLD,
        help="for the confusion matrix; default: 0.5",
    )
    add("--challengers", action="store_true", help="run scikit-learn's models on the same folds")
    _add_weights(parser)
    add("--seed", metavar="N", type=int, default=0, help="default: 0")
    common.add_quiet(parser)


def run_learn(options: Options) -> int:
    """Turn a file of cases into a workbook whose tables can be read and edited."""
    settings = {name: value for name in _SETTINGS if (value := getattr(options, name)) is not None}
    with common.steps(options, "Learning") as step:
        learning = learn(
            options.cases,
            options.output,
            model=options.model,
            sheet=options.sheet,
            decimal=options.decimal,
            challengers=options.challengers,
            replace=options.force,
            keep_saved=options.keep_saved,
            progress=step,
            **settings,
        )
    common.tell_all(learning.notes)
    tell(f"Wrote {options.output}.")
    return FINE if learning.converged else FOUND_PROBLEMS


def tested(graph: FactorGraph, options: Options) -> Validation:
    target, chosen = common.target_in(graph, options.target)
    states = [state for state, weight in zip(graph.nodes[target].states, chosen) if weight]
    given = (
        "folds",
        "holdout",
        "split_by",
        "seed",
        "challengers",
        "sheet",
        "decimal",
        "weight",
        "prior_weight",
        "keep_saved",
    )
    settings = {name: value for name in given if (value := getattr(options, name)) is not None}
    with common.steps(options, "Validating") as step:
        asked = graph.names[target], "|".join(states), options.cases
        return validate(options.path, *asked, choice=options.model, progress=step, **settings)


def run_validate(options: Options) -> int:
    """Test how well a model foretells known outcomes."""
    from xlbn.reports import report
    from xlbn.reports.validation import figures, preamble

    inputs = [options.path, options.cases]
    if options.output:
        common.check_page(options.output)
        check_output(options.output, options.force, inputs)
    check_threshold(options.threshold)
    graph = common.graph_in(options, [options.target])
    found = tested(graph, options)
    if options.output:
        subject = report.Subject(
            graph, (), common.target_in(graph, options.target), found, options.threshold
        )
        page = report.validation_page(options.path, options.cases, subject)
        write_file(options.output, page, options.force, inputs)
        tell(f"Wrote {options.output}.")
    if options.json:
        print(json.dumps(_as_json(found, options.threshold)))
    else:
        print(preamble(found))
        for title, headings, rows in figures(found, options.threshold):
            print(f"\n{title}", *common.in_columns([headings, *rows]), sep="\n")
    return FINE


def _as_json(found: Validation, threshold: float) -> object:
    summaries = {
        name: {m: v if math.isfinite(v) else None for m, v in own.summary(threshold).items()}
        for name, own in {"": found.predictions, **found.challengers}.items()
    }
    return {
        "method": found.method,
        "summary": summaries.pop(""),
        "calibration": [group._asdict() for group in found.predictions.groups()],
        "importance": found.importance,
        "challengers": summaries,
    }
