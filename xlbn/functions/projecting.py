"""Functions of dynamic networks."""

from xlbn.functions.arguments import graph_in, one_cell
from xlbn.functions.findings import one_case
from xlbn.functions.registry import worksheet_function
from xlbn.model.cells import Grid
from xlbn.model.label_cells import label_cells
from xlbn.queries.reasoning import project


@worksheet_function(
    'BN_PROJECT(Chain,"Health",3)',
    node="A node that changes by period, without a period.",
    periods="The last period to show.",
    evidence='Findings that name their period, such as "Claim[3]=yes".',
    mode='"smooth" (the default) uses all findings; "filter" only those up to each period.',
)
def bn_project(
    model: Grid, node: Grid, periods: Grid, evidence: Grid | None = None, mode: Grid | None = None
) -> Grid:
    """A node's state probabilities in each period, under a heading row.

    Periods after the last finding are a projection.
    """
    graph = graph_in(model, evidence)
    asked = one_cell(node, "node"), one_cell(periods, "periods"), one_case(graph, evidence, None)
    shown, states, rows = project(graph, *asked, one_cell(mode, "mode"))
    return [
        ["Period", *label_cells(states)],
        *([float(t), *row] for t, row in zip(shown, rows.tolist())),
    ]
