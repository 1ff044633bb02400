"""The normal tail and the incomplete gamma and beta functions, accurate far into both tails."""

import math
from collections.abc import Callable
from functools import cache
from statistics import NormalDist
from typing import Any, ParamSpec, TypeVar

import numpy as np

from xlbn.model.node import Array

_P = ParamSpec("_P")
_R = TypeVar("_R")

LOG_ROOT_2PI = math.log(2 * math.pi) / 2
_LARGE_SHAPE = 200  # from here quadrature beats series, whose length grows as the shape's root
_BLOCK = 16384  # numbers that stay in the processor's cache


def quiet(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Both sides of an np.where are worked out, so infinities and 0/0 are routine."""
    return np.errstate(all="ignore")(function)  # type: ignore[return-value,unused-ignore]


def spread(*arrays: Any) -> list[Array]:
    return list(np.broadcast_arrays(*(np.asarray(each, float) for each in arrays)))


def _each(function: Callable[[float], float], x: Any) -> Array:
    x = np.asarray(x, float)
    return np.fromiter(map(function, x.ravel().tolist()), float, x.size).reshape(x.shape)


@cache
def gauss_legendre(count: int) -> tuple[Array, Array]:
    """Points and weights on 0 to 1."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


def log_gamma(x: Any) -> Array:
    return _each(math.lgamma, np.clip(x, 5e-324, 1e305))


@quiet
def log_complement(log_p: Array) -> Array:
    """ln(1 - p) from ln p."""
    log_p = np.minimum(log_p, 0)
    return np.where(log_p > -0.7, np.log(-np.expm1(log_p)), np.log1p(-np.exp(log_p)))


def both_tails(log_tail: Array, is_lower: Any) -> tuple[Array, Array]:
    log_tail, other = np.minimum(log_tail, 0), log_complement(log_tail)
    return np.where(is_lower, log_tail, other), np.where(is_lower, other, log_tail)


@cache
def _mills_polynomial() -> list[float]:
    """(z + 5) exp(z²/2) P(Z > z) is nearly flat in t = (z - 5)/(z + 5). Highest power first."""

    def flat(t: float) -> float:
        z = 5 * (1 + t) / (1 - t)
        if z < 2:
            return (z + 5) * math.exp(z * z / 2) * math.erfc(z / math.sqrt(2)) / 2
        fraction = z
        for k in range(200, 0, -1):
            fraction = z + k / fraction
        return (z + 5) / fraction / math.sqrt(2 * math.pi)

    chebyshev: Any = np.polynomial.chebyshev
    points = chebyshev.chebpts1(96)
    return list(chebyshev.cheb2poly(chebyshev.chebfit(points, _each(flat, points), 21))[::-1])


def _scaled_normal_tail(z: Array) -> Array:
    """exp(z²/2) P(Z > z), for z of 0 or more."""
    reciprocal = 1 / (z + 5)
    t = 1 - 10 * reciprocal
    first, second, *rest = _mills_polynomial()
    total: Array = first * t + second
    for coefficient in rest:
        total *= t
        total += coefficient
    return total * reciprocal


@quiet
def normal_tail(z: Array) -> Array:
    """P(Z > z)."""
    if np.size(z) < 768:
        return _each(math.erfc, z * math.sqrt(0.5)) / 2
    flat = z.ravel()
    tail = np.empty(flat.size)
    for start in range(0, flat.size, _BLOCK):
        part = flat[start : start + _BLOCK]
        small = _scaled_normal_tail(np.abs(part)) * np.exp(-0.5 * part * part)
        tail[start : start + _BLOCK] = np.where(part < 0, 1 - small, small)
    return tail.reshape(z.shape)


@quiet
def log_normal_tails(z: Array) -> tuple[Array, Array]:
    return both_tails(np.log(_scaled_normal_tail(np.abs(z))) - z * z / 2, z < 0)


def normal_quantile(p: Any) -> Array:
    p = np.asarray(p, float)
    is_inside = (p > 0) & (p < 1)
    z = _each(NormalDist().inv_cdf, np.where(is_inside, p, 0.5))
    return np.where(is_inside, z, np.where(p <= 0, -np.inf, np.inf))


def _log_peak(a: Array) -> Array:
    """ln(a^a exp(-a) / Γ(a)), by Stirling's series where the terms would cancel."""
    a = np.asarray(a, float)
    r = 1 / (a * a)
    error = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / a
    peak = np.asarray(np.log(a) / 2 - LOG_ROOT_2PI - error)
    small = a[a < 15]
    peak[a < 15] = small * np.log(small) - small - log_gamma(small)
    return peak


def _deviance(a: Array, x: Array) -> Array:
    """a ln(a/x) + x - a, as in Loader's saddle-point form of the binomial probability."""
    gap = x - a
    return gap - a * np.where(np.abs(gap) < a / 2, np.log1p(gap / a), np.log(x) - np.log(a))


@quiet
def log_gamma_kernel(a: Array, x: Array) -> Array:
    """ln(x^a exp(-x) / Γ(a)): the density of ln X."""
    return np.where(x < np.inf, _log_peak(a) - _deviance(a, x), -np.inf)


@quiet
def log_beta_kernel(a: Array, b: Array, x: Array, y: Array) -> Array:
    """ln(x^a y^b / B(a, b)), where y is 1 - x: the density of logit X."""
    n = a + b
    return _log_peak(a) + _log_peak(b) - _log_peak(n) - _deviance(a, n * x) - _deviance(b, n * y)


def _summed(advance: Callable[..., list[Array]], state: list[Array]) -> Array:
    """A state starts with a sum and its last term. Those that have converged drop out."""
    sums, places = np.empty(len(state[0])), np.arange(len(state[0]))
    for first in range(1, 20_000, 6):
        if not places.size:
            return sums
        for k in range(first, first + 6):
            state = advance(k, *state)
        is_open = np.abs(state[1]) > 1e-16 * np.abs(state[0])
        if not is_open.all():
            sums[places] = state[0]
            kept = np.flatnonzero(is_open)
            places, state = places[kept], [each[kept] for each in state]
    raise ArithmeticError("A tail probability did not converge.")


def _gamma_series(a: Array, x: Array) -> Array:
    def advance(k: int, total: Array, term: Array, a: Array, x: Array) -> list[Array]:
        term *= x / (a + k)
        total += term
        return [total, term, a, x]

    return _summed(advance, [1 / a, 1 / a, a, x])


def _gamma_fraction(a: Array, x: Array) -> Array:
    """Legendre's continued fraction, by Steed's method."""

    def advance(k: int, total: Array, term: Array, d: Array, a: Array, b: Array) -> list[Array]:
        pull = (a - k) * k * d
        b += 2
        d = 1 / (b + pull)
        term *= pull * -d
        total += term
        return [total, term, d, a, b]

    b = x + 1 - a
    return _summed(advance, [1 / b, 1 / b, 1 / b, a, b])


def _outward_integral(slope: Array, curve: Array, fall: Callable[[Array], Array]) -> Array:
    """Of exp(-fall(t)) from 0 on, where the fall is near slope t + curve t²/2."""
    reach = 96 / (slope + np.sqrt(slope * slope + 96 * curve))
    points, weights = gauss_legendre(32)
    return reach * (weights @ np.exp(-fall(points[:, None] * reach)))


def _gamma_quadrature(a: Array, x: Array) -> Array:
    side, slope = np.where(x < a, -1.0, 1.0), np.abs(x - a)
    return _outward_integral(slope, x, lambda t: slope * t + x * (np.expm1(side * t) - side * t))


@quiet
def gamma_tail_ratio(a: Array, x: Array) -> tuple[Array, Any]:
    """The tail beyond x over the kernel, and whether that tail is the lower one."""
    a, x = spread(a, np.minimum(x, 1e150))
    is_large = a > _LARGE_SHAPE
    is_lower = x < np.where(is_large, a, a + np.where(a < 0.1, 1, 3))
    ratio = np.empty(a.shape)
    for chosen, method in (
        (is_large, _gamma_quadrature),
        (is_lower & ~is_large, _gamma_series),
        (~is_lower & ~is_large, _gamma_fraction),
    ):
        if chosen.any():
            ratio[chosen] = method(a[chosen], x[chosen])
    return ratio, is_lower


@quiet
def log_gamma_tails(a: Array, x: Array) -> tuple[Array, Array]:
    ratio, is_lower = gamma_tail_ratio(a, x)
    return both_tails(log_gamma_kernel(a, x) + np.log(ratio), is_lower)


def _beta_fraction(a: Array, b: Array, x: Array, y: Array) -> Array:
    """DiDonato and Morris's continued fraction, which keeps its digits when one shape is huge."""

    def advance(k: int, total: Array, term: Array, d: Array, *given: Array) -> list[Array]:
        a, b, x, gap = given
        odd, inner = a + (2 * k - 1), k * (b - k) * x
        pull = (a + (k - 1)) * (a + b + (k - 1)) * inner * x / (odd * odd) * d
        d = 1 / (k + inner / odd + (a + k) * (gap + k * (2 - x)) / (odd + 2) + pull)
        term *= pull * -d
        return [total + term, term, d, *given]

    gap = a * y - b * x + 1
    first = (a + 1) / (a * gap)
    return _summed(advance, [first, first.copy(), first, a, b, x, gap])


def _beta_quadrature(a: Array, b: Array, x: Array, y: Array) -> Array:
    def fall(t: Array) -> Array:
        lower = a * t + (a + b) * np.log1p(x * np.expm1(-t))
        return np.where(x < y, lower, (a + b) * np.log1p(y * np.expm1(t)) - b * t)

    return _outward_integral(a * y - b * x, (a + b) * x * y, fall)


@quiet
def log_beta_tails(a: Array, b: Array, x: Array, y: Array) -> tuple[Array, Array]:
    kernel = log_beta_kernel(a, b, x, y)
    a, b, x, y = spread(a, b, x, y)
    is_lower = x * (b + 1) < y * (a + 1)
    turned = [np.where(is_lower, *pair) for pair in ((a, b), (b, a), (x, y), (y, x))]
    is_large = np.minimum(a, b) > _LARGE_SHAPE
    ratio = np.empty(a.shape)
    for chosen, method in ((is_large, _beta_quadrature), (~is_large, _beta_fraction)):
        if chosen.any():
            ratio[chosen] = method(*(each[chosen] for each in turned))
    return both_tails(kernel + np.log(ratio), is_lower)


def _newton(start: Array, log_p: Array, is_upper: Any, at: Callable[[Array], Any]) -> Array:
    """Both log tails are concave in ln X or logit X, so Newton's method cannot go astray."""
    u, is_open = start, np.isfinite(log_p)
    for _ in range(200):
        kernel, (below, above) = at(u)
        tail = np.where(is_upper, above, below)
        step = np.where(is_upper, 1, -1) * (tail - log_p) * np.exp(tail - kernel)
        last, u = u, np.where(is_open, np.clip(u + step, -700, 700), u)
        is_open = is_open & (np.abs(u - last) > 1e-13) & (np.abs(tail - log_p) > 1e-9)
        if not is_open.any():
            break
    u = np.where(np.abs(u) < 700, u, u * np.inf)
    return np.where(log_p > -np.inf, u, np.where(is_upper, np.inf, -np.inf))


def smaller_tail(p: Any, upper: bool) -> tuple[Array, Any]:
    """The logarithm of the lesser of p and 1 - p, and whether that is the upper tail."""
    p = np.clip(p, 0.0, 1.0)
    return np.log(np.minimum(p, 1 - p)), (p > 0.5) != upper


@quiet
def gamma_quantile(a: Array, p: Array, upper: bool) -> Array:
    log_p, is_upper = smaller_tail(p, upper)
    reach = np.sqrt(-2 * a * log_p)
    least = np.fmax(np.log(a - reach), (log_p + log_gamma(a + 1)) / a)
    start = np.clip(np.where(is_upper, np.log(a + reach - log_p), least), -700, 700)

    def at(u: Array) -> Any:
        kernel, (ratio, is_lower) = log_gamma_kernel(a, np.exp(u)), gamma_tail_ratio(a, np.exp(u))
        return kernel, both_tails(kernel + np.log(ratio), is_lower)

    return np.exp(_newton(start, log_p, is_upper, at))


@quiet
def beta_quantile(a: Array, b: Array, p: Array, upper: bool) -> tuple[Array, Array]:
    """x and 1 - x."""

    def shares(u: Array) -> tuple[Array, Array]:
        return 1 / (1 + np.exp(-u)), 1 / (1 + np.exp(u))

    def at(u: Array) -> Any:
        return log_beta_kernel(a, b, *shares(u)), log_beta_tails(a, b, *shares(u))

    log_p, is_upper = smaller_tail(p, upper)
    return shares(_newton(np.log(a / b) + np.zeros_like(log_p), log_p, is_upper, at))
