"""The Bayesian Interchange Format, as bnlearn, pgmpy and pyAgrum write it."""

import math
import re
from collections.abc import Callable
from itertools import product

import numpy as np

from xlbn.formats.declared import Declarations, Declared, digits, numbers_in, position_in
from xlbn.formats.tokens import C_COMMENT, Tokens, label_of, quoted, unquoted
from xlbn.model.errors import InputError
from xlbn.model.network import Network

_SIGNS = "{}()[];,|"
_BARE = re.compile(r"[\w.+<>=-]+")


def read(data: bytes) -> Declarations:
    tokens, nodes = Tokens(data, C_COMMENT, _SIGNS), Declarations()
    while tokens.next:
        if tokens.take("network"):
            tokens.skip_to("{")
            tokens.skip_to("}")
        elif tokens.take("variable"):
            _variable(tokens, nodes)
        elif tokens.take("probability"):
            _probability(tokens, nodes)
        else:
            raise tokens.error("'variable' or 'probability'")
    return nodes


def _labels(tokens: list[str], fit: Callable[[list[str]], bool]) -> list[str]:
    """Those between commas, such as `young driver` or `(17,25]`. Early BIF has spaces instead."""
    groups: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        sign = token.strip()
        if sign == "," and not depth:
            groups.append([])
        else:
            depth = max(0, depth + (sign in ("(", "[")) - (sign in (")", "]")))
            groups[-1].append(token)
    labels = [label_of(group) for group in groups if group]
    if fit(labels):
        return labels
    words = [token.strip() for token in tokens if token.strip() != ","]
    spaced = list(map(unquoted, words))
    return spaced if fit(spaced) and set(words).isdisjoint(_SIGNS) else labels


def _bracketed(tokens: Tokens, end: str) -> tuple[list[str], list[str]]:
    """After a (, the tokens before and after the last ) that comes before `end`."""
    found = tokens.until(end)
    for at in reversed(range(len(found))):
        if found[at].strip() == ")":
            return found[:at], found[at + 1 :]
    raise tokens.error("')'")


def _row(tokens: Tokens) -> tuple[list[str], list[str]]:
    """After a (, the tokens of the parents' states, and those of the probabilities."""
    given, row = _bracketed(tokens, ";")
    signs = "".join(token.strip()[0] for token in given)
    if not row and (at := signs.rfind(")(")) >= 0:  # the probabilities are in brackets too
        return given[:at], given[at + 2 :]
    return given, row


def _variable(tokens: Tokens, nodes: Declarations) -> None:
    node = nodes.add(label_of(tokens.until("{")))
    for _ in tokens.block():
        if tokens.take("type"):
            if tokens.take("discrete"):
                _states(tokens, node)
            else:
                nodes.refuse(node.name, "a continuous node", "give it states")
        elif tokens.take("property") and tokens.next.lstrip('"').startswith("observed"):
            node.observe(label_of(tokens.until(";")))
        tokens.skip_to(";")


def _states(tokens: Tokens, node: Declared) -> None:
    if node.states:
        raise InputError(f"{node.name} has two lists of states; remove one.")
    tokens.expect("[")
    count = tokens.word()
    tokens.expect("]")
    tokens.expect("{")
    node.states = _labels(tokens.until("}"), lambda labels: str(len(labels)) == count)
    tokens.expect("}")
    if count != str(len(node.states)):
        raise InputError(
            f"{node.name} declares {count} states and lists {len(node.states)}; correct the "
            "count, or put each label in double quotes."
        )


def _family(tokens: Tokens, nodes: Declarations) -> Declared:
    tokens.expect("(")
    family, rest = _bracketed(tokens, "{")
    if rest or not family:
        raise tokens.error("a node and its parents, in brackets,")
    family = ["," if token.strip() == "|" else token for token in family]
    name, *parents = _labels(family, lambda names: all(n in nodes for n in names)) or [""]
    node = nodes.without_table(name)
    node.parents = parents
    return node


def _probability(tokens: Tokens, nodes: Declarations) -> None:
    node = _family(tokens, nodes)
    shape = nodes.shape(node)
    table, default = np.full(shape, math.nan), None

    def numbers(words: list[str], count: int) -> list[float]:
        found = numbers_in((word for word in words if word.strip() != ","), node.name)
        if len(found) != count:
            raise tokens.error(f"{count} probabilities for {node.name}, not {len(found)},")
        return found

    def twice(what: str) -> InputError:
        return InputError(f"{node.name} has {what} twice; remove one.")

    for _ in tokens.block():
        if tokens.take("table"):  # here the node's own state changes slowest
            if not np.isnan(table).all():
                raise twice("its probabilities")
            whole = numbers(tokens.words_until(";"), table.size)
            table = np.moveaxis(np.reshape(whole, (shape[-1], *shape[:-1])), 0, -1)
        elif tokens.take("default"):
            if default:
                raise twice("a default row")
            default = numbers(tokens.words_until(";"), shape[-1])
        elif tokens.take("("):
            given, row = _row(tokens)
            labels = _labels(given, lambda labels: len(labels) == len(node.parents))
            if len(labels) != len(node.parents):
                raise tokens.error(f"a state for each parent of {node.name}")
            index = tuple(position_in(nodes[p], label) for p, label in zip(node.parents, labels))
            if not math.isnan(table[index][0]):
                raise twice(f"the row ({', '.join(labels)})")
            table[index] = numbers(row, shape[-1])
        else:
            tokens.expect("property")
        tokens.skip_to(";")
    if default:
        table[np.isnan(table[..., 0])] = default
    node.numbers = table.ravel()


def _word(label: str) -> str:
    return label if _BARE.fullmatch(label) else quoted(label)


def write(network: Network) -> str:
    lines = ["network unknown {", "}"]
    for node in network.nodes:
        states = ", ".join(map(_word, node.states))
        lines.append(f"variable {_word(node.name)} {{")
        lines += [f"  type discrete [ {len(node.states)} ] {{ {states} }};", "}"]
    for node in network.nodes:
        given = " | " * bool(node.parents) + ", ".join(map(_word, node.parents))
        lines.append(f"probability ( {_word(node.name)}{given} ) {{")
        combinations = product(*(map(_word, network[parent].states) for parent in node.parents))
        for labels, row in zip(
            combinations, network.full_table(node).reshape(-1, len(node.states))
        ):
            start = f"({', '.join(labels)})" if labels else "table"
            lines.append(f"  {start} {digits(row, ', ')};")
        lines.append("}")
    return "\n".join(lines) + "\n"
