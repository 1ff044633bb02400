"""Root searches for fitting, many at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xlbn.model.distributions.special import quiet, spread
from xlbn.model.node import Array


@quiet
def root_between(f: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Chandrupatla's method, which keeps a bracket. NaN where the ends have one sign."""
    a, b, fa, fb = spread(low, high, f(low), f(high))
    is_bracketed = np.sign(fa) * np.sign(fb) <= 0
    t = np.full(a.shape, 0.5)
    for _ in range(120):
        least = 1e-14 * (0.01 + np.abs(a)) / np.abs(b - a)
        is_open = is_bracketed & (least < 0.5) & (fa != 0) & (fb != 0)
        if not is_open.any():
            break
        x = np.where(is_open, a + np.clip(t, least, 1 - least) * (b - a), a)
        fx = np.where(is_open, f(x), fa)
        is_same = np.sign(fx) == np.sign(fa)
        c, fc = np.where(is_same, a, b), np.where(is_same, fa, fb)
        a, fa, b, fb = x, fx, np.where(is_same, b, a), np.where(is_same, fb, fa)
        xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
        t = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        t = np.where((phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi) & np.isfinite(t), t, 0.5)
    return np.where(is_bracketed, np.where(np.abs(fa) < np.abs(fb), a, b), np.nan)


@quiet
def outer_roots(f: Callable[[Array], Array], grid: Array, scan: Array) -> tuple[Array, Array]:
    """The first root and, if there are several, the last. `scan` has f on the grid, in rows.

    NaN stands for no such root.
    """
    signs = np.sign(scan)
    crosses = (signs[:-1] * signs[1:] < 0) | (signs[:-1] == 0)
    crosses[-1] |= signs[-1] == 0
    count = crosses.sum(axis=0)

    def root(at: Any, exists: Any) -> Array:
        if not exists.any():
            return np.full(count.shape, np.nan)
        return np.where(exists, root_between(f, grid[at], grid[at + 1]), np.nan)

    last = len(crosses) - 1 - crosses[::-1].argmax(axis=0)
    return root(crosses.argmax(axis=0), count > 0), root(last, count > 1)
