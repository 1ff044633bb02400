"""Commands that make what a reviewer needs."""

from pathlib import Path

from xlbn.api.files import read
from xlbn.cli import common
from xlbn.cli.common import FINE, FOUND_PROBLEMS, Commands, Options, tell
from xlbn.cli.learning import add_test_options, tested
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError
from xlbn.model.evidence import read_evidence
from xlbn.model.labels import counted, percent
from xlbn.workbook.files import check_output, write_file

_MOST_MOVES = 20


def add_commands(commands: Commands) -> None:
    parser = common.add_command(commands, "report", run_report)
    common.add_model(parser)
    common.add_output(parser, "the .html page to write")
    common.add_evidence(parser)
    common.add_target(parser, required=False)
    common.add_cases(parser, "--cases")
    add_test_options(parser)

    parser = common.add_command(commands, "diff", run_diff)
    parser.add_argument("old", metavar="OLD", type=Path, help="a workbook or a network file")
    parser.add_argument("new", metavar="NEW", type=Path, help="its later version")
    parser.add_argument(
        "--model", metavar="NAME_OR_CELL", help="which, if they have several models"
    )
    common.add_keep_saved(parser)
    common.add_evidence(parser)

    parser = common.add_command(commands, "standalone", run_standalone)
    common.add_model(parser)
    common.add_output(parser, "the .xlsx workbook to write")
    for option, text in (
        ("--target", "show only this posterior"),
        ("--finding", "take findings on this node only"),
    ):
        parser.add_argument(
            option,
            metavar="NODE",
            nargs="+",
            action="extend",
            default=[],
            help=f"{text}; repeat for more",
        )
    common.add_evidence(parser)


def run_report(options: Options) -> int:
    """Write one printable page about a model."""
    from xlbn.reports.report import Subject, report

    inputs = list(filter(None, [options.path, options.cases]))
    common.check_page(options.output)
    check_output(options.output, options.force, inputs)
    if options.cases and not options.target:
        raise InputError("Cases need an outcome to test; add --target NODE=STATE.")
    reading = read(options.path, options.model, keep_saved=options.keep_saved)
    graph = FactorGraph(reading.require()).covering([options.target, *options.evidence])
    findings = common.finding_pairs(graph, options)
    target = common.target_in(graph, options.target) if options.target else None
    validation = tested(graph, options) if options.cases else None
    page = report(
        options.path, reading, Subject(graph, findings, target, validation, options.threshold)
    )
    write_file(options.output, page, options.force, inputs)
    tell(f"Wrote {options.output}.")
    return FINE


def run_diff(options: Options) -> int:
    """List what differs between two models, and how far the posteriors moved."""
    from xlbn.reports.comparison import compare

    readings = [
        read(path, options.model, keep_saved=options.keep_saved)
        for path in (options.old, options.new)
    ]
    for path, reading in zip((options.old, options.new), readings):
        if reading.network is None:
            common.tell_all(reading.problems)
            raise InputError(f"{path} has these problems; fix them first.")
    (old, new), is_same, differences, moves = compare(readings[0], readings[1], options.evidence)
    if is_same:
        rounded = f", which rounding past the 13th digit turns into {new}" * (old != new)
        print(f"The models are the same: fingerprint {old}{rounded}.")
        return FINE
    print(
        *differences,
        f"{counted(len(differences), 'difference')}: fingerprint {old} -> {new}.",
        sep="\n",
    )
    rows = [
        [
            f"{move.node}={move.state}",
            percent(move.old),
            percent(move.new),
            f"{(move.new - move.old) * 100:+.3g}",
        ]
        for move in moves[:_MOST_MOVES]
    ]
    print(
        "\nPosteriors moved for "
        f"{counted(len(moves), 'node')}{', most for these' * (len(moves) > len(rows))}."
    )
    print(*common.in_columns([["", "Old", "New", "Points"], *rows]) if rows else (), sep="\n")
    return FOUND_PROBLEMS


def run_standalone(options: Options) -> int:
    """Compile a model into a workbook of plain formulas, which needs no add-in."""
    from xlbn.inference.exact import posterior
    from xlbn.recalc.run import calculated_book
    from xlbn.reports.standalone import Request, Standalone
    from xlbn.tables.places import notes_by_node

    if options.output.suffix.lower() != ".xlsx":
        raise InputError(f"{options.output} needs the ending .xlsx.")
    with calculated_book(
        options.output, options.path.name, options.force, [options.path]
    ) as writer:
        reading = read(options.path, options.model, keep_saved=options.keep_saved)
        graph = FactorGraph(reading.require()).covering(
            [*options.target, *options.finding, *options.evidence]
        )
        evidence = read_evidence(graph, common.finding_pairs(graph, options))
        for node in (*evidence.weights, *evidence.forced):
            raise InputError(
                f"A standalone workbook takes one observed state of {graph.names[node]}; name one."
            )
        posterior(graph, (0,), evidence)  # raises for impossible evidence
        findings = [
            (graph.names[n], graph.nodes[n].states[s]) for n, s in evidence.observed.items()
        ]
        targets = [
            name if name in graph.positions else name.partition("=")[0] for name in options.target
        ]
        request = Request(options.path.name, targets, options.finding, findings)
        Standalone(writer, graph, request, notes_by_node(reading))
    tell(f"Wrote {options.output}: {counted(writer.formulas, 'formula')}.")
    return FINE
