"""Functions that draw at random. The same seed gives the same result."""

from xlbn.functions.arguments import check_rows, graph_in
from xlbn.functions.findings import evidence_in
from xlbn.functions.registry import worksheet_function
from xlbn.model.cells import Cell, Grid
from xlbn.model.labels import label_cell
from xlbn.queries.arguments import count, event_of
from xlbn.queries.posteriors import approximate, simulate


@worksheet_function("BN_SIMULATE(Model,3,1,Findings)", rows="How many cases.")
def bn_simulate(model: Grid, rows: Cell, seed: Cell, evidence: Grid | None = None) -> Grid:
    """Cases drawn from the exact posterior, under a heading row."""
    graph, size = graph_in(model, evidence), count(rows, "rows")
    check_rows(size, "The cases", len(graph.nodes))
    columns = simulate(graph, size, seed, evidence_in(graph, evidence), label_cell)
    return [graph.names, *zip(*columns)]


@worksheet_function(
    'BN_APPROX(Model,"Rain","yes",Findings,20000,1)',
    samples="How many samples to draw.",
    method='"weighting" (likelihood weighting, the default) or "gibbs".',
)
def bn_approx(
    model: Grid,
    node: Cell,
    state: Cell,
    evidence: Grid,
    samples: Cell,
    seed: Cell,
    method: Cell = None,
) -> Grid:
    """A sampled estimate of a posterior probability, and beside it its standard error.

    This is for networks that are too dense for `BN_QUERY`, which never samples by itself. Pass `""`
    for no evidence.
    """
    graph = graph_in(model, node, evidence)
    event = event_of(graph, node, state, evidence_in(graph, evidence))
    return [approximate(graph, event, samples, seed, method)]
