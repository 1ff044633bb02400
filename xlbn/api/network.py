"""The network that Python programs hold, and the arguments that every question shares."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

from xlbn.model import network as declared
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError
from xlbn.model.evidence import Evidence, pairs_in_text, read_evidence
from xlbn.model.node import Node

# Findings by node name, or text such as "DS=Smoker; DB=Normal".
Findings: TypeAlias = Mapping[Any, Any] | str | None
Names: TypeAlias = str | Collection[str]


class Network(declared.Network):
    """Nodes that have been checked against each other. It is immutable, and pickles."""

    @classmethod
    def of(cls, network: declared.Network) -> "Network":
        return network if isinstance(network, cls) else cls(network.nodes)

    @cached_property
    def graph(self) -> FactorGraph:
        """Compiled on first use. It holds the plans that this network's questions have needed."""
        return FactorGraph(self)

    def __reduce__(self) -> tuple[type["Network"], tuple[tuple[Node, ...]]]:
        return Network, (self.nodes,)

    def _repr_svg_(self) -> str | None:
        from xlbn.reports.diagram import prior_svg

        return prior_svg(self.graph)


def graph_of(network: declared.Network, *naming: Any) -> FactorGraph:
    """Up to the latest period that these names, findings or columns mention."""
    if not isinstance(network, declared.Network):
        raise InputError("The first argument must be a network; read a file with xlbn.load.")
    graph = Network.of(network).graph
    return graph.covering(chain.from_iterable(map(names_in, naming))) if graph.timeline else graph


def names_in(names: Any) -> Iterable[Any]:
    return names if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def pairs_from(graph: FactorGraph, findings: Findings) -> Iterable[tuple[Any, Any]]:
    if isinstance(findings, str):
        return pairs_in_text(graph, findings)
    if findings is not None and not hasattr(findings, "items"):
        raise InputError('The evidence must be a dict, or text such as "DS=Smoker; DB=Normal".')
    return () if findings is None else findings.items()


def asked(network: Network, findings: Findings, *naming: Any) -> tuple[FactorGraph, Evidence]:
    is_static = type(network) is Network and not network.timeline
    graph = network.graph if is_static else graph_of(network, findings, *naming)
    pairs = findings.items() if type(findings) is dict else pairs_from(graph, findings)
    return graph, read_evidence(graph, pairs)
