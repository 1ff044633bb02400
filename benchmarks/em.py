"""An iteration of EM on alarm, with 5,000 cases and 20% of values missing, beside pyAgrum."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import time

import numpy as np
import pandas as pd
import pyagrum

import xlbn
from benchmarks.networks import load
from tests.support.networks import to_pyagrum
from xlbn.api.cases import coded
from xlbn.learning.fitting import Fitter, shaken
from xlbn.model.rows import with_rows

CASES, ITERATIONS = 5_000, 20


def main() -> None:
    network, rng = load("alarm"), np.random.default_rng(1)
    drawn = xlbn.simulate(network, CASES, seed=0)
    cases = {name: np.where(rng.random(CASES) < 0.2, "?", drawn[name]).tolist() for name in drawn}
    rows = shaken(
        [np.ones((t.size // t.shape[-1], t.shape[-1])) for t in network.graph.tables], rng
    )
    start = with_rows(network.graph, rows)

    def ours(iterations: int) -> float:
        began = time.process_time()
        fitter, current = Fitter(start, coded(start, cases), 0), rows
        for _ in range(iterations):
            current = fitter.updated(fitter.step(current, fitter.counter.pooled(None)).counts)
        return time.process_time() - began

    def theirs(iterations: int) -> float:
        began, model = time.process_time(), to_pyagrum(start.network)
        learner = pyagrum.BNLearner(pd.DataFrame(cases), model, ["?"])
        learner.setNumberOfThreads(1)
        learner.useEMWithDiffCriterion(1e-12, 0.0)
        learner.useSmoothingPrior(1e-9)
        learner.EMsetMaxIter(iterations)
        learner.learnParameters(model)
        return time.process_time() - began

    ours_once, theirs_once = ours(1), theirs(1)
    each = (ours(ITERATIONS + 1) - ours(1)) / ITERATIONS, (theirs(3) - theirs_once) / 2
    print("| | xlbn | pyAgrum | Times faster |\n|---|---|---|---|")
    for name, (a, b) in (
        ("Set-up and one iteration", (ours_once, theirs_once)),
        ("Each further iteration", each),
    ):
        print(f"| {name} | {a:.3f} s | {b:.1f} s | {b / a:.0f} |")


if __name__ == "__main__":
    main()
