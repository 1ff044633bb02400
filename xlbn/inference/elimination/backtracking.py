"""Walking a plan backwards to choose a state for each variable that it summed or maximised out."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from xlbn.inference.elimination.execute import Run
from xlbn.inference.elimination.kernels import aligned
from xlbn.inference.elimination.plan import Step
from xlbn.model.cases import Codes
from xlbn.model.node import Array

_MOST_CELLS_AT_ONCE = 4_000_000


def backtrack(
    run: Run,
    count: int,
    choose: Callable[[Array], Codes],
    given: Mapping[int, Codes] | None = None,
    steps: Sequence[Step] | None = None,
) -> dict[int, Codes]:
    """For a run in logs. `choose` takes a row of log weights for each of `count` cases."""
    plan, logs, chosen = run.plan, run.slots, dict(given or {})
    for step in reversed(plan.steps if steps is None else steps):
        scopes = plan.scopes[step.left], plan.scopes[step.right]
        free = tuple(v for v in dict.fromkeys(scopes[0] + scopes[1]) if v not in chosen)
        shape = [plan.sizes[variable] for variable in free]
        picks = np.empty(count, np.intp)
        stride = max(_MOST_CELLS_AT_ONCE // math.prod(shape), 1)
        for start in range(0, count, stride) if free else ():
            rows = slice(start, min(start + stride, count))
            total = np.zeros((rows.stop - start, *shape))
            for scope, slot in zip(scopes, (step.left, step.right)):
                known = tuple(variable for variable in scope if variable in chosen)
                table = aligned(logs[slot], scope, known + free)
                total += table[tuple(chosen[variable][rows] for variable in known)]
            picks[rows] = choose(total.reshape(len(total), -1))
        if free:
            chosen.update(zip(free, np.unravel_index(picks, shape)))
    return chosen
