"""XMLBIF 0.3."""

from xml.etree.ElementTree import Element

from xlbn.formats.declared import Declarations, digits, numbers_in
from xlbn.formats.markup import add, document, root_of, text_of
from xlbn.model.network import Network


def read(data: bytes) -> Declarations:
    root, nodes = root_of(data, "bif"), Declarations()
    for variable in root.iter("variable"):
        node = nodes.add(text_of(variable, "name"))
        if (kind := variable.get("type", "nature").lower()) in ("decision", "utility"):
            nodes.refuse(node.name, f"a {kind} node")
        node.states = [(outcome.text or "").strip() for outcome in variable.findall("outcome")]
        for own in variable.findall("property"):
            node.observe(own.text or "")
    for definition in (*root.iter("definition"), *root.iter("probability")):
        node = nodes.without_table(text_of(definition, "for"))
        node.parents = [(given.text or "").strip() for given in definition.findall("given")]
        node.numbers = numbers_in(text_of(definition, "table").split(), node.name)
    return nodes


def write(network: Network) -> str:
    root = Element("BIF", VERSION="0.3")
    body = add(root, "NETWORK")
    add(body, "NAME", "network")
    for node in network.nodes:
        variable = add(body, "VARIABLE", TYPE="nature")
        add(variable, "NAME", node.name)
        for state in node.states:
            add(variable, "OUTCOME", state)
        add(variable, "PROPERTY", "position = (0, 0)")  # pyAgrum needs a property
    for node in network.nodes:
        definition = add(body, "DEFINITION")
        add(definition, "FOR", node.name)
        for parent in node.parents:
            add(definition, "GIVEN", parent)
        add(definition, "TABLE", digits(network.full_table(node), " "))
    return document(root)
