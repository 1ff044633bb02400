"""The names of families and of parameters, and which sets of parameters each family takes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from xlbn.model.errors import InputError
from xlbn.model.labels import listed, remedy_for, shortened, squashed


class _Takes(NamedTuple):
    needed: int
    names: str  # with P for any percentile, and the family's other names after =
    example: str
    extra: tuple[str, ...] = ()  # beyond those needed


_SPREAD = "mean sd=variance cv P"
_TAKES = {
    "Normal": _Takes(2, "mean=mu=mode=P50 sd=sigma=variance cv P", "mean and sd"),
    "Lognormal": _Takes(2, f"{_SPREAD} mode P50=mu sigma", "mean and sd, or median and P95"),
    "Gamma": _Takes(2, f"{_SPREAD} mode shape=alpha scale=rate", "mean and sd, or shape and scale"),
    "Exponential": _Takes(1, "mean=scale=sd=variance=rate=lambda P", "its mean"),
    "Weibull": _Takes(2, f"{_SPREAD} mode shape scale", "shape and scale"),
    "Pareto": _Takes(1, f"{_SPREAD} shape=alpha=xi", "min and shape", ("min",)),
    "GPD": _Takes(2, f"{_SPREAD} xi scale", "xi and scale", ("min",)),
    "Beta": _Takes(2, f"{_SPREAD} mode alpha beta", "alpha and beta", ("min", "max")),
    "Uniform": _Takes(2, "mean=P50 sd=variance cv P min max", "min and max"),
    "Triangular": _Takes(3, "min mode max mean P", "min, mode and max"),
    "PERT": _Takes(3, "min mode max mean P", "min, mode and max"),
    "Poisson": _Takes(1, "mean=rate=lambda=mu=variance=sd", "its mean"),
    "NegBin": _Takes(2, "mean=mu sd=variance cv size", "mean and variance, or mean and size"),
    "Binomial": _Takes(2, "n=size p mean", "n and p"),
    "Exact": _Takes(1, "value", "its value"),
}
FAMILIES = tuple(_TAKES)

_FAMILY_NAMES = {squashed(family): family for family in FAMILIES} | {
    "gaussian": "Normal",
    "negativebinomial": "NegBin",
    "generalisedpareto": "GPD",
    "generalizedpareto": "GPD",
    "betapert": "PERT",
    "constant": "Exact",
}
_WORDS = {word for takes in _TAKES.values() for word in re.split("[ =]", takes.names)}
_PARAMETER_NAMES = {word: word for word in (_WORDS - {"P", "P50"}) | {"median"}} | {
    "standard deviation": "sd",
    "stdev": "sd",
    "minimum": "min",
    "maximum": "max",
    "most likely": "mode",
}
_SAME = {"Lognormal": ("cv", "sigma"), "Gamma": ("cv", "shape"), "Weibull": ("cv", "shape")}
_PARETO = (
    "Pareto could start at 0 or at a threshold; give min for P(X > x) = (min/x)^shape or, for "
    "the Pareto that starts at 0, use GPD with 1/shape as its xi and scale/shape as its scale."
)
_UNCLEAR = {
    ("Pareto", "scale"): _PARETO,
    ("Gamma", "beta"): "a Gamma's beta is a rate in some books and a scale in others; "
    "head it rate or scale.",
    ("GPD", "shape"): "books differ on the sign of a GPD's shape; head it xi, "
    "which is above 0 for a heavy tail.",
    ("NegBin", "p"): "books differ on what a NegBin's p is; give mean with size or variance.",
}


def family_named(text: str) -> str | None:
    return _FAMILY_NAMES.get(re.sub(r"[\s_-]+", "", text.casefold()))


def parameter_named(text: str) -> str | None:
    key = " ".join(text.casefold().split())
    # P995 and P005 could each be read in two ways, so they are no percentiles.
    if (match := re.fullmatch(r"p ?(\d\d?(\.\d{1,10})?)", key, re.ASCII)) and float(match[1]):
        return "P" + f"{float(match[1]):.10f}".rstrip("0").rstrip(".")
    return _PARAMETER_NAMES.get(key)


def level_of(name: str) -> float | None:
    """The probability at or below a percentile."""
    return float(name[1:]) / 100 if name.startswith("P") else None


def role_of(family: str, name: str) -> str | None:
    """The first of the family's names for what this one fixes."""
    name = "P50" if name == "median" else name
    takes = _TAKES[family]
    groups = [group.split("=") for group in (*takes.names.split(), *takes.extra)]
    for group in groups:
        if name in group:
            return group[0]
    return name if name.startswith("P") and ["P"] in groups else None


def check_names(family: str, names: Sequence[str]) -> None:
    if family not in _TAKES:
        shown = shortened(str(family))
        raise InputError(f"'{shown}' is not a distribution; {remedy_for(shown, FAMILIES)}")
    takes = _TAKES[family]
    remedy = f"give {takes.example}, for example." if takes.needed > 1 else f"give {takes.example}."
    roles: dict[str, str] = {}
    for name in names:
        is_known = isinstance(name, str) and parameter_named(name) == name
        if not is_known or (role := role_of(family, name)) is None:
            unclear = _UNCLEAR.get((family, str(name)))
            raise InputError(unclear or f"{family} takes no {shortened(str(name))}; {remedy}")
        if role in roles:
            raise InputError(f"{roles[role]} and {name} say the same thing; {remedy}")
        roles[role] = name
    if family == "Pareto" and "min" not in roles:
        raise InputError(_PARETO)
    if family == "Beta" and ("min" in roles) != ("max" in roles):
        raise InputError("a Beta has both min and max or neither; give both, or clear the one.")
    counted = [name for role, name in roles.items() if role not in takes.extra]
    if len(counted) != takes.needed:
        fault = "too few" if len(counted) < takes.needed else "too many"
        given = listed(list(names)) or "none"
        raise InputError(f"{family} has {fault} parameters ({given}); {remedy}")
    if not _is_solved(family, set(roles)):
        raise InputError(f"{family} cannot be fitted to {listed(list(names))}; {remedy}")


def _is_solved(family: str, roles: set[str]) -> bool:
    if family in _SAME:
        return roles != set(_SAME[family])
    if family == "GPD":
        return "cv" not in roles or "mean" in roles or "sd" in roles or not roles & {"min", "xi"}
    if family == "Beta":
        return not roles & {"sd", "cv"} or "mean" in roles
    return {"NegBin": "mean", "Binomial": "n"}.get(family, next(iter(roles))) in roles
