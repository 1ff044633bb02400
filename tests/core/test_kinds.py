"""A kind that the package has never seen works through its class alone, or is refused by name."""

import base64
import json
import zlib
from dataclasses import dataclass

import numpy as np
import pytest

import xlbn
from tests.core.test_noisy_and_time import BY_AGE, CAUSES, OUTAGE
from tests.core.test_tables import read
from xlbn.model import node, text
from xlbn.model.kinds import KINDS
from xlbn.reports.comparison import compare
from xlbn.reports.standalone import Request, Standalone
from xlbn.tables.parser import Reading


@dataclass(frozen=True, eq=False)
class NoisyCopy(node.Node):
    """Its parent's state, or with one probability the other."""

    slip: float
    kind = "copy"
    size = 1

    def check(self, parents):
        assert parents == [self.states]

    def factors(self, parents):
        return [node.Link([0], np.array([[1 - self.slip, self.slip], [self.slip, 1 - self.slip]]))]

    def meaning(self, parents):
        return (self.name, self.parents), np.array([self.slip])

    def stored(self):
        return {}, np.array([self.slip])

    @classmethod
    def restored(cls, entry, numbers):
        return cls(entry["name"], entry["states"], entry["parents"], float(numbers[0]))

    def other_changes(self, old):
        yield f"slip {old.slip} -> {self.slip}"


def with_copy(slip=0.1):
    return xlbn.Network([xlbn.Node("A", "yn", (), [0.2, 0.8]), NoisyCopy("B", "yn", ["A"], slip)])


def test_a_new_kind_answers_and_is_stored_and_compared(monkeypatch):
    monkeypatch.setitem(KINDS, "copy", NoisyCopy)
    network = text.decode(text.encode(with_copy()))
    assert xlbn.query(network, "A", "B=y")["y"] == pytest.approx(0.18 / 0.26)
    assert xlbn.score(network, "A", {"B": ["y"]})[0, 0] == pytest.approx(0.18 / 0.26)
    found = compare(Reading(network, ()), Reading(with_copy(0.2), ()), [])
    assert [change.message for change in found.differences] == ["slip 0.1 -> 0.2"]


@pytest.mark.parametrize(
    "ask",
    [
        lambda network, _: xlbn.tune(network, "B", "y", 0.5),
        lambda network, _: xlbn.learn({"A": ["y", "n"], "B": ["n", "n"]}, model=network),
        lambda network, folder: xlbn.save(network, folder / "n.bif"),
        lambda network, folder: xlbn.save(network, folder / "n.xlsx"),
        lambda network, _: Standalone(None, network.graph, Request("n"), {}),
    ],
)
def test_what_cannot_serve_a_kind_names_it(ask, tmp_path):
    with pytest.raises(xlbn.InputError, match="cannot serve B, which is a copy node"):
        ask(with_copy(), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("rows", "counts"), [(CAUSES + OUTAGE, [2, 3, 12]), (BY_AGE, [3, 12])])
def test_the_text_holds_typed_rows_and_no_expanded_table(rows, counts):
    body = text.encode(read(rows).require()).partition(":")[2]
    outline = zlib.decompress(base64.b64decode(body + "==")).partition(b"\n")[0]
    assert [entry["count"] for entry in json.loads(outline)] == counts


def test_patterns_must_give_the_table():
    child = xlbn.Node("B", "yn", ["A"], [[0.1, 0.9], [0.3, 0.7]], patterns=((-1,),))
    with pytest.raises(xlbn.InputError, match="do not give its table"):
        xlbn.Network([xlbn.Node("A", "yn", (), [0.2, 0.8]), child])


def test_python_and_the_sheet_check_alike():
    network = with_copy()
    assert "A" in network and "b" in network and "Risk" not in network
    with pytest.raises(xlbn.InputError, match="argument a is empty"):
        xlbn.independent(network, "", "B")
    with pytest.raises(xlbn.InputError, match="whole number"):
        xlbn.simulate(network, 2.5, 1)
    estimates = (xlbn.approximate(network, "B", "y", samples=n, seed=1) for n in (1e4, 10_000))
    assert next(estimates) == next(estimates)
