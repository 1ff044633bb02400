"""One node's states through time, at a cost that is linear in the periods."""

import numpy as np

from xlbn.inference.answers import some_marginals
from xlbn.inference.filtering import filtered
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError
from xlbn.model.evidence import Evidence
from xlbn.model.labels import label_key, label_text, remedy_for
from xlbn.model.node import Array
from xlbn.model.periods import split_period

_MODES = {"": False, "smooth": False, "smoothing": False, "filter": True, "filtering": True}


def periods_up_to(graph: FactorGraph, last: float) -> range:
    if graph.timeline is None:
        raise InputError("The model has no periods; give a node a parent such as Health[t-1].")
    first = graph.timeline.first
    if last < first or last % 1:
        raise InputError(f"The last period is {last:g}; give a whole number, {first} or more.")
    return range(first, int(last) + 1)


def project(
    graph: FactorGraph, name: object, periods: range, evidence: Evidence, mode: object
) -> tuple[tuple[str, ...], Array]:
    """The node's states, and a row of their probabilities for each period."""
    text = label_text(name)
    base, when = split_period(text)
    if not graph.is_repeated(text) or when not in ("", "t"):
        known = list(
            dict.fromkeys(
                split_period(node.name)[0] for node in graph.nodes if graph.is_repeated(node.name)
            )
        )
        raise InputError(
            f"'{text}' is not a node that changes by period; {remedy_for(text, known)}"
        )
    if label_key(mode) not in _MODES:
        raise InputError(f'\'{label_text(mode)}\' is not a mode; use "smooth" or "filter".')
    targets = tuple(graph.position(f"{base}[{period}]") for period in periods)
    if graph.nodes[targets[0]].is_numeric:
        raise graph.nodes[targets[0]].unserved("A projection")
    rows = np.array(
        (filtered if _MODES[label_key(mode)] else some_marginals)(graph, targets, evidence)
    )
    return graph.nodes[targets[0]].states, rows / rows.sum(axis=1, keepdims=True)
