"""The one function that runs a plan, against numpy on the whole product."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xlbn.inference.elimination.backward_pass import backward_pass_for
from xlbn.inference.elimination.execute import execute, run_backward
from xlbn.inference.elimination.kernels import aligned
from xlbn.inference.elimination.plan import Stage, plan_for

ALL = tuple(range(6))


def problem(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 4, 6).tolist()
    scopes = [(v, *(int(u) for u in rng.permutation(6)[:2] if u != v)) for v in ALL]
    return rng, sizes, scopes, [rng.random([sizes[v] for v in scope]) for scope in scopes]


def product(scopes, tables, keep=ALL):
    return np.einsum(*(part for pair in zip(tables, scopes) for part in pair), keep)


@given(st.integers(0, 10**6))
def test_sums_and_maxima_in_a_constrained_order(seed):
    rng, sizes, scopes, tables = problem(seed)
    first, second, third, kept = np.split(rng.permutation(6), [2, 3, 5])
    stages = [Stage(frozenset(second.tolist()), True), Stage(frozenset(third.tolist()))]
    stages.append(Stage(frozenset(kept.tolist()), True))
    expected = product(scopes, tables).sum(tuple(first), keepdims=True)
    expected = expected.max(tuple(second), keepdims=True).sum(tuple(third)).max()
    run = execute(
        plan_for(scopes, sizes, (), stages=stages), list(map(np.log, tables)), in_logs=True
    )
    assert np.exp(run.log_total) == pytest.approx(expected)


@given(st.integers(0, 10**6))
def test_complex_tables_forwards_and_backwards(seed):
    rng, sizes, scopes, tables = problem(seed)
    tables[1:3] = [t * np.exp(6j * rng.random(t.shape)) for t in tables[1:3]]
    plan = plan_for(scopes, sizes, (4,))
    run, backward = execute(plan, tables, hold=True), backward_pass_for(plan, (), (0,))
    assert run.result((4,)) == pytest.approx(product(scopes, tables, (4,)))
    (slope,) = run_backward(run, backward, np.ones(sizes[4]), scaled=False)
    slope = aligned(slope, backward.scopes[backward.outputs[0]], scopes[0])
    assert slope * tables[0] == pytest.approx(product(scopes, tables, scopes[0]))
