import numpy as np
import pytest


@pytest.fixture(scope="session")
def corpus():
    """1,500 texts on 30 topics: large enough for the iterative solver."""
    random = np.random.default_rng(0)
    zipf = 1 / np.arange(1, 1201)
    topics = [random.permutation(1200) for _ in range(30)]
    return [
        " ".join(f"w{word}" for word in random.choice(topics[index % 30], 40, p=zipf / zipf.sum()))
        for index in range(1500)
    ]
