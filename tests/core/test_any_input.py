"""Whatever is typed, the result is an answer or a message, and never a traceback."""

import math
import random

import numpy as np
import pytest

import xlbn
from docs.example import RANGES
from tests.core.test_noisy_and_time import BY_AGE, CAUSES, OUTAGE
from tests.support.networks import rectangular
from xlbn.functions.catalogue import FUNCTIONS, call
from xlbn.model.cells import CellError
from xlbn.recalc.syntax import tree_of

CELLS = [
    None,
    "",
    0.0,
    1.0,
    -1.0,
    0.5,
    3.0,
    1e300,
    True,
    "*",
    "?",
    "t",
    "Leak",
    "Total",
    "yes",
    "Rain",
    "Health",
    "Health[t-1]",
    "Health[2]",
    "Health[t]",
    "<>yes",
    "do(yes)",
    ">=1",
    "1,000",
    "Health[3]=sick",
    CellError("#N/A"),
]
MIXED = rectangular([*CAUSES, *OUTAGE, [], *BY_AGE])


def disturbed(grid, rng):
    rows = [list(row) for row in grid]
    rng.choice(rows)[rng.randrange(len(rows[0]))] = rng.choice(CELLS)
    return rows[: rng.randrange(len(rows)) + 1] if rng.random() < 0.2 else rows


def argument(tree):
    if tree.kind == "operand":
        return RANGES["Tables" if tree.text == "Model" else tree.text]
    return [[float(tree.text) if tree.kind == "number" else tree.text.strip('"')]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_disturbed_arguments(name):
    rng, given = random.Random(0), list(map(argument, tree_of(FUNCTIONS[name].example).parts))
    given += [[[None]]] * (len(FUNCTIONS[name].arguments) - len(given))
    for _ in range(15 if name == "BN_INTERVAL" else 100):
        arguments, at = list(given), rng.randrange(len(given))
        arguments[at] = disturbed(arguments[at], rng)
        cells = [cell for row in call(name, arguments) for cell in row]
        assert cells and all(math.isfinite(c) for c in cells if isinstance(c, float)), arguments


@pytest.mark.filterwarnings("error")
def test_disturbed_noisy_and_dynamic_tables():
    rng = random.Random(0)
    for _ in range(300):
        tables = disturbed(disturbed(MIXED, rng), rng)
        is_sound = call("BN_CHECK", [tables])[0] == ["OK"]
        assert isinstance(call("BN_MARGINALS", [tables])[0][0], CellError) != is_sound


def small_extract(seed):
    rng = random.Random(seed)
    count = rng.choice([2, 5, 30, 120])
    pools = {"Y": "yn", "A": ["a", "b", "c", None], "N": [*range(-9, 30), None], "W": [0, 1, 2, 7]}
    cases = {name: rng.choices(pool, k=count) for name, pool in pools.items()}
    choices = {
        "structure": ["naive", "tan", "search"],
        "missing": ["em", "complete"],
        "banding": ["quantile", "entropy", "chi-square"],
        "trees": [None, True, False],
        "weight": [None, "W"],
        "prior_weight": [None, 0, 2],
    }
    return cases, {name: rng.choice(options) for name, options in choices.items()}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_small_extracts_with_any_settings(seed):
    cases, settings = small_extract(seed)
    try:
        learned = xlbn.learn(cases, target="Y", **settings)
        found = xlbn.validate(learned, "Y", "y", cases, folds=2, **settings)
    except xlbn.XlbnError as error:
        # Only a handful of cases, or unseen findings with no prior, are an excuse.
        is_unseen = settings["prior_weight"] == 0 and "is impossible" in str(error)
        assert len(cases["Y"]) <= 5 or is_unseen, error
    else:
        assert learned.notes and np.isfinite(list(learned.gini.values())).all()
        assert 0 <= found.predictions.auc <= 1 + 1e-12
