import itertools
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import xlbn
from tests.support.networks import enumerate_joint, margin, random_findings, random_network
from xlbn import Network, Node

SEEDS = st.integers(0, 10**6)


def possible_case(seed, **options):
    network = random_network(seed, **options)
    written, meant = random_findings(network, seed, share=0.25)
    joint = enumerate_joint(network, meant)
    assume(joint.sum() > 0)
    return network, written, joint / joint.sum()


@given(SEEDS, st.integers(1, 7), st.sampled_from([0.5, 0.9, 0.995]))
def test_totals_agree_with_enumeration(seed, count, level):
    network, findings, joint = possible_case(seed, numeric=True)
    names = network.names[:count]
    expected = Counter()
    for case in zip(*np.nonzero(joint)):
        expected[sum(int(network[n].states[at]) for n, at in zip(names, case))] += joint[case]
    found = xlbn.distribution(network, names, findings)
    assert list(found) == sorted(expected)
    assert found == pytest.approx(dict(expected), abs=1e-12)
    mean = sum(total * p for total, p in expected.items())
    assert xlbn.expect(network, names, findings) == pytest.approx(mean, abs=1e-10)
    left, tail = 1 - level, 0.0
    for quantile in sorted(expected, reverse=True):
        tail += quantile * min(left, expected[quantile])
        if (left := left - expected[quantile]) < -1e-13:
            break
    assert xlbn.value_at_risk(network, names, level, findings) == quantile
    assert xlbn.tail_value_at_risk(network, names, level, findings) == pytest.approx(
        tail / (1 - level)
    )


def test_thirty_losses_under_three_common_causes():
    rng = np.random.default_rng(0)
    causes = [Node(f"C{i}", ("a", "b", "c"), (), rng.dirichlet([3] * 3)) for i in range(3)]
    losses = []
    for i in range(30):
        parents = [f"C{c}" for c in sorted(rng.choice(3, i % 3 + 1, replace=False))]
        states = [0, *sorted(rng.choice(np.arange(1, 300), 3, replace=False))]
        table = rng.dirichlet([20, 3, 1, 1], (3,) * len(parents))
        losses.append(Node(f"L{i}", states, parents, table))
    expected = 0
    for case in itertools.product(range(3), repeat=3):
        given = np.prod([cause.table[at] for cause, at in zip(causes, case)], keepdims=True)
        for loss in losses:
            dense = np.zeros(300)
            dense[list(map(int, loss.states))] = loss.table[
                tuple(case[int(p[1])] for p in loss.parents)
            ]
            given = np.convolve(given, dense)
        expected = expected + given
    found = xlbn.distribution(Network(causes + losses), [loss.name for loss in losses])
    assert list(found) == np.flatnonzero(expected).tolist()
    assert list(found.values()) == pytest.approx(expected[expected > 0], rel=1e-10, abs=0)


COINS = Network(Node(f"C{i}", ("h", "t"), (), [0.5, 0.5]) for i in range(40))


def test_decimals_add_up_as_typed():
    amounts = {f"C{i}": {"h": amount, "t": 0} for i, amount in enumerate([0.1, 0.2, 0.3])}
    assert xlbn.distribution(COINS, amounts)[0.3] == 0.25
    far_apart = {"C0": {"h": 1 / 3, "t": 0}, "C1": {"h": 1e12, "*": 0}}
    assert list(xlbn.distribution(COINS, far_apart)) == pytest.approx(
        [0, 1 / 3, 1e12, 1e12 + 1 / 3], rel=1e-14
    )


def test_too_many_totals_need_a_unit():
    amounts = {f"C{i}": {"h": 1.5**i, "t": 0} for i in range(40)}
    with pytest.raises(xlbn.TooLargeError, match=r"give a unit .* such as 1000"):
        xlbn.distribution(COINS, amounts)
    found = xlbn.distribution(COINS, amounts, unit=1000)
    rounded = sum(round(1.5**i, -3) for i in range(40))
    assert sum(total * p for total, p in found.items()) == pytest.approx(rounded / 2)


@pytest.mark.parametrize(("level", "quantile"), [(0.7, 0), (0.8, 1), (0.9, 2), (0.90001, 3)])
def test_a_level_on_a_step_takes_the_lower_total(level, quantile):
    network = Network([Node("L", (0, 1, 2, 3), (), [0.7, 0.1, 0.1, 0.1])])
    assert xlbn.value_at_risk(network, "L", level) == quantile


def test_a_total_under_two_thousand_findings():
    root = Node("F", (0, 10), (), [0.1, 0.9])
    rows = [[[0.01, 0.99], [0.03, 0.97]], [[0.03, 0.97], [0.01, 0.99]]]
    children = [Node(f"X{i}", ("y", "n"), ("F",), rows[i // 1000]) for i in range(2000)]
    found = xlbn.distribution(Network([root, *children]), "F", {c.name: "y" for c in children})
    assert found == pytest.approx({0: 0.1, 10: 0.9})


@given(SEEDS, st.integers(1, 2), st.integers(1, 3))
def test_decisions_agree_with_enumeration(seed, count, first):
    network, findings, joint = possible_case(seed)
    nodes, observe = network.names[:count], network.names[first : first + 2]
    rows = list(itertools.product(*(network[name].states for name in nodes)))
    money = np.random.default_rng(seed).normal(0, 100, (len(rows), 3))
    payoffs = dict(zip(nodes, zip(*rows))) | dict(zip("ABC", money.T))
    expected = margin(network, joint, *nodes).ravel() @ money
    decided = xlbn.decide(network, payoffs, findings)
    assert decided == pytest.approx(dict(zip("ABC", expected)))
    assert list(decided.values()) == sorted(decided.values(), reverse=True)
    seen = {}
    for case in np.ndindex(joint.shape):
        row = rows.index(tuple(network[n].states[at] for n, at in zip(nodes, case)))
        key = case[first : first + 2]
        seen[key] = seen.get(key, 0) + joint[case] * money[row]
    value = sum(max(own) for own in seen.values()) - expected.max()
    assert xlbn.value_of_information(network, payoffs, observe, findings) == pytest.approx(
        value, abs=1e-9
    )


def test_a_book_of_cases_in_python():
    exam = Node("Exam", ("pos", "neg"), ("Smoker",), [[0.9, 0.1], [0.01, 0.99]])
    network = Network([Node("Smoker", ("yes", "no"), (), [0.06, 0.94]), exam])
    payoffs = {"Smoker": ["yes", "no"], "Standard": [-5000, 1000], "Rated": [500, 0]}
    cases = {"Id": [1, 2], "Exam": ["pos", None]}
    assert [next(iter(d)) for d in xlbn.decide(network, payoffs, cases=cases)] == [
        "Rated",
        "Standard",
    ]
    assert xlbn.value_of_information(network, payoffs, "Exam", cases=cases) == [
        0,
        pytest.approx(287.6),
    ]
    means = xlbn.expect(network, {"Smoker": {"yes": 1, "no": 0}}, cases=cases)
    assert means == pytest.approx([float(Fraction(540, 634)), 0.06])
    with pytest.raises(xlbn.InputError, match="Case 2: 'nag'"):
        xlbn.decide(network, payoffs, cases={"Exam": ["pos", "nag"]})


@pytest.mark.parametrize(
    "call",
    [
        lambda: xlbn.query("u.xlsx", "C0"),
        lambda: xlbn.query(COINS, "C0", ["C1=h"]),
        lambda: xlbn.expect(COINS, {"C0": [5, 0]}),
        lambda: xlbn.value_at_risk(COINS, {"C0": {"*": 1}}, [[0.9], [0.99]]),
    ],
)
def test_slips_in_python_get_a_message(call):
    with pytest.raises(xlbn.InputError, match=r"must be|give it one number"):
        call()


def test_a_mean_needs_no_joint_plan():
    pairs = itertools.combinations(COINS.names, 2)
    both = [Node(f"{a}{b}", (1, 0), (a, b), [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]) for a, b in pairs]
    names = [node.name for node in both]
    assert xlbn.expect(Network([*COINS.nodes, *both]), names) == pytest.approx(len(both) / 4)
