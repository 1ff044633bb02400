"""Numeric nodes and totals, declared briefly. The book is an illustrative capital model."""

import numpy as np

import xlbn
from xlbn.model.kinds.compound import NAMED, CompoundNode, SumNode
from xlbn.model.kinds.numeric import NumericNode
from xlbn.model.kinds.parametric import Part


def law(family="", **parameters):
    values = (p if callable(p) else float(p) for p in parameters.values())
    return Part(family, tuple(zip(parameters, values)))


def _rows(rows, given, parents=(), **more):
    columns = {"shape": (len(rows),), "patterns": tuple((at,) for at in range(len(rows)))}
    parents = (*([given] if given else []), *parents)
    return {"parents": parents, "rows": tuple(rows), **(columns if given else {}), **more}


def numeric(name, *laws, given=None, **more):
    return NumericNode(name, (), **_rows([(own,) for own in laws], given, **more))


def compound(name, count, claim, uses=(), **layer):
    """The count and the claim are each a law, or the name of a node."""
    named = [part for part in (count, claim) if isinstance(part, str)]
    row = (*(NAMED if part in named else part for part in (count, claim)), law(**layer))
    return CompoundNode(name, (), **_rows([row], None, (*uses, *named)))


def total(name, *members, **layer):
    return SumNode(name, (), **_rows([(law(**layer),)], None, members))


def book(causes):
    states, given = ["low", "mid", "high"], [[0.8, 0.15, 0.05], [0.5, 0.35, 0.15], [0.2, 0.4, 0.4]]
    nodes = [xlbn.Node("C1", states, [], np.array([0.7, 0.25, 0.05]))]
    nodes += [xlbn.Node(f"C{k + 1}", states, ["C1"], np.array(given)) for k in range(1, causes)]
    for i in range(30):
        a = i % causes
        b = (a + 1 + i // causes % (causes - 1)) % causes
        counts = [law("Poisson", mean=[0.5, 2, 8][i % 3] * k) for k in (1, 1.5, 3)]
        sigma = 1 + 0.25 * (i % 5)
        claims = [law("Lognormal", median=(10 + i) * k, sigma=sigma) for k in (1, 1.2, 1.6)]
        nodes += [
            numeric(f"N{i}", *counts, given=f"C{a + 1}"),
            numeric(f"X{i}", *claims, given=f"C{b + 1}"),
            compound(f"L{i}", f"N{i}", f"X{i}", **({"limit": 5000} if i % 10 == 9 else {})),
        ]
    return xlbn.Network([*nodes, total("Total", *(f"L{i}" for i in range(30)))])
