import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tools.train_detector.__main__ import main
from tools.train_detector.batches import TileBatch, augment
from tools.train_detector.datasets import SCENE_DATES, ImageChip
from vision.satellite.network import load_network


def test_the_days_of_the_whole_scenes_are_never_trained_on():
    assert {ImageChip(np.empty(0), True, date, False).split for date in SCENE_DATES} == {"test"}


@pytest.mark.parametrize("view", range(8))
def test_a_hull_turns_with_its_picture(view):
    pictures = torch.zeros(1, 4, 32, 32)
    pictures[0, 3, 4, 9] = 1  # The centre.
    pictures[0, 3, 7, 13] = 2  # Five pixels along the axis.
    turned = augment(
        TileBatch(pictures, torch.tensor([[[9.5, 4.5, 10, 2, np.arctan2(3, 4)]]])), view
    )
    x, y, _, _, angle = turned.hulls[0, 0].tolist()
    marks = turned.pictures[0, 3]
    assert marks[int(y), int(x)] == 1
    assert marks[int(y + 5 * np.sin(angle)), int(x + 5 * np.cos(angle))] == 2


def test_the_same_seed_trains_the_same_weights(shared, tmp_path, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    for chip in sorted((shared / "satellite/shipsnet/chips").iterdir())[::40]:
        (tmp_path / chip.name).symlink_to(chip)

    def train(name):
        options = ["--steps", "3", "--batch-size", "2", "--output", tmp_path / name]
        main([str(part) for part in (tmp_path, shared / "satellite/sen2ships", *options)])
        return load_file(tmp_path / name)

    first, second = train("first"), train("second")
    assert all(first[name].isfinite().all() and first[name].equal(second[name]) for name in first)
    assert load_network(tmp_path / "first").state_dict().keys() == first.keys()
