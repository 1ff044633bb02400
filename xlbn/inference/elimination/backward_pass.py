"""A plan in reverse mode, which gives the derivative of its total by every table at once.

A table times that derivative is the joint probability of its axes and the evidence (Darwiche's
differential approach), so one pass does the work of a junction tree's second sweep.
"""

from dataclasses import dataclass
from functools import lru_cache

from xlbn.inference.elimination.kernels import CASES
from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.elimination.plan import MAX_HELD_CELLS, Plan, Step, StepWriter, too_large


@dataclass(frozen=True, eq=False)
class BackwardPass:
    plan: Plan
    scopes: tuple[Scope, ...]  # the plan's slots, the seed, then the backward steps
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]


@lru_cache(maxsize=32)
def backward_pass_for(
    plan: Plan, variables: Scope = (), tables: tuple[int, ...] = ()
) -> BackwardPass:
    """Outputs: the posterior of each variable, then the derivative of log total by each table."""
    writer = StepWriter((*plan.scopes, plan.scopes[plan.result]), plan.sizes)
    scopes = writer.scopes
    home: dict[int, int] = {}
    for slot in sorted(range(len(plan.scopes)), key=writer.counts.__getitem__, reverse=True):
        home.update(dict.fromkeys(scopes[slot], slot))
    needed = {*(home[variable] for variable in variables), *tables}
    for step in plan.steps:
        if step.left in needed or step.right in needed:
            needed.add(step.out)
    derivative = {plan.result: len(plan.scopes)}
    for step in reversed(plan.steps):
        for slot, other in ((step.left, step.right), (step.right, step.left)):
            if slot in needed:
                above = derivative[step.out]
                # An axis that is left out is one along which the derivative is constant.
                kept = [v for v in scopes[slot] if v in scopes[above] or v in scopes[other]]
                derivative[slot] = writer.add(above, other, kept)
    outputs = []
    for variable in variables:
        slot = home[variable]
        kept = [variable, CASES] if CASES in scopes[slot] else [variable]
        outputs.append(writer.add(slot, derivative[slot], kept))
    outputs += [derivative[slot] for slot in tables]
    if sum(writer.counts) > MAX_HELD_CELLS:
        raise too_large()
    return BackwardPass(plan, tuple(scopes), tuple(writer.steps), tuple(outputs))
