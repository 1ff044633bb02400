"""Whether 1.500 is one and a half or fifteen hundred, decided for each column by its own values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlbn.cases.columns import Texts, holds_any, kept, matching, replaced
from xlbn.model.cases import Flags, UnclearNumber
from xlbn.model.errors import InputError
from xlbn.model.node import Array

MARK_NAMES = {".": "point", ",": "comma"}

_SIGN = "[-+\N{MINUS SIGN}]?"
_SPACERS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\u2019"
_FIRST_GROUP = r"([1-9]\d{0,2}|0\d{1,2})"


def _number_pattern(mark: str, *groupings: str) -> str:
    fraction = rf"[{mark}]\d+"
    groups = "|".join([rf"([{_SPACERS}]\d{{3}})+", *groupings])
    bare = rf"(\d+({fraction})?|{fraction})([eE][-+]?\d+)?"
    return rf"^{_SIGN}({bare}|{_FIRST_GROUP}({groups})({fraction})?)([{_SPACERS}]?%)?$"


_WITH_POINT = _number_pattern(".", r"(,\d{3})+", r"(,\d\d)+,\d{3}")  # the last is India's
_WITH_COMMA = _number_pattern(",", r"(\.\d{3})+")
_PLAIN = r"^-?((0|[1-9]\d*)(\.\d+)?|[1-9]\d{0,2}(,\d{3})+\.\d+|[1-9]\d{0,2}(,\d{3}){2,})$"
_CODE = rf"^{_SIGN}0\d"  # such as the date 04.03
_CURRENCIES = "$\N{POUND SIGN}\N{YEN SIGN}\N{EURO SIGN}"
_CURRENCY = rf"[{_SPACERS}]*[{_CURRENCIES}][{_SPACERS}]*"
_FIGURES = rf"\d[\d.,{_SPACERS}]*"
_AMOUNT = rf"^{_SIGN}({_CURRENCY}{_SIGN}{_FIGURES}|{_FIGURES}{_CURRENCY})$"


def stated_mark(decimal: str | None) -> str:
    """The mark that the user gave as a word or as itself, or "" for none."""
    for mark, name in MARK_NAMES.items():
        if decimal in (mark, name):
            return mark
    if decimal is not None:
        raise InputError(f"'{decimal}' is no decimal mark; give point or comma.")
    return ""


def _bare(texts: Texts) -> tuple[Texts, Flags]:
    """Without padding and without the currency sign of an amount, and which had such a sign."""
    texts = pc.utf8_trim_whitespace(texts)
    if not holds_any(texts, _CURRENCIES):
        return texts, np.zeros(len(texts), bool)
    is_amount = matching(texts, _AMOUNT)
    return replaced(texts, is_amount, (_CURRENCY, "")), is_amount


def _readings(texts: Texts) -> tuple[Flags, Flags, Flags]:
    """The numbers that need a decimal point, those that need a comma, and those that take both."""
    point, comma = matching(texts, _WITH_POINT), matching(texts, _WITH_COMMA)
    return point & ~comma, comma & ~point, point & comma


@dataclass
class Survey:
    """What the values of one column show of its decimal mark."""

    examples: dict[str, str] = field(default_factory=dict)  # by the mark that they need
    currencies: set[str] = field(default_factory=set)
    has_whole: bool = False  # such as 850
    has_padded: bool = False  # such as 1.500

    def add(self, texts: Texts) -> None:
        texts, is_amount = _bare(typed := texts)
        if is_amount.any():
            self.currencies |= {s for s in _CURRENCIES if holds_any(kept(typed, is_amount), s)}
        self.has_whole = self.has_whole or bool(matching(texts, r"^-?[1-9]\d*$").any())
        if not holds_any(texts, ".,"):
            return
        self.has_padded = self.has_padded or bool(matching(texts, r"\.\d\d0$").any())
        is_no_code = ~matching(texts, _CODE)
        for mark, needs in zip(".,", _readings(texts)):
            if (shown := needs & is_no_code).any():
                self.examples.setdefault(mark, texts[int(shown.argmax())].as_py())

    def verdict(self, stated: str, is_standard_csv: bool) -> "Verdict":
        verdict = partial(Verdict, currencies="".join(sorted(self.currencies)))
        if stated and (stated in self.examples or not self.examples):
            return verdict(stated)
        if stated:
            [example] = self.examples.values()
            return verdict(
                doubt=f"its column also has {example}, which has no decimal {MARK_NAMES[stated]}; "
                "correct that value, or --decimal"
            )
        if len(self.examples) == 1:
            return verdict(next(iter(self.examples)))
        cause = "no other value in its column shows which"
        if self.examples:
            cause = f"its column has both {' and '.join(self.examples.values())}"
        # No format with a decimal point writes both 1.500 and 850.
        is_usual = is_standard_csv and not self.examples
        return verdict(
            doubt=f"{cause}; state the decimal mark with --decimal point or --decimal comma",
            points_are_decimal=is_usual and not (self.has_whole and self.has_padded),
        )


@dataclass(frozen=True)
class Verdict:
    """How a column's numbers that can be read in two ways are read, or why they are not."""

    mark: str = ""
    doubt: str = ""
    points_are_decimal: bool = False  # which leaves only 1,500 in doubt
    currencies: str = ""

    def refusal(self, text: str, heading: str) -> UnclearNumber:
        text = text.strip()
        figures = text.strip(_CURRENCIES + _SPACERS)
        if len(self.currencies) > 1 and any(sign in text for sign in self.currencies):
            mixed = f"the column mixes {' and '.join(self.currencies)}; convert it to one currency"
            return UnclearNumber(text, f"'{text}' under {heading} is not read, as {mixed}.")
        whole, fraction = figures.replace(".", "").replace(",", ""), figures.replace(",", ".")
        shorter = fraction.rstrip("0").rstrip(".")
        place = f"'{text}' under {heading}" if heading else f"'{text}'"
        return UnclearNumber(text, f"{place} could be {whole} or {shorter}, and {self.doubt}.")


def respelt(texts: Texts, verdict: Callable[[], Verdict]) -> tuple[Texts, Flags]:
    """The texts with their numbers as `quantity_in` reads them, and those that stay in doubt.

    `verdict` may read the whole file, so it is called only for a number that depends on it.
    """
    in_doubt = np.zeros(len(texts), bool)
    if not holds_any(texts, "0123456789") or not holds_any(texts, ".," + _SPACERS + _CURRENCIES):
        return texts, in_doubt
    bare, is_amount = _bare(texts)
    point, comma, either = _readings(bare)
    if (is_amount := is_amount & (point | comma | either)).any():
        texts = pc.if_else(pa.array(is_amount), bare, texts)
    if either.any():
        in_doubt = either & matching(bare, "[.,]")
        point |= either & ~in_doubt
    if in_doubt.any():
        found = verdict()
        settled = in_doubt & (
            matching(bare, r"\.") if found.points_are_decimal else bool(found.mark)
        )
        point, comma = (point, comma | settled) if found.mark == "," else (point | settled, comma)
        in_doubt &= ~settled
    if is_amount.any() and len(verdict().currencies) > 1:
        in_doubt |= is_amount
    if holds_any(texts, "," + _SPACERS):
        texts = replaced(texts, point & ~matching(texts, _PLAIN), (f"[,{_SPACERS}]", ""))
    return replaced(texts, comma, (f"[.{_SPACERS}]", ""), (",", ".")), in_doubt


def numbers_in(texts: Texts) -> Array:
    """The plain numbers among respelt texts, and NaN for the rest."""
    plain = pc.if_else(pa.array(matching(texts, _PLAIN)), texts, None)
    if holds_any(texts, ","):
        plain = pc.replace_substring(plain, ",", "")
    numbers: Array = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return numbers
