"""Outcomes here are a bulk carrier, a tanker and a warship. The text asks for cargo ships."""

import numpy as np

from learning.index import feedback
from learning.index.exact import QueryVector

BULK_CARRIER, TANKER, WARSHIP = np.eye(3)
CARGO_SHIP = QueryVector(visual=np.ones(2), lsa=np.ones(2), type=BULK_CARRIER + TANKER)
BEST = np.array([BULK_CARRIER] * 5)


def wanted_after_disliking(probabilities):
    return feedback.with_less_of_types(CARGO_SHIP, probabilities[None], BEST)["type"].tolist()


def test_disliking_a_result_of_the_best_results_type_does_not_turn_to_another_type():
    assert wanted_after_disliking(BULK_CARRIER) == [1, 1, 0]


def test_disliking_a_stray_result_halves_the_wish_for_its_type():
    assert wanted_after_disliking(TANKER) == [1, 0.5, 0]
    assert wanted_after_disliking(WARSHIP) == [1, 1, 0]


def test_feedback_moves_a_query_in_whatever_spaces_the_images_have():
    liked = [QueryVector(visual=np.full(2, size), second=np.full(3, size)) for size in (1, 3)]
    moved = feedback.towards(CARGO_SHIP, liked)
    assert (moved["visual"].tolist(), moved["second"].tolist()) == ([3, 3], [2, 2, 2])
    assert moved["type"].tolist() == [1, 1, 0]
