import contextlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib import OWL, RDFS, Graph

from learning.classifier.decision import shows_no_vessel
from learning.recognition import fuzzy
from learning.recognition.fuzzy import OntologyError
from learning.recognition.ontology import FuzzyClass, default_ontology
from learning.recognition.reasoning import Reasoner
from learning.tree import TypeNode, TypeTree, default_tree
from recognition.owl import OWN, as_owl

TREE, ONTOLOGY = default_tree(), default_ontology()
REASONER = Reasoner(ONTOLOGY, TREE)
quick = settings(max_examples=60, derandomize=True, deadline=None)


def surely(name):
    return REASONER.of_concept([*TREE.slugs, *ONTOLOGY.kind].index(name))


@pytest.mark.parametrize(
    ("text", "degree"),
    [
        ("a and b", 0.2),
        ("A  or b", 0.6),
        ("not very b", 0.64),
        ("very not b", 0.16),
        ("b or a and a", 0.6),
        ("length from 10 to 50", 0.25),
        ("length from 50 to 10", 0.75),
    ],
)
def test_expressions_follow_zadehs_logic(text, degree):
    values = {"a": np.array([0.2]), "b": np.array([0.6]), "length": np.array([20.0])}
    assert fuzzy.evaluate(fuzzy.parse(text), values) == pytest.approx([degree])


@quick
@given(st.lists(st.sampled_from("and or not very hard ice length from to 1 2.5 ( é".split())))  # noqa: SIM905
def test_any_definition_is_refused_with_a_message_or_gives_degrees(words):
    ontology = replace(ONTOLOGY, classes=[*ONTOLOGY.classes, FuzzyClass("new", " ".join(words))])
    with contextlib.suppress(OntologyError):
        ontology.check(TREE.slugs)
        assert 0 <= Reasoner(ontology, TREE).of_concept(0).memberships["new"] <= 1


@pytest.mark.parametrize(
    ("name", "holds", "rule"),
    [
        ("gas-carrier", {"long", "hard", "dangerous", "very-dangerous"}, "large-vessel"),
        ("inflatable-boat", {"short", "soft"}, "small-vessel"),
        ("ice", {"long", "hard", "dangerous", "very-dangerous"}, "fixed-hazard"),
        ("buoy", {"short", "hard"}, "buoy"),
        ("animal", {"short", "soft"}, "soft-object"),
        ("water", set(), "clear-water"),
        ("other", {"short", "soft"}, "unsure"),
    ],
)
def test_the_default_ontology_says_what_a_sailor_would(name, holds, rule):
    ONTOLOGY.check(TREE.slugs)
    answer = surely(name)
    assert {name for name, degree in answer.memberships.items() if degree > 0.5} == holds
    assert answer.rule == rule


def test_doubt_between_water_and_ice_errs_towards_caution():
    answer = REASONER.recognize(np.eye(len(TREE) + 1)[-1], {"water": 0.6, "ice": 0.4})
    assert (answer.kind, answer.rule) == ("water", "fixed-hazard")


@quick
@given(st.integers(0, 2**32), st.floats(0, 1))
def test_the_kind_is_vessel_exactly_when_search_would_give_a_class(seed, none):
    rng = np.random.default_rng(seed)
    outcomes = np.append((1 - none) * rng.dirichlet(np.ones(len(TREE))), none)
    otherwise = dict(zip(["water", "ice", "deleted"], rng.dirichlet(np.ones(3)), strict=True))
    answer = REASONER.recognize(outcomes, otherwise)
    assert (answer.kind != "vessel") == shows_no_vessel(outcomes)
    assert sum(answer.kinds.values()) == pytest.approx(1, abs=1e-3)


def test_a_top_type_that_is_named_as_a_kind_is_of_that_kind():
    tree = TypeTree([TypeNode("buoys", "Buoys"), TypeNode("spar", "Spar", "buoys")])
    assert Reasoner(ONTOLOGY, tree).of_concept(1).kind == "buoy"


def test_the_owl_export_declares_every_name_that_it_uses():
    tree = TypeTree([*TREE, TypeNode("odd", "<Odd> & \x07 type")])
    graph = Graph().parse(data=as_owl(ONTOLOGY, tree), format="xml")
    above = set(graph.transitive_objects(OWN["type.tanker"], RDFS.subClassOf))
    assert {OWN["type.cargo-ship"], OWN.vessel} <= above
    assert graph.value(OWN["type.odd"], RDFS.label).startswith("<Odd> &")
    assert graph.value(OWN["type.tanker.typical"], OWN.length).toPython() == 180
    datatype = graph.value(graph.value(OWN.long, OWL.equivalentClass), OWL.someValuesFrom)
    assert 'type="rightshoulder" a="10.0" b="80.0"' in graph.value(datatype, OWN.fuzzyLabel)
    used = {node for triple in graph for node in triple if str(node).startswith(OWN)}
    assert used <= set(graph.subjects())
