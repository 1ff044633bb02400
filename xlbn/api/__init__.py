"""The public Python names. All but the readers and writers of files need numpy alone."""

from xlbn.api.analysis import (
    decide,
    distribution,
    expect,
    explain,
    importance,
    project,
    sensitivity,
    tail_value_at_risk,
    tune,
    value_at_risk,
    value_of_information,
)
from xlbn.api.cases import score, simulate
from xlbn.api.files import (
    NetworkFileWarning,
    check,
    from_tables,
    load,
    recalculate,
    reconcile,
    save,
    scenarios,
)
from xlbn.api.learning import interval, learn, validate
from xlbn.api.network import Network
from xlbn.api.posteriors import (
    approximate,
    independent,
    joint,
    log_evidence,
    marginals,
    most_probable,
    probability,
    query,
)
from xlbn.model.errors import (
    ImpossibleEvidenceError,
    InputError,
    Problem,
    ProblemsError,
    TooLargeError,
    XlbnError,
)
from xlbn.model.fingerprint import fingerprint
from xlbn.model.kinds.tabular import TabularNode as Node

__all__ = [
    "ImpossibleEvidenceError",
    "InputError",
    "Network",
    "NetworkFileWarning",
    "Node",
    "Problem",
    "ProblemsError",
    "TooLargeError",
    "XlbnError",
    "approximate",
    "check",
    "decide",
    "distribution",
    "expect",
    "explain",
    "fingerprint",
    "from_tables",
    "importance",
    "independent",
    "interval",
    "joint",
    "learn",
    "load",
    "log_evidence",
    "marginals",
    "most_probable",
    "probability",
    "project",
    "query",
    "recalculate",
    "reconcile",
    "save",
    "scenarios",
    "score",
    "sensitivity",
    "simulate",
    "tail_value_at_risk",
    "tune",
    "validate",
    "value_at_risk",
    "value_of_information",
]
