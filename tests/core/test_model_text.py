import base64
import contextlib
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import xlbn
from tests.support.networks import random_network
from xlbn import Network, Node
from xlbn.model.fingerprint import fingerprint
from xlbn.model.text import decode, encode

TEXT = encode(random_network(3))


@given(st.integers(0, 10**6))
def test_every_digit_survives(seed):
    network = random_network(seed)
    for before, after in zip(network.nodes, decode(encode(network)).nodes, strict=True):
        assert (before.name, before.states, before.parents) == (
            after.name,
            after.states,
            after.parents,
        )
        assert np.array_equal(before.table, after.table)


@given(st.integers(0, len(TEXT) - 1), st.characters(), st.booleans())
def test_damage_is_an_error_or_harmless(at, character, cut):
    with contextlib.suppress(xlbn.InputError):
        network = decode(TEXT[:at] + character + ("" if cut else TEXT[at + 1 :]))
        assert encode(network) == TEXT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace(" v2,", " v3,"), "newer xlbn"),
        (TEXT[:255], "incomplete"),
        (TEXT + "AAAA", "damaged"),
    ],
)
def test_messages(text, message):
    with pytest.raises(xlbn.InputError, match=message):
        decode(text)


@pytest.mark.parametrize(
    "payload",
    [
        b"[" * 100_000,
        b'[{"name":"A","states":["a"],"parents":[],"shape":[-1],"patterns":[]}]\n' + bytes(8),
        b'[{"name":{},"states":["a"],"parents":[],"shape":[1],"patterns":[]}]\n' + bytes(8),
        b"7\n",
        bytes(70_000_000),
    ],
    ids=range(5),
)
def test_crafted_text_is_refused(payload):
    body = base64.b64encode(zlib.compress(payload, 1)).decode()
    with pytest.raises(xlbn.XlbnError):
        decode(f"xlbn model v1, 1 node, {'0' * 16}, {len(body)}:{body}")


@pytest.mark.parametrize("payload", [b"[" * 100_000, b'{"a":[' * 20 + b"]}" * 20, b'["]",' * 500])
def test_deep_nesting_is_refused_before_it_is_parsed(payload, monkeypatch):
    monkeypatch.setattr("json.loads", lambda _: pytest.fail("it was parsed"))
    body = base64.b64encode(zlib.compress(payload)).decode()
    with pytest.raises(xlbn.InputError, match="damaged"):
        decode(f"xlbn model v1, 1 node, {'0' * 16}, {len(body)}:{body}")


def test_brackets_in_labels_are_no_nesting():
    states = ("[" * 99, '\\"{' * 99, "\\")
    assert decode(encode(Network([Node("A", states, [], [0.2, 0.3, 0.5])])))["A"].states == states


@given(st.integers(0, 10**6))
def test_fingerprint_ignores_order_and_letter_case(seed):
    network = random_network(seed)
    turned = [
        Node(
            node.name.lower(),
            node.states[::-1],
            node.parents[::-1],
            np.flip(node.table).transpose(*reversed(range(len(node.parents))), -1),
        )
        for node in reversed(network.nodes)
    ]
    assert fingerprint(Network(turned)) == fingerprint(network)


@pytest.mark.parametrize("rows", [[0.1 + 1e-11, 0.9 - 1e-11], [0.9, 0.1], [1e-300, 1], [0, 1]])
def test_fingerprint_changes_with_any_probability(rows):
    others = [[0.1, 0.9], [2e-300, 1]]
    prints = {fingerprint(Network([Node("A", "yn", [], row)])) for row in [rows, *others]}
    assert len(prints) == 3
