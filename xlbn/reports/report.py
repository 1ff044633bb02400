"""One printable page about a model, for its reviewer."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from xlbn.analysis.sensitivity import swings
from xlbn.inference.answers import log_evidence
from xlbn.learning.validation import Validation
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import TooLargeError
from xlbn.model.evidence import NO_EVIDENCE, Event, Evidence, read_evidence
from xlbn.model.fingerprint import fingerprint
from xlbn.model.labels import figure, label_text, percent
from xlbn.model.network import Network
from xlbn.model.node import Array, Node, ProbabilityNode
from xlbn.model.rows import typed_rows
from xlbn.queries.listing import shown_for_all
from xlbn.reports import charts, diagram
from xlbn.reports import validation as validation_figures
from xlbn.reports.markup import Html, page, table, tag
from xlbn.tables.parser import Reading
from xlbn.tables.places import notes_by_node, row_places, table_place
from xlbn.tables.written import columns_of, lines_of
from xlbn.version import __version__
from xlbn.workbook.style import BLUE, NAVY
from xlbn.workbook.table_page import title_of

MAX_TABLE_CELLS = 600_000
_MOST_PRINTED_WITH_BARS = 30
_SHORT_TABLE = 25  # rows, kept on one printed page


@dataclass(frozen=True)
class Subject:
    """What the report is asked about."""

    graph: FactorGraph  # through every period that is named
    findings: Sequence[tuple[object, object]] = ()
    target: tuple[int, Array] | None = None
    validation: Validation | None = None
    threshold: float = 0.5

    @property
    def outcome(self) -> str:
        assert self.target
        node = self.graph.nodes[self.target[0]]
        return f"{node.name} = {' or '.join(s for s, w in zip(node.states, self.target[1]) if w)}"


def file_facts(path: Path, graph: FactorGraph) -> list[list[str]]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return [
        ["File", path.name],
        ["SHA-256 of the file", digest],
        ["Fingerprint of the model", fingerprint(graph.network)],
        ["Calculated by", f"xlbn {__version__}"],
    ]


def report(path: Path, reading: Reading, subject: Subject) -> bytes:
    graph = subject.graph
    cells = sum(rows.probabilities.size for rows in typed_rows(graph).values())
    if cells > MAX_TABLE_CELLS:
        raise TooLargeError(
            f"The tables hold {cells:,} probabilities, and a report {MAX_TABLE_CELLS:,}; review "
            "this model in its file."
        )
    evidence = read_evidence(graph, subject.findings)
    prior, posterior = shown_for_all(graph, NO_EVIDENCE), shown_for_all(graph, evidence)
    found = {*evidence.observed, *evidence.weights, *evidence.amounts}
    arcs = sum(len(node.parents) - bool(node.periods) for node in graph.network.nodes)
    facts = file_facts(path, graph)
    facts.append(
        ["Size", f"{len(graph.network.nodes):,} tables, {arcs:,} arcs, {cells:,} probabilities"]
    )
    stated = [
        f"{graph[n].name} = {label_text(f)}"
        for n, f in subject.findings
        if graph.position(n) in found
    ]
    facts.append(["Evidence", "; ".join(stated) or "None"])
    if found:
        facts.append(["Log probability of the evidence", f"{log_evidence(graph, evidence):.6g}"])
    if subject.target:
        before, after = (
            float(subject.target[1] @ own[subject.target[0]]) for own in (prior, posterior)
        )
        facts.append(
            [
                subject.outcome,
                f"Prior {percent(before)}" + f", posterior {percent(after)}" * bool(found),
            ]
        )
    parts = [table((), facts, "gt"), tag("h2", "Checks")]
    parts.append(tag("p", "Every table is complete, and every row totals 1."))
    parts.append(tag("ul", *(tag("li", str(note)) for note in reading.problems)))
    parts += [tag("h2", "The network"), *_drawing(graph, posterior, found)]
    if subject.target and graph.is_fixed:
        parts += _tornado(subject, evidence)
    elif subject.target:
        parts.append(tag("p", "With numeric nodes there is no tornado; use BN_SENSITIVITY."))
    if subject.validation:
        parts.append(tag("h2", f"Validation of {subject.outcome}"))
        parts += validation_figures.section(subject.validation, subject.threshold)
    parts += _beliefs(graph, prior, posterior if found else None)
    parts += [tag("h2", "Tables"), *_tables(reading)]
    return page(f"Model report: {path.name}", parts)


def validation_page(path: Path, cases: Path, subject: Subject) -> bytes:
    assert subject.validation
    facts = [*file_facts(path, subject.graph), ["Cases", cases.name]]
    figures = validation_figures.section(subject.validation, subject.threshold)
    return page(f"Validation of {subject.outcome}", [table((), facts, "gt"), *figures])


def _drawing(graph: FactorGraph, beliefs: diagram.Beliefs, found: set[int]) -> Iterator[Html]:
    if not diagram.can_draw(graph):
        yield tag(
            "p", f"Over {diagram.MOST_NODES} nodes or {diagram.MOST_ARCS:,} arcs are not drawn."
        )
        return
    is_large = len(graph.nodes) > _MOST_PRINTED_WITH_BARS
    yield tag(
        "div", Html(diagram.svg(graph, beliefs, found)), kind="diagram" + " screen" * is_large
    )
    if is_large:  # with bars it would be too small to read on paper
        yield tag("div", Html(diagram.svg(graph, (), found)), kind="diagram paper")
    shown = (
        "posterior probabilities, and brown nodes have findings" if found else "prior probabilities"
    )
    yield tag("p", f"Arrows run from parent to child. Any bars show {shown}.", kind="remark")


def _tornado(subject: Subject, evidence: Evidence) -> Iterator[Html]:
    assert subject.target
    now, found = swings(subject.graph, Event(*subject.target, evidence))
    yield tag("h2", f"What moves {subject.outcome}")
    if not found:
        yield tag("p", "Under this evidence, no table cell moves it.")
        return
    remark = (
        "Each bar is the exact probability when the odds of one table cell are halved or doubled, "
        "with the rest of its row in proportion. The cell's value is in brackets."
    )
    legend = validation_figures.legend({"Odds halved": BLUE, "Odds doubled": NAVY})
    yield tag("div", tag("p", remark), Html(charts.tornado(now, found)), legend, kind="short")


def _beliefs(
    graph: FactorGraph, prior: diagram.Beliefs, posterior: diagram.Beliefs | None
) -> Iterator[Html]:
    def bar(probability: float, kind: str) -> Html:
        return tag("span", kind=kind, style=f"width:{probability:.1%}")

    rows = []
    for at, node in enumerate(graph.nodes):
        for number, (state, before) in enumerate(zip(node.listed, prior[at])):
            name, about = (tag("b", node.name), node.description) if number == 0 else ("", "")
            if node.is_numeric:
                values = (
                    [before, posterior[at][number], posterior[at][number] - before]
                    if posterior
                    else [before]
                )
                rows.append(
                    [name, state, *(figure(v) if v == v else "" for v in values), "", about]
                )
                continue
            figures, bars = [percent(before)], [bar(before, "bar prior")]
            if posterior:
                after = posterior[at][number]
                figures += [percent(after), f"{(after - before) * 100:+z.2f}"]
                bars.append(bar(after, "bar"))
            rows.append([name, state, *figures, tag("span", *bars, kind="bars"), about])
    headings = ["Prior", "Posterior", "Change, points"] if posterior else ["Prior"]
    yield tag("h2", "Prior against posterior" if posterior else "Prior probabilities")
    yield table(["Node", "State", *headings, "", ""], rows, "tt" + "n" * len(headings) + "tg")


def _typed_cells(network: Network, node: Node) -> tuple[list[str], list[list[str]], str]:
    """A table's headings, its rows, and how each column is aligned."""
    if isinstance(node, ProbabilityNode):
        rows = node.rows(network.parent_states(node))
        pairs = zip(rows.labels, rows.probabilities.tolist())
        lines = [[*labels, *(f"{p:.6g}" for p in row)] for labels, row in pairs]
        return (
            [*rows.headings, *node.states],
            lines,
            "t" * len(rows.headings) + "n" * len(node.states),
        )
    columns = columns_of(network, node)
    lines = [
        [f"{c:.10g}" if isinstance(c, float) else c or "" for c in own] for own in lines_of(columns)
    ]
    return [c.heading for c in columns], lines, "".join("tn"[bool(c.parameter)] for c in columns)


def _tables(reading: Reading) -> Iterator[Html]:
    network, notes = reading.require(), notes_by_node(reading)
    for at, node in enumerate(network.nodes):
        headings, cells, kinds = _typed_cells(network, node)
        asides = notes[node.name]
        if reading.drafts:
            asides = {"Cells": [place.row for place in row_places(reading, at)], **asides}
        lines = [
            [*line, *(label_text(own[number]) for own in asides.values())]
            for number, line in enumerate(cells)
        ]
        kinds += "g" * len(asides)
        about = (
            tag("small", text) for text in (node.description, table_place(reading, at)) if text
        )
        body = table([*headings, *asides], lines, kinds)
        kind = "wide short" if len(lines) <= _SHORT_TABLE else "wide"
        yield tag("div", tag("h3", title_of(network, node), *about), body, kind=kind)
