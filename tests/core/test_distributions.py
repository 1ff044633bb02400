"""Every family against scipy, and fits against the figures that they were given."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from xlbn.model.distributions.fitting import FAMILIES, fitted, parameter_named
from xlbn.model.distributions.special import normal_tail
from xlbn.model.errors import InputError

DENSITIES = [
    ("Normal", {"mean": 3, "sd": 2}, stats.norm(3, 2)),
    ("Lognormal", {"mu": 1, "sigma": 0.7}, stats.lognorm(0.7, scale=math.e)),
    ("Lognormal", {"mu": 0, "sigma": 0.01}, stats.lognorm(0.01)),
    *[("Gamma", {"shape": a, "rate": 0.5}, stats.gamma(a, scale=2)) for a in (0.3, 2.5, 150, 1e4)],
    ("Exponential", {"rate": 4}, stats.expon(scale=0.25)),
    *[("Weibull", {"shape": k, "scale": 3}, stats.weibull_min(k, scale=3)) for k in (0.6, 2, 50)],
    ("Pareto", {"shape": 3, "min": 2}, stats.pareto(3, scale=2)),
    *[("GPD", {"xi": xi, "scale": 2}, stats.genpareto(xi, scale=2)) for xi in (-0.3, 0, 0.1, 0.3)],
    *[
        ("Beta", {"alpha": a, "beta": b}, stats.beta(a, b))
        for a, b in ((0.4, 3), (4, 7), (300, 900), (2, 1e5))
    ],
    ("Uniform", {"min": 0, "max": 5}, stats.uniform(0, 5)),
    ("Triangular", {"min": 0, "mode": 1, "max": 4}, stats.triang(0.25, 0, 4)),
    ("PERT", {"min": 0, "mode": 20, "max": 100}, stats.beta(1.8, 4.2, scale=100)),
]
COUNTS = [
    *[("Poisson", {"mean": m}, stats.poisson(m)) for m in (0.1, 7, 128_000)],
    ("NegBin", {"mean": 20, "variance": 100}, stats.nbinom(5, 0.2)),
    ("NegBin", {"mean": 3, "size": 0.2}, stats.nbinom(0.2, 0.2 / 3.2)),
    *[("Binomial", {"n": n, "p": 0.3}, stats.binom(n, 0.3)) for n in (1, 12, 5000)],
]
LEVELS = np.array([1e-30, 1e-9, 1e-3, 0.2, 0.5])


def close(found, expected, rtol=1e-9, atol=0):
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol)


def test_every_family_is_checked():
    assert {case[0] for case in DENSITIES + COUNTS} | {"Exact"} == set(FAMILIES)


@pytest.mark.parametrize(("family", "parameters", "peer"), DENSITIES)
def test_densities_in_both_tails(family, parameters, peer):
    law = fitted(family, parameters)
    levels = LEVELS[1:] if np.isfinite(peer.support()[1]) or family == "Pareto" else LEVELS
    left, right = peer.ppf(levels), peer.isf(levels)
    close(law.quantile(levels), left)
    close(law.quantile(levels, upper=True), right)
    close(law.quantile(np.array([0.0, 1.0])), peer.support())
    close(np.exp(law.log_mass(-np.inf, left)), peer.cdf(left), 1e-6 if family == "Pareto" else 1e-9)
    close(np.exp(law.log_mass(right, np.inf)), peer.sf(right), atol=2e-16 * (len(levels) < 5))
    close(law.log_density(np.r_[left, right]), peer.logpdf(np.r_[left, right]), atol=1e-9)
    close([law.mean, law.variance], peer.stats())
    close(law.limited_mean(np.array([-np.inf, -1e3, np.inf])), [-np.inf, -1e3, peer.mean()])


@pytest.mark.parametrize(("family", "parameters", "peer"), DENSITIES)
def test_bands_against_quadrature(family, parameters, peer):
    law, middle = fitted(family, parameters), peer.median()
    bands = [peer.ppf([0.3, 0.9]), peer.isf([1e-6, 1e-8]), (middle, middle * (1 + 1e-6))]
    for low, high in bands:
        points, weights = special.roots_legendre(200)
        offsets = (points + 1) / 2 * (high - low)
        weights = weights * peer.pdf(low + offsets) * (high - low) / 2
        shift = np.average(offsets, weights=weights)
        variance = np.average((offsets - shift) ** 2, weights=weights)
        close(np.exp(law.log_mass(low, high)), weights.sum())
        close(law.moments_within(low, high), [low + shift, variance], 1e-7)
    low, high = bands[0]
    close(np.diff(law.limited_mean(bands[0])), integrate.quad(peer.sf, low, high)[0])


@pytest.mark.parametrize(("family", "parameters", "peer"), COUNTS)
def test_counts_against_sums(family, parameters, peer):
    law, k = fitted(family, parameters), np.arange(2 * peer.mean() + 1500) // 1
    terms = peer.logpmf(k)
    close(law.log_density(k), terms, atol=1e-9)
    close(law.quantile(LEVELS[1:] * 0.99), peer.ppf(LEVELS[1:] * 0.99))
    close(law.quantile(LEVELS[1:] * 0.99, upper=True), peer.isf(LEVELS[1:] * 0.99))
    edges = [-np.inf, 0, 10, peer.mean(), peer.mean() + 3.5, peer.isf(1e-9) + 5, np.inf]
    for low, high in itertools.combinations(sorted(edges), 2):
        inside = (k > low) & (k <= high) & (terms > -np.inf)
        if not inside.any():
            assert law.log_mass(low, high) == -np.inf
            continue
        weights = special.softmax(terms[inside])
        mean = weights @ k[inside]
        close(law.log_mass(low, high), special.logsumexp(terms[inside]), atol=1e-9)
        close(law.moments_within(low, high), [mean, weights @ (k[inside] - mean) ** 2], 1e-7, 1e-12)
    chances, z = np.exp(terms), np.exp(-0.5 / (1 + peer.mean()) * (1 + 2j))
    close(law.limited_mean(np.array(edges[1:])), [chances @ np.minimum(k, x) for x in edges[1:]])
    close(np.exp(law.log_pgf(np.array(z))), chances @ z**k)
    close(law.pgf_slope(np.array(z)), chances @ (k * z ** (k - 1)))


def test_the_normal_far_out():
    law, z = fitted("Normal", {"mean": 0, "sd": 1}), np.linspace(-37, 37, 2001)
    close(normal_tail(z), special.ndtr(-z), 1e-12)
    close(law.log_mass(10 * z, np.inf), special.log_ndtr(-10 * z), 1e-11, 1e-300)
    close(law.moments_within(1000.0, np.inf), [1000.001 - 2e-9, 1e-6 - 6e-12], 1e-8)


def test_heavy_tails_have_infinite_moments_but_finite_limits():
    law = fitted("GPD", {"xi": 1, "scale": 1})
    assert law.moments_within(0.0, np.inf) == (np.inf, np.inf)
    close(law.limited_mean(np.array(9.0)), math.log(10))


def test_an_exact_count():
    law = fitted("Exact", {"value": np.array([[0], [1], [3]])})
    z = np.array([0, 0.5j, 1])
    close(np.exp(law.log_pgf(z)), [z**0, z, z**3], atol=1e-15)
    close(law.pgf_slope(z), [0 * z, z**0, 3 * z**2], atol=1e-15)
    with pytest.raises(InputError, match="whole number"):
        fitted("Exact", {"value": 1.5}).log_pgf(z)


@pytest.mark.parametrize(
    ("family", "fixed", "count", "peer"),
    [
        ("Normal", {}, 2, stats.norm(3, 2)),
        ("Lognormal", {}, 2, stats.lognorm(0.7, scale=3)),
        ("Gamma", {}, 2, stats.gamma(2.5, scale=2)),
        ("Weibull", {}, 2, stats.weibull_min(1.4, scale=3)),
        ("Exponential", {}, 1, stats.expon(scale=3)),
        ("Pareto", {"min": 2}, 1, stats.pareto(3, scale=2)),
        ("GPD", {}, 2, stats.genpareto(0.2, scale=2)),
        ("GPD", {"min": 5}, 2, stats.genpareto(0.2, 5, 2)),
        ("Beta", {}, 2, stats.beta(2, 7)),
        ("Uniform", {}, 2, stats.uniform(1, 5)),
        ("Triangular", {"mode": 1}, 2, stats.triang(0.25, 0, 4)),
        ("PERT", {"min": 0}, 2, stats.beta(1.8, 4.2, scale=100)),
    ],
)
def test_a_fit_is_right_or_refused(family, fixed, count, peer):
    facts = {"mean": peer.mean(), "variance": peer.var(), "cv": peer.std() / peer.mean()}
    facts |= {"P10": peer.ppf(0.1), "P99.5": peer.ppf(0.995)}
    found = 0
    for names in itertools.combinations(facts, count):
        try:
            law = fitted(family, fixed | {name: np.full(2, facts[name]) for name in names})
        except InputError as error:
            assert not str(error).startswith("no "), names
            continue
        close(law.quantile(np.array([0.3, 0.9])), peer.ppf([0.3, 0.9]), 1e-7)
        found += 1
    assert found >= 2


@pytest.mark.parametrize(
    ("family", "parameters", "message"),
    [
        ("Lognormal", {"mean": 1000, "P95": 3000}, r"both sigma 0\.93\d? and 2\.36"),
        ("Lognormal", {"mean": 1000, "P95": 9000}, "no Lognormal has"),
        ("Lognormal", {"median": 9, "P95": 3}, "less than P95"),
        ("Lognormal", {"mu": 1, "median": 3}, "same thing"),
        ("Normal", {"mean": 1}, "too few"),
        ("Normal", {"mean": 1, "sd": 1, "P95": 4}, "too many"),
        ("Normal", {"mean": 1, "sd": [1, 0]}, "sd 0"),
        ("Gamma", {"alpha": 1, "beta": 3}, "rate or scale"),
        ("Pareto", {"shape": 2, "scale": 3}, "could start at 0"),
        ("NegBin", {"mean": 2, "variance": 2}, "Poisson"),
        ("Binomial", {"n": 2.5, "p": 0.5}, "whole"),
        ("PERT", {"min": 0, "mode": 5, "max": 4}, "between"),
    ],
)
def test_refusals(family, parameters, message):
    with pytest.raises(InputError, match=message):
        fitted(family, parameters)


def test_percentile_names():
    typed = ["p95", "P05", "P99.50", "P10", "P995", "P0"]
    assert list(map(parameter_named, typed)) == ["P95", "P5", "P99.5", "P10", None, None]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(-3, 12), st.floats(-3, 12), st.floats(-40, -0.1))
def test_gamma_and_beta_quantiles_invert_scipy(log_a, log_b, log_p):
    a, b, p = np.exp([log_a, log_b, log_p])
    close(
        special.gammaincc(a, fitted("Gamma", {"shape": a, "scale": 1}).quantile(p, True)), p, 1e-8
    )
    x = fitted("Beta", {"alpha": a, "beta": b}).quantile(p)
    close(x, special.betaincinv(a, b, p), 1e-8, 1e-300)
