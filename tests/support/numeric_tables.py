"""A table of each kind that holds parameters, as rows of cells."""

_ = None
ECONOMY = [["Economy"], ["calm", "stress"], [0.9, 0.1], []]
CLAIM = [
    ["Claim"],
    ["Economy", "Distribution", "mean", "cv", "median", "P95", "Notes"],
    ["calm", "Lognormal", 1000, 1.5, _, _, "last year"],
    ["stress", "Lognormal", _, _, 3000, 30000],
    [],
]
RATE = [["Rate"], ["Distribution", "mean", "sd"], ["Gamma", 0.1, 0.05], []]
SIZE = [["Size"], ["Distribution", "min", "max"], ["Uniform", 0, 100], []]
FIRES = [
    ["Fires"],
    ["Size", "Distribution", "mean"],
    ["<25", "Poisson", 2],
    [">=25", "Poisson", "40*Rate"],
    [],
]
CEDED = [
    ["Ceded (compound)"],
    ["Count", "Claim", "Deductible", "Limit", "Retention", "Cover"],
    ["Fires", "Claim", 250, 750, 2000, 2800],
    [],
]
CYBER = [
    ["Cyber (compound)"],
    ["Economy", "Frequency", "mean", "Severity", "median", "P95"],
    ["stress", "Poisson", 0.6, "Lognormal", 5, 60],
    ["*", "Poisson", 0.1, "Lognormal", 5, 40],
    [],
]
TOTAL = [["Total (sum)"], ["Node", "Retention"], ["Ceded", 10], ["Cyber"], []]
LAPSE = [
    ["Lapse (logistic)"],
    ["Term", "State", "Coefficient"],
    ["Intercept", _, -6],
    ["Size", _, 0.05],
    ["Size", ">=65", 0.3],
    ["Economy", "stress", 0.7],
    [],
]
AUDIT = [["Audit"], ["Fires", "yes", "no"], [0, 0, 1], ["1 to 3", 0.2, 0.8], [">=4", 0.9, 0.1], []]
ALARM = [
    ["Alarm (noisy-OR)"],
    ["Cause", "State", "yes", "no"],
    ["Size", "<10", 0, 1],
    ["Size", ">90", 0.5, 0.5],
    ["Leak", _, 0.1, 0.9],
    [],
]
LEVEL = [
    *(["Level[0]"], ["Distribution", "mean", "sd"], ["Normal", 0, 1], []),
    *(["Level"], ["t", "Distribution", "mean", "sd"], [1, "Normal", "0.9*Level[t-1]", 1]),
    *(["*", "Normal", "Level[t-1]+1", 2], []),
]
CAUSES = [*ECONOMY, *CLAIM, *RATE, *SIZE, *FIRES]
EVERY_KIND = [*CAUSES, *CEDED, *CYBER, *TOTAL, *LAPSE, *AUDIT, *ALARM]
