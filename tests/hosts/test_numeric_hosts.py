"""Numeric tables in every host. The figures are those of the cases in shared/cases/numeric.json."""

import pytest

TABLES = [
    ["Count"],
    ["Distribution", "mean"],
    ["Poisson", 10],
    [],
    ["Claim"],
    ["Distribution", "shape", "mean"],
    ["Gamma", 1, 100],
    [],
    ["Loss (compound)"],
    ["Count", "Claim"],
    ["Count", "Claim"],
    [],
    ["Rate"],
    ["Distribution", "mean", "sd"],
    ["Gamma", 0.1, 0.05],
    [],
    ["Claims"],
    ["Distribution", "mean"],
    ["Poisson", "50*Rate"],
]


@pytest.mark.parametrize(
    ("formula", "right"),
    [
        ('BN_TVAR(Model,"Loss",0.995)', 2651.911716),
        ('BN_QUERY(Model,"Loss",">2421.072968")', 0.005),
        ('BN_QUERY(Model,"Rate","mean",Findings)', 13 / 90),
        ('BN_QUERY(Model,"Rate","mean",Nil)', 4 / 90),
    ],
)
def test_numbers_and_totals(host, formula, right):
    found = host.one(formula, Tables=TABLES, Findings=[["Claims", 9]], Nil=[["Claims", 0]])
    assert found == pytest.approx(right, rel=1e-4)
