"""The ontology as OWL 2 in RDF/XML.

A crisp reasoner reads a range as cut at degree 0.5. The exact slope is a Fuzzy OWL 2 annotation on
its datatype, and `very`, which OWL cannot say, stays only in the `definition` annotation.
"""

from rdflib import OWL, RDF, RDFS, SKOS, XSD, BNode, Graph, Literal, Namespace, URIRef
from rdflib.collection import Collection
from rdflib.term import Node

from learning.recognition import fuzzy
from learning.recognition.ontology import MISSING, PROPERTIES, Ontology
from learning.recognition.reasoning import kind_of_type, properties_of
from learning.tree import TypeTree

IRI = URIRef("urn:shipsight:ontology")
OWN = Namespace(f"{IRI}#")
ANNOTATIONS = ("definition", "looks", "advice", "threshold", "priority", "fuzzyLabel")


def as_owl(ontology: Ontology, tree: TypeTree) -> str:
    writer = _Writer(ontology.type_names(tree.slugs))
    for kind in ontology.kinds:
        subject = writer.add_class(kind.name, kind.name, OWN.Kind)
        writer.annotate(subject, SKOS.altLabel, *kind.synonyms)
        writer.annotate(subject, OWN.looks, *kind.looks)
        writer.add_typical(subject, {name: getattr(kind, name) for name in PROPERTIES})
    for node in tree:
        above = f"type.{node.parent}" if node.parent else kind_of_type(ontology, tree, node.slug)
        subject = writer.add_class(f"type.{node.slug}", node.label, OWN[above])
        writer.annotate(subject, SKOS.altLabel, *node.synonyms)
        writer.annotate(subject, RDFS.comment, *filter(None, [node.definition]))
        writer.add_typical(subject, properties_of(ontology, tree, node.slug))
    for each in ontology.classes:
        writer.define(writer.add_class(each.name, each.name, OWN.FuzzyClass), each.definition)
    for priority, rule in enumerate(ontology.rules, 1):
        subject = writer.add_class(f"rule.{rule.name}", rule.name, OWN.Rule)
        writer.define(subject, rule.when)
        writer.annotate(subject, OWN.advice, rule.advice)
        writer.annotate(subject, OWN.threshold, float(rule.threshold))
        writer.annotate(subject, OWN.priority, priority)
    return writer.graph.serialize(format="xml")


class _Writer:
    def __init__(self, type_names: dict[str, str]) -> None:
        self.type_names = type_names
        self.graph = graph = Graph()
        graph.bind("shipsight", OWN)
        graph.add((IRI, RDF.type, OWL.Ontology))
        logic = '<fuzzyOwl2 fuzzyType="ontology"><FuzzyLogic logic="zadeh"/></fuzzyOwl2>'
        self.annotate(IRI, OWN.fuzzyLabel, logic)
        for annotation in (SKOS.altLabel, *(OWN[name] for name in ANNOTATIONS)):
            graph.add((annotation, RDF.type, OWL.AnnotationProperty))
        for name in PROPERTIES:
            graph.add((OWN[name], RDF.type, OWL.DatatypeProperty))
            graph.add((OWN[name], RDFS.range, XSD.double))
        for name in ("Kind", "FuzzyClass", "Rule"):
            graph.add((OWN[name], RDF.type, OWL.Class))

    def annotate(self, subject: Node, annotation: URIRef, *values: str | float) -> None:
        for value in values:
            # XML has no way to write a control character.
            shown = "".join(filter(str.isprintable, value)) if isinstance(value, str) else value
            self.graph.add((subject, annotation, Literal(shown)))

    def add_class(self, name: str, label: str, parent: URIRef) -> URIRef:
        self.graph.add((OWN[name], RDF.type, OWL.Class))
        self.graph.add((OWN[name], RDFS.subClassOf, parent))
        self.annotate(OWN[name], RDFS.label, label)
        return OWN[name]

    def add_typical(self, of: URIRef, properties: dict[str, float]) -> None:
        """An individual holds the values: on the class, they would bind its subclasses too."""
        individual = URIRef(f"{of}.typical")
        self.graph.add((individual, RDF.type, OWL.NamedIndividual))
        self.graph.add((individual, RDF.type, of))
        for name, value in properties.items():
            self.graph.add((individual, OWN[name], Literal(float(value))))

    def define(self, subject: URIRef, text: str) -> None:
        alternatives = [
            self._joined(OWL.intersectionOf, [self._term(term) for term in terms])
            for terms in fuzzy.parse(text)
        ]
        self.graph.add((subject, OWL.equivalentClass, self._joined(OWL.unionOf, alternatives)))
        self.annotate(subject, OWN.definition, text)

    def _term(self, term: fuzzy.FuzzyTerm) -> Node:
        slug = self.type_names.get(term.name)
        node: Node = OWN[f"type.{slug}" if slug else term.name]
        if term.name.startswith(MISSING):
            node = OWL.Nothing
        if term.ramp:
            on = {OWL.onProperty: OWN[term.name], OWL.someValuesFrom: self._range(*term.ramp)}
            node = self._blank({RDF.type: OWL.Restriction, **on})
        if term.hedges.count("not") % 2:
            node = self._blank({RDF.type: OWL.Class, OWL.complementOf: node})
        return node

    def _range(self, zero: float, one: float) -> URIRef:
        datatype = OWN[f"range.{zero:g}-to-{one:g}"]
        if (datatype, RDF.type, RDFS.Datatype) not in self.graph:
            rises = zero < one
            facet = XSD.minInclusive if rises else XSD.maxInclusive
            facets = self._list([self._blank({facet: Literal((zero + one) / 2)})])
            cut = {
                RDF.type: RDFS.Datatype,
                OWL.onDatatype: XSD.double,
                OWL.withRestrictions: facets,
            }
            self.graph.add((datatype, RDF.type, RDFS.Datatype))
            self.graph.add((datatype, OWL.equivalentClass, self._blank(cut)))
            shape = "rightshoulder" if rises else "leftshoulder"
            slope = f'<Datatype type="{shape}" a="{min(zero, one)}" b="{max(zero, one)}"/>'
            label = f'<fuzzyOwl2 fuzzyType="datatype">{slope}</fuzzyOwl2>'
            self.annotate(datatype, OWN.fuzzyLabel, label)
        return datatype

    def _joined(self, connective: URIRef, members: list[Node]) -> Node:
        if len(members) == 1:
            return members[0]
        return self._blank({RDF.type: OWL.Class, connective: self._list(members)})

    def _list(self, members: list[Node]) -> Node:
        return Collection(self.graph, BNode(), members).uri

    def _blank(self, statements: dict[URIRef, Node]) -> BNode:
        node = BNode()
        for predicate, value in statements.items():
            self.graph.add((node, predicate, value))
        return node
