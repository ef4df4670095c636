"""Batches on the training device, turned and relit at random."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tools.train_detector.canvas import TILE
from tools.train_detector.datasets import ImageChip
from tools.train_detector.materials import Materials
from tools.train_detector.tiles import compose

MOST_SHIPS = 24


class TileBatch(NamedTuple):
    pictures: Tensor  # (N, 4, H, W): RGB and trust, 0..255
    hulls: Tensor  # (N, ships, 5); rows of zeros are padding


class ComposedTiles(torch.utils.data.Dataset):
    """Tile number n depends on the seed and n alone, whichever process paints it."""

    def __init__(self, materials: Materials, seed: int, count: int) -> None:
        self.materials, self.seed, self.count = materials, seed, count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> TileBatch:
        rng = np.random.default_rng([self.seed, index])
        picture, ships = compose(self.materials, rng)
        while len(ships) > MOST_SHIPS:
            picture, ships = compose(self.materials, rng)
        hulls = torch.zeros(MOST_SHIPS, 5)
        hulls[: len(ships)] = torch.tensor(ships).reshape(-1, 5)
        return TileBatch(torch.from_numpy(picture).permute(2, 0, 1), hulls)


class TilePool:
    """The newest tiles. Painting is slower than learning, so each is drawn several times."""

    def __init__(self, size: int, device: torch.device) -> None:
        self.pictures = torch.empty((size, 4, TILE, TILE), dtype=torch.uint8, device=device)
        self.hulls = torch.zeros((size, MOST_SHIPS, 5), device=device)
        self.added = 0

    def add(self, fresh: TileBatch) -> None:
        start = self.added % len(self.hulls)
        rows = slice(start, start + len(fresh.hulls))
        self.pictures[rows].copy_(fresh.pictures, non_blocking=True)
        self.hulls[rows].copy_(fresh.hulls, non_blocking=True)
        self.added += len(fresh.hulls)

    def draw(self, count: int) -> TileBatch:
        rows = torch.randint(min(self.added, len(self.hulls)), (count,), device=self.hulls.device)
        return TileBatch(self.pictures[rows].float(), self.hulls[rows])


class ChipPool:
    def __init__(self, chips: Sequence[ImageChip], device: torch.device) -> None:
        pictures = np.stack([np.dstack([chip.pixels, _trust(chip)]) for chip in chips])
        self.pictures = torch.from_numpy(pictures).permute(0, 3, 1, 2).to(device)
        self.hulls = torch.tensor([[chip.hull or (0.0,) * 5] for chip in chips], device=device)
        self.labels = torch.tensor([float(chip.is_ship) for chip in chips], device=device)

    def draw(self, count: int) -> tuple[TileBatch, Tensor]:
        """Chips and their labels, moved by up to two pixels."""
        rows = torch.randint(len(self.labels), (count,), device=self.labels.device)
        dx, dy = torch.randint(-2, 3, (2,)).tolist()
        pictures = functional.pad(self.pictures[rows].float(), (dx, -dx, dy, -dy), "replicate")
        hulls = self.hulls[rows]
        hulls[..., 0] += dx
        hulls[..., 1] += dy
        return TileBatch(pictures, hulls), self.labels[rows]


def _trust(chip: ImageChip) -> np.ndarray:
    """A "no ship" chip may show part of one, though never with its middle in the middle."""
    trust = np.zeros((80, 80), np.uint8)
    if chip.hull or (not chip.is_ship and not chip.beside_ship):
        trust[28:52, 28:52] = 255
    if not chip.is_ship and not chip.beside_ship and chip.rough_share > 0.55:
        trust[:] = 255
    return trust


def augment(batch: TileBatch, view: int) -> TileBatch:
    """One of the square's eight symmetries, under another light."""
    pictures, (x, y, length, width, angle) = batch.pictures, batch.hulls.unbind(-1)
    side = pictures.shape[-1]
    if view & 1:
        pictures, x, angle = pictures.flip(3), side - x, math.pi - angle
    if view & 2:
        pictures, y, angle = pictures.flip(2), side - y, -angle
    if view & 4:
        pictures, x, y, angle = pictures.transpose(2, 3), y, x, math.pi / 2 - angle
    pictures = torch.cat([_relight(pictures[:, :3]), pictures[:, 3:]], dim=1)
    return TileBatch(pictures, torch.stack([x, y, length, width, angle], dim=-1))


def _relight(pictures: Tensor) -> Tensor:
    """Change saturation, white balance, gamma, exposure and haze."""
    count, device = len(pictures), pictures.device
    saturation, gamma, exposure = torch.randn(3, count, 1, 1, 1, device=device)
    balance, haze_tint = torch.randn(2, count, 3, 1, 1, device=device)
    haze, haze_level = torch.rand(2, count, 1, 1, 1, device=device)
    grey = pictures.mean(dim=1, keepdim=True)
    light = torch.lerp(grey, pictures, (0.35 * saturation).exp()).clamp(min=0) / 255
    light = light ** (0.22 * gamma).exp() * (0.2 * exposure + 0.06 * balance - 0.03).exp()
    light = torch.lerp(light.clamp(max=1), 0.3 + 0.5 * haze_level + 0.04 * haze_tint, 0.7 * haze**4)
    return light * 255
