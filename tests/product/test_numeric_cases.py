"""Every case of shared/cases/numeric.json, typed into a workbook and recomputed."""

import json
from pathlib import Path

import pytest

import xlbn
from tests.support.books import write_book
from xlbn.model.cells import CellError

pytestmark = pytest.mark.reference
_ = None


def table(title, *rows):
    return [[title], *map(list, rows), []]


def one(name, family, **parameters):
    return table(name, ["Distribution", *parameters], [family, *parameters.values()])


def by(name, parent, family, names, **rows):
    return table(
        name, [parent, "Distribution", *names], *([s, family, *row] for s, row in rows.items())
    )


def compound(name, count="Count", claim="Claim", **layer):
    return table(f"{name} (compound)", ["Count", "Claim", *layer], [count, claim, *layer.values()])


def poisson(mean, name="Count"):
    return one(name, "Poisson", mean=mean)


def ask(node, state, evidence=""):
    return f'BN_QUERY(M,"{node}","{state}","{evidence}")'


def tail(nodes, level, evidence=""):
    return [f'BN_{name}(M,"{nodes}",{level},"{evidence}")' for name in ("VAR", "TVAR")]


def mean(nodes, evidence=""):
    return f'BN_EXPECT(M,"{nodes}","{evidence}")'


def book(causes):
    states, rows = ["low", "mid", "high"], [[0.8, 0.15, 0.05], [0.5, 0.35, 0.15], [0.2, 0.4, 0.4]]
    tables = table("C1", states, [0.7, 0.25, 0.05])
    for n in range(2, causes + 1):
        tables += table(f"C{n}", ["C1", *states], *([s, *row] for s, row in zip(states, rows)))
    for i in range(30):
        a = i % causes
        b = (a + 1 + i // causes % (causes - 1)) % causes
        counts = {s: [[0.5, 2, 8][i % 3] * k] for s, k in zip(states, (1, 1.5, 3))}
        sizes = {s: [(10 + i) * k, 1 + 0.25 * (i % 5)] for s, k in zip(states, (1, 1.2, 1.6))}
        tables += by(f"N{i}", f"C{a + 1}", "Poisson", ["mean"], **counts)
        tables += by(f"X{i}", f"C{b + 1}", "Lognormal", ["median", "sigma"], **sizes)
        tables += compound(f"L{i}", f"N{i}", f"X{i}", **{"Limit": 5000} if i % 10 == 9 else {})
    return tables + table("Total (sum)", ["Node"], *([f"L{i}"] for i in range(30)))


def credibility(exposure, claims, edge):
    tables = one("Rate", "Gamma", mean=0.1, sd=0.05) + poisson(f"{exposure}*Rate", "Claims")
    asked = [("Rate", "mean"), ("Rate", "sd"), ("Rate", f">{edge}"), ("Next", ">=10")]
    return [(tables + poisson("50*Rate", "Next"), [ask(*a, f"Claims={claims}") for a in asked])]


MIXTURE = table("Kind", "abc", [0.7, 0.1, 0.2]) + table(
    "Claim",
    ["Kind", "Distribution", "mean", "cv", "median", "P95", "sd"],
    ["a", "Lognormal", 1000, 1.5],
    ["b", "Lognormal", _, _, 3000, 30000],
    ["c", "Gamma", 2000, _, _, _, 1000],
)
PRESSURE = one("Age", "Normal", mean=50, sd=12) + one("BP", "Normal", mean="100 + 0.6*Age", sd=12)
WIDE = one("Claim", "Lognormal", mu=0, sigma=2)
USUAL = one("Claim", "Lognormal", median=100, sigma=1.2)
CEDED = compound("Ceded", Deductible=250, Limit=750, Retention=2000, Cover=2800)
EXPONENTIAL = one("Claim", "Gamma", shape=1, mean=100)
SCENARIO = ["Frequency", "mean", "Severity"]
RATES = [
    row
    for n in range(10)
    for row in one(f"Rate{n}", "Gamma", mean="Level", cv=0.25)
    + poisson(f"{10 ** (n % 5 + 1)}*Rate{n}", f"Claims{n}")
]
COUNTS = "; ".join(
    f"Claims{n}={c}" for n, c in enumerate([1, 9, 100, 1100, 12000, 1, 14, 80, 900, 10000])
)
LEVELS = ("low", "mid", "high")
# For each case: its models, each with the formulas for its values in order.
CASES = {
    "poisson-classes": [
        (
            table("Class", [0.05, 0.1, 0.2], [0.6, 0.3, 0.1]) + poisson("40*Class", "Claims"),
            [*(ask("Class", s, "Claims=7") for s in (0.05, 0.1, 0.2)), mean("Class", "Claims=7")],
        )
    ],
    "mixture-point-finding": [(MIXTURE, [ask("Kind", s, "Claim=5000") for s in "abc"])],
    "mixture-range-finding": [(MIXTURE, [ask("Kind", s, "Claim>=5000") for s in "abc"])],
    "mixture-tail": [(MIXTURE, [mean("Claim"), *tail("Claim", 0.995)])],
    "far-range-finding": [
        (
            table("Kind", "ab", [0.5, 0.5])
            + by("X", "Kind", "Normal", ["mean", "sd"], a=[0, 1], b=[0.1, 1]),
            [ask("Kind", "b", f"X>={edge}") for edge in (10, 40)],
        )
    ],
    "pert": [(one("X", "PERT", min=0, mode=20, max=100), [ask("X", ">50"), tail("X", 0.95)[0]])],
    "ambiguous-parameters": [(one("X", "Lognormal", mean=1000, P95=3000), [mean("X")])],
    "banded-parent": [
        (
            table("Sex", "fm", [0.5, 0.5])
            + by("BMI", "Sex", "Lognormal", ["median", "sigma"], f=[26, 0.18], m=[27, 0.14])
            + table(
                "D",
                ["BMI", "yes", "no"],
                ["<25", 0.03, 0.97],
                ["25 to 30", 0.08, 0.92],
                [">=30", 0.2, 0.8],
            ),
            [
                ask("D", "yes"),
                ask("Sex", "m", "D=yes"),
                ask("BMI", ">32", "D=yes"),
                mean("BMI", "D=yes"),
            ],
        )
    ],
    "poisson-gamma": credibility(50, 9, 0.2),
    "poisson-gamma-large": credibility(1_000_000, 128_000, 0.1285),
    "gaussian-chain": [
        (
            PRESSURE + one("Reading", "Normal", mean="BP", sd=5),
            [ask("Age", state, "Reading=160") for state in ("mean", "sd", ">65")],
        )
    ],
    "logistic-child": [
        (
            PRESSURE
            + table(
                "Event (logistic)",
                ["Term", "State", "Coefficient"],
                ["Intercept", _, -10],
                ["Age", _, 0.06],
                ["BP", _, 0.03],
            ),
            [ask("Event", "yes"), mean("Age", "Event=yes")],
        )
    ],
    "formula-node": [
        (
            one("Height", "Normal", mean=1.75, sd=0.07)
            + one("Weight", "Lognormal", median="80*(Height/1.75)^1.5", sigma=0.16)
            + one("BMI", "Exact", value="Weight/Height^2"),
            [ask("BMI", ">=30"), mean("Height", "BMI>=30")],
        )
    ],
    "narrow-chain": [
        (
            one("X0", "Normal", mean=0, sd=1)
            + [
                r
                for n in range(3)
                for r in one(f"X{n + 1}", "Normal", mean=f"0.9999*X{n}", variance=1 - 0.9999**2)
            ],
            [mean("X0", "X3=2")],
        )
    ],
    "hierarchical-credibility": [
        (
            one("Level", "Lognormal", median=0.1, sigma=0.5) + RATES,
            [mean(node, COUNTS) for node in ("Level", "Rate0", "Rate4")],
        )
    ],
    "poisson-exponential": [(poisson(10) + EXPONENTIAL + compound("Loss"), tail("Loss", 0.995))],
    "tweedie": [
        (
            poisson(2) + one("Claim", "Gamma", shape=1.5, mean=600) + compound("Loss"),
            [*tail("Loss", 0.99), ask("Loss", "<=0"), tail("Loss", 0.1)[0]],
        )
    ],
    "poisson-lognormal": [
        (poisson(10**n) + WIDE + compound("Loss"), tail("Loss", 0.999)) for n in (-1, 1, 2, 3, 4, 5)
    ],
    "poisson-gpd": [
        (
            poisson(count) + one("Claim", "GPD", scale=1, xi=xi) + compound("Loss"),
            tail("Loss", 0.999),
        )
        for count, xi in ((10, 0.9), (0.1, 1), (10, 1), (1000, 1), (10, 1.5))
    ],
    "listed-claims": [
        (
            poisson(3)
            + table("Claim", [1000, 2000, 5000, 10000], [0.4, 0.2, 0.2, 0.2])
            + compound("Loss"),
            [*tail("Loss", 0.995), ask("Loss", "<=20000")],
        )
    ],
    "var-on-an-atom": [(poisson(0.1) + WIDE + compound("Loss", Limit=50), tail("Loss", 0.999))],
    "layers": [
        (
            one("Count", "NegBin", mean=20, variance=100) + USUAL + CEDED,
            [mean("Ceded"), ask("Ceded", ">0"), ask("Ceded", ">=2800")],
        )
    ],
    "layer-in-a-total": [
        (
            table("Year", ["usual", "bad"], [0.9, 0.1])
            + by("Count", "Year", "NegBin", ["size", "mean"], usual=[5, 20], bad=[5, 40])
            + USUAL
            + CEDED
            + table(
                "Other (compound)",
                ["Year", *SCENARIO, "shape", "mean"],
                ["usual", "Poisson", 3, "Gamma", 2, 300],
                ["bad", "Poisson", 6, "Gamma", 2, 300],
            ),
            [mean("Ceded, Other"), *tail("Ceded, Other", 0.995)],
        )
    ],
    "two-layers-of-the-same-claims": [
        (
            poisson(20)
            + USUAL
            + compound("Kept", Limit=250)
            + compound("Ceded", Deductible=250, Limit=750),
            tail("Kept, Ceded", 0.995),
        )
    ],
    "shared-numeric-cause": [
        (
            one("G", "Gamma", mean=1, cv=0.5)
            + table(
                "A (compound)",
                [*SCENARIO, "median", "sigma"],
                ["Poisson", "20*G", "Lognormal", 50, 1],
            )
            + table(
                "B (compound)", [*SCENARIO, "shape", "mean"], ["Poisson", "5*G", "Gamma", 2, 600]
            ),
            tail("A, B", 0.995),
        )
    ],
    "banded-node-in-a-total": [
        (
            one("Market", "Normal", mean=0, sd=300)
            + by(
                "Count",
                "Market",
                "Poisson",
                ["mean"],
                **{"<200": [5], "200 to 500": [8], ">=500": [15]},
            )
            + EXPONENTIAL
            + compound("Loss"),
            tail("Market, Loss", 0.995),
        )
    ],
    "book-3-causes": [(book(3), [mean("Total"), *tail("Total", 0.995)])],
    "book-6-causes": [(book(6), [mean("Total"), *tail("Total", 0.995)])],
    "allocation": [
        (book(6), [f'INDEX(BN_ALLOCATE(M,"Total",0.995),{n + 1},2)' for n in range(30)])
    ],
    "reverse-stress": [
        (
            book(6),
            [
                f'BN_QUERY(M,"C{n}","{s}","Total>="&BN_VAR(M,"Total",0.995))'
                for n in range(1, 7)
                for s in LEVELS
            ],
        )
    ],
    "finding-on-the-total": [
        (book(3), [ask("Total", ">=60000"), *(ask("C1", s, "Total>=60000") for s in LEVELS)])
    ],
    "stress-a-cause": [(book(3), [mean("Total", "C2=high"), *tail("Total", 0.995, "C2=high")])],
}


def flat(value):
    parts = value.values() if isinstance(value, dict) else value
    return [x for part in parts for x in flat(part)] if isinstance(value, dict | list) else [value]


@pytest.mark.parametrize("name", CASES)
def test_a_case_comes_out_of_a_workbook(name, tmp_path):
    listed = json.loads((Path(__file__).parents[3] / "shared/cases/numeric.json").read_text())[
        "cases"
    ]
    assert [case["id"] for case in listed] == list(CASES)
    case, found = listed[list(CASES).index(name)], []
    for number, (tables, formulas) in enumerate(CASES[name]):
        asked = [
            ["=BN_MODEL(T!A1:J900)"],
            *([f"={text.replace('(M,', '($A$1,')}"] for text in formulas),
        ]
        write_book(path := tmp_path / f"{number}.xlsx", {"Q": asked, "T": tables})
        result = xlbn.recalculate(path)
        found += [result[f"Q!A{row + 2}"] for row in range(len(formulas))]
    tolerance = {key[:3]: value for key, value in (case["tolerance"] or {}).items()}
    for value, right in zip(found, flat(case["value"]), strict=True):
        if isinstance(right, str):
            assert isinstance(value, CellError)
        elif not (isinstance(value, CellError) and "A refusal also passes" in case["question"]):
            assert value == pytest.approx(right, **tolerance), getattr(value, "reason", "")
