import pytest

from xlbn.model.errors import InputError
from xlbn.model.formula import Formula
from xlbn.model.formula_text import parse, written

NODES = {"Rate": 2.0, "Rate cut": 3.0, "x": 5.0, "x[t-1]": 7.0, "x-Rate": 11.0}


def read(text):
    return parse(text, list(NODES).index, [name for name in NODES if "[" not in name])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("=40*rate", 80),
        ("RATE  CUT - Rate - 1", 0),
        ("x/Rate/2 + 50%*x [t - 1]", 4.75),
        ("-(x^2) + (-x)^2 + Rate^-1", 0.5),
        ("(Rate^2)^3 - Rate^(2^3)", -192),
        ("max(1, x; 3) * MIN(x,4) + exp(ln(sqrt(abs(-9))))", 23),
        ("'x-Rate' - (x - Rate)", 8),
    ],
)
def test_values_and_round_trips(text, value):
    formula = read(text)
    assert formula(list(NODES.values())) == pytest.approx(value)
    assert read(written(formula, list(NODES))) == formula


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-x^2", "two ways"),
        ("x^2^3", "two ways"),
        ("LOG(x)", "base"),
        ("x-Rate", "or a calculation"),
        ("2*Rtae", "did you mean 'Rate'"),
        ("1,000*x", "cannot be read"),
        ("MIN(x,1,000)", "comma"),
        ("(x", "ends too soon"),
        ("1e999", "too large"),
        ("(" * 99 + "x" + ")" * 99, "deep"),
        ("x+" * 999 + "x", "characters"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("steps", [(), (1.0, 2.0), (1.0, "+"), ("?",), (-1,), (True,), ([],)])
def test_malformed_steps(steps):
    with pytest.raises(ValueError, match="formula"):
        Formula(steps)
