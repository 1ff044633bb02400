"""Compact and dynamic tables, against networks that the tests write out by themselves."""

import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import xlbn
from docs.example import RANGES
from tests.core.test_tables import problems, read
from tests.support.networks import enumerate_joint, margin, random_findings, random_network
from xlbn import Network, Node
from xlbn.model import text as model_text
from xlbn.model.fingerprint import fingerprint
from xlbn.model.kinds.noisy_max import NoisyMaxNode

SEEDS = st.integers(0, 10**6)
CAUSES = [
    ["Storm"],
    ["yes", "no"],
    [0.1, 0.9],
    [],
    ["Hack"],
    ["none", "small", "big"],
    [0.7, 0.2, 0.1],
    [],
]
OUTAGE = [
    ["Outage (noisy-OR)"],
    ["Cause", "State", "yes", "no"],
    ["Storm", "yes", 0.3, 0.7],
    ["Hack", "small", 0.1, 0.9],
    [None, "big", 0.8, 0.2],
    ["Leak", None, 0.01, 0.99],
]
CHAIN = [[cell for cell in row if cell is not None] for row in RANGES["Chain"]]
START, STEP = CHAIN[:4], CHAIN[4:]
BY_AGE = [
    *START,
    ["Health"],
    ["t", "Health[t-1]", "healthy", "sick", "dead"],
    ["1 to 2", "healthy", 0.9, 0.08, 0.02],
    [">=3", "healthy", 0.8, 0.1, 0.1],
    ["*", "sick", 0.3, 0.6, 0.1],
    ["*", "dead", 0, 0, 1],
]


def noisy_and_plain(seed):
    rng = np.random.default_rng(seed)
    base = random_network(seed, count=4, most_states=3)
    causes, states = base.nodes[:3], ("s0", "s1", "s2")
    rows = rng.dirichlet([1, 1, 1], 1 + sum(len(cause.states) for cause in causes))
    starts = np.cumsum([1, *(len(cause.states) for cause in causes)])
    table = np.zeros([*(len(cause.states) for cause in causes), 3])
    harmless, worst = [("first", max), ("last", min)][seed % 2]
    for case in np.ndindex(table.shape[:-1]):
        active = rows[[0, *(starts[:-1] + case)]]
        for effects in itertools.product(range(3), repeat=4):
            table[(*case, worst(effects))] += math.prod(active[range(4), effects])
    names, child = (
        [cause.name for cause in causes],
        Node("Z", "ab", ("Y",), rng.dirichlet([1, 1], 3)),
    )
    noisy, plain = (
        NoisyMaxNode("Y", states, names, rows, harmless),
        Node("Y", states, names, table),
    )
    return Network([noisy, *base.nodes, child]), Network([plain, *base.nodes, child])


@settings(max_examples=30)
@given(SEEDS)
def test_a_noisy_node_answers_as_its_full_table(seed):
    noisy, plain = noisy_and_plain(seed)
    written, meant = random_findings(plain, seed)
    joint = enumerate_joint(plain, meant)
    assume(joint.sum() > 0)
    assert noisy.full_table(noisy["Y"]) == pytest.approx(plain["Y"].table)
    everything = xlbn.marginals(noisy, written)
    cases = {name: [written.get(name)] * 2 for name in plain.names}
    for name in plain.names:
        expected = pytest.approx(margin(plain, joint, name) / joint.sum(), abs=1e-12)
        assert list(xlbn.query(noisy, name, written).values()) == expected
        assert list(everything[name].values()) == expected
        assert name in written or xlbn.score(noisy, name, cases)[1] == expected
    best = xlbn.most_probable(noisy, written)
    assert joint[tuple(plain[n].position(best[n]) for n in plain.names)] == pytest.approx(
        joint.max()
    )
    assert list(xlbn.simulate(noisy, 2, 0, written)) == list(plain.names)


def test_twenty_five_causes():
    priors, powers = np.linspace(0.02, 0.3, 25), np.linspace(0.05, 0.6, 25)
    rows = [row for i, p in enumerate(priors) for row in ([f"C{i}"], ["yes"], [p], [])]
    rows += [["Loss", "noisy-OR"], ["Cause", "yes"], ["leak", 0.01]]
    network = read(rows + [[f"C{i}", p] for i, p in enumerate(powers)]).require()
    quiet = 0.99 * np.prod(1 - priors * powers)
    assert xlbn.query(network, "Loss")["no"] == pytest.approx(quiet)
    expected = priors * (1 - quiet * (1 - powers) / (1 - priors * powers)) / (1 - quiet)
    found = xlbn.marginals(network, "Loss=yes")
    assert [found[f"C{i}"]["yes"] for i in range(25)] == pytest.approx(expected)
    assert len(model_text.encode(network)) < 3000
    slopes = {s[:3]: s.derivative for s in xlbn.sensitivity(network, "Loss", "yes")}
    assert slopes["Loss", "Leak", "yes"] == pytest.approx(quiet / 0.99)
    assert slopes["Loss", "C3=yes", "yes"] == pytest.approx(
        priors[3] * quiet / (1 - priors[3] * powers[3])
    )


def test_the_noisy_layout():
    network = read(CAUSES + OUTAGE).require()
    assert xlbn.query(network, "Outage", "Storm=yes; Hack=big")["no"] == pytest.approx(
        0.7 * 0.2 * 0.99
    )
    assert xlbn.query(network, "Outage", "Storm=no; Hack=none")["yes"] == pytest.approx(0.01)
    reordered = [
        ["Outage: noisy or"],
        ["Cause", "State", "no", "yes"],
        ["Leak", None, 0.99, 0.01],
        ["hack", "big", 0.2, 0.8],
        ["Storm", "yes", 0.7, 0.3],
        ["Hack", "small", 0.9, 0.1],
        [],
    ]
    assert fingerprint(read(reordered + CAUSES).require()) == fingerprint(network)


@pytest.mark.parametrize(
    ("row", "typed", "message"),
    [
        (5, ["Storm", "no", 0, 1], "no row for what happens without any cause"),
        (
            2,
            ["Strom", "yes", 0.3, 0.7],
            "Tables!A11: Outage has the cause 'Strom', which has no table; did you "
            "mean 'Storm' (Tables!A1)?",
        ),
        (2, ["Storm", "yse", 0.3, 0.7], "'yse' is not a state of Storm"),
        (3, ["Hack", None, 0.1, 0.9], "which state of Hack"),
        (3, ["Hack", "big", 0.1, 0.9], "Outage given Hack=big appears twice"),
        (2, ["Storm", "yes", 0.3, 0.8], "Outage given Storm=yes adds up to 1.1"),
        (1, ["Cause", "State", "down", "up"], "Outage (noisy-MAX, otherwise down)"),
        (0, ["Outage"], "title it Outage (noisy-OR)"),
    ],
)
def test_faults_in_a_noisy_table(row, typed, message):
    assert message in problems(CAUSES + OUTAGE[:row] + [typed] + OUTAGE[row + 1 :])[0]


def test_the_title_names_the_harmless_state():
    rows = [["Outage (noisy-OR, otherwise up)"], ["Cause", "State", "down", "up"], *OUTAGE[2:]]
    network = read(CAUSES + rows).require()
    assert xlbn.query(network, "Outage", "Storm=yes; Hack=none")["up"] == pytest.approx(0.7 * 0.99)


@pytest.mark.parametrize("rows", [CAUSES + OUTAGE, CHAIN, BY_AGE], ids=["noisy", "chain", "by age"])
def test_models_survive_cells_pickles_and_workbooks(rows, tmp_path):
    network = read(rows).require()
    xlbn.save(network, tmp_path / "m.xlsx")
    copies = model_text.decode(model_text.encode(network)), pickle.loads(pickle.dumps(network))
    for copy in (*copies, xlbn.load(tmp_path / "m.xlsx")):
        assert fingerprint(copy) == fingerprint(network)
        assert xlbn.marginals(copy) == xlbn.marginals(network)
    assert not xlbn.recalculate(tmp_path / "m.xlsx").errors


def test_other_formats_take_a_noisy_node_written_out(tmp_path):
    xlbn.save(read(CAUSES + OUTAGE).require(), tmp_path / "m.bif")
    assert xlbn.load(tmp_path / "m.bif")["Outage"].table[0, 2, 1] == pytest.approx(0.7 * 0.2 * 0.99)
    with pytest.raises(xlbn.InputError, match="cannot hold a dynamic network"):
        xlbn.save(read(CHAIN).require(), tmp_path / "c.bif")


def dynamic_and_unrolled(seed):
    """A fixed node, two coupled chains and a sign, over the periods 1 to 3."""
    rng = np.random.default_rng(seed)
    fixed, a1, a, b1, b, sign = (rng.dirichlet([1, 1], (2,) * n) for n in (0, 1, 3, 0, 3, 2))
    states = ("s0", "s1")
    typed = [
        Node("K", states, (), fixed),
        Node("A[1]", states, ("K",), a1),
        Node("A", states, ("A[t-1]", "B[t-1]", "K"), a),
        Node("B[t]", states, ("t", "B[t-1]", "A"), b, periods=("2", ">2")),
        Node("B[1]", states, (), b1),
        Node("Sign", states, ("A", "B"), sign),
    ]
    plain = [typed[0], typed[1], typed[4]]
    for t in (2, 3):
        plain.append(Node(f"A[{t}]", states, (f"A[{t - 1}]", f"B[{t - 1}]", "K"), a))
        plain.append(Node(f"B[{t}]", states, (f"B[{t - 1}]", f"A[{t}]"), b[t - 2]))
    plain += [Node(f"Sign[{t}]", states, (f"A[{t}]", f"B[{t}]"), sign) for t in (1, 2, 3)]
    return Network(typed), Network(plain)


@settings(max_examples=20)
@given(SEEDS, st.sampled_from(["A", "B", "Sign"]))
def test_smoothing_and_filtering_agree_with_enumeration(seed, node):
    dynamic, plain = dynamic_and_unrolled(seed)
    written, meant = random_findings(plain, seed)
    smooth, filtered = (
        xlbn.project(dynamic, node, 3, written, mode=m) for m in ("smooth", "filter")
    )
    whole = enumerate_joint(plain, meant)
    for t in (1, 2, 3):
        early = {name: f for name, f in meant.items() if name == "K" or int(name[-2]) <= t}
        for found, joint in ((smooth[t], whole), (filtered[t], enumerate_joint(plain, early))):
            expected = margin(plain, joint, f"{node}[{t}]") / joint.sum()
            assert list(found.values()) == pytest.approx(expected, abs=1e-12)
        assert xlbn.query(dynamic, f"{node}[{t}]", written) == pytest.approx(smooth[t])


def test_1200_periods_do_not_underflow():
    move, emit = np.array([[0.95, 0.05], [0.1, 0.9]]), np.array([[0.02, 0.98], [0.3, 0.7]])
    risk = [Node("Risk[1]", "lh", (), [0.5, 0.5]), Node("Risk[t]", "lh", ("Risk[t-1]",), move)]
    network = Network([*risk, Node("Claim", "yn", ("Risk",), emit)])
    seen = np.random.default_rng(0).integers(2, size=1200)
    findings = {f"Claim[{t}]": "yn"[s] for t, s in enumerate(seen, 1)}
    forward, backward, ahead = [], [np.ones(2)], np.array([0.5, 0.5])
    for state in seen:
        forward.append(ahead * emit[:, state] / (ahead @ emit[:, state]))
        ahead = forward[-1] @ move
    for state in seen[:0:-1]:
        backward.append(move @ (emit[:, state] * backward[-1]) / backward[-1].sum())
    smooth = np.array(forward) * backward[::-1]
    for mode, expected in (("filter", np.array(forward)), ("smooth", smooth)):
        found = xlbn.project(network, "Risk", 1200, findings, mode=mode)
        assert [row["h"] for row in found.values()] == pytest.approx(
            expected[:, 1] / expected.sum(1)
        )
    assert xlbn.log_evidence(network, findings) < math.log(1e-308)


def test_transitions_vary_by_period():
    young = np.array([[0.9, 0.08, 0.02], [0.3, 0.6, 0.1], [0, 0, 1]])
    old = np.vstack([[0.8, 0.1, 0.1], young[1:]])
    found = xlbn.project(read(BY_AGE).require(), "Health", 4)
    assert list(found[4].values()) == pytest.approx((young @ young @ old @ old)[0])


@pytest.mark.parametrize(
    "rows",
    [
        [*STEP, [], *START],
        [*START, ["Health"], ["health [t - 1]", *STEP[1][1:]], *STEP[2:]],
        [*START, ["P(Health[t] | Health[t-1])"], *STEP[1:]],
        [
            ["Health[0]"],
            ["State", "Probability"],
            ["dead", 0],
            ["sick", 0],
            ["healthy", 1],
            [],
            *STEP,
        ],
    ],
)
def test_other_ways_to_type_a_chain(rows):
    assert fingerprint(read(rows).require()) == fingerprint(read(CHAIN).require())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (STEP, "Tables!A1: Health has a parent in the period before, so the first period needs"),
        ([["Health"], *START[1:], ["Health"], *STEP[1:]], "title the first period's Health[0] or"),
        (
            [*START, STEP[0], ["Health[t-2]", *STEP[1][1:]], *STEP[2:]],
            "use Health[t] or Health[t-1]",
        ),
        ([START[0], ["healthy", "ill", "dead"], *START[2:], *STEP], "differ in their states"),
        ([*BY_AGE[:7], [">=2", *BY_AGE[7][1:]], *BY_AGE[8:], ["2", "healthy", 1, 0, 0]], "overlap"),
        ([*BY_AGE[:7], ["old", *BY_AGE[7][1:]], *BY_AGE[8:]], "'old' is not a period"),
        ([*BY_AGE[:6], *BY_AGE[7:]], "has no rows for t=1"),
    ],
)
def test_faults_in_a_dynamic_model(rows, message):
    assert message in problems(rows)[0]


def test_check_says_which_nodes_stay_fixed():
    (note,) = read([*CAUSES[:4], *CHAIN]).problems
    assert "Storm keeps one state through all periods" in str(note)


def test_bad_periods_are_named():
    network = read(CHAIN).require()
    with pytest.raises(xlbn.InputError, match=r"give it a period from 0 on, as in Health\[0\]"):
        xlbn.query(network, "Health")
    with pytest.raises(xlbn.InputError, match="give it a period"):
        xlbn.score(network, "Health[2]", {"Health[1]": ["sick"], "Health": ["dead"]})
    with pytest.raises(xlbn.TooLargeError, match="Up to period 999,999,999"):
        xlbn.query(network, "Health[999999999]")


def test_a_cell_that_serves_many_periods():
    network = read(CHAIN).require()

    def dead(healthy_row):
        move = np.array([healthy_row, [0.3, 0.6, 0.1], [0, 0, 1]])
        return np.linalg.matrix_power(move, 10)[0, 2]

    slopes = {s[1:3]: s.derivative for s in xlbn.sensitivity(network, "Health[10]", "dead")}
    row, step = np.array([0.9, 0.08, 0.02]), np.array([-0.9 / 0.98, -0.08 / 0.98, 1]) * 1e-6
    expected = (dead(row + step) - dead(row - step)) / 2e-6
    assert slopes["Health[t-1]=healthy", "dead"] == pytest.approx(expected)
    changes = xlbn.tune(network, "Health[10]", "dead", 0.2)
    own = [change for change in changes if change.given == "Health[t-1]=healthy"]
    assert [dead(change.new_row) for change in own] == pytest.approx([0.2] * 3, abs=1e-11)


def test_a_first_table_keeps_its_own_order_of_states(tmp_path, cli):
    network = read([["Health[0]"], ["sick", "dead", "healthy"], [0.1, 0, 0.9], [], *STEP]).require()
    assert xlbn.query(network, "Health[1]")["dead"] == pytest.approx(0.028)
    changes = xlbn.tune(network, "Health[1]", "dead", 0.036)
    (row,) = [c.new_row for c in changes if c[:3] == ("Health[0]", "", "sick")]
    assert row == pytest.approx((0.2, 0, 0.8))
    xlbn.save(network, tmp_path / "m.xlsx")
    cli("standalone", tmp_path / "m.xlsx", "-o", tmp_path / "s.xlsx", "--target", "Health[1]")
    assert xlbn.recalculate(tmp_path / "s.xlsx")["Query!H10"] == pytest.approx(0.028)
