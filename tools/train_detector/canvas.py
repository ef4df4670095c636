"""A training tile being painted: its pixels, its ships, and what is already taken."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from tools.train_detector.materials import Materials, placement
from vision.satellite.hull import Hull

TILE = 256
Item = TypeVar("Item")


class Canvas:
    def __init__(self, materials: Materials, rng: np.random.Generator) -> None:
        self.materials, self.rng = materials, rng
        self.pixels = np.zeros((TILE, TILE, 3), np.float32)
        self.taken = np.zeros((TILE, TILE), np.uint8)
        # How sure we are that a place with no listed ship has none.
        self.trust = np.ones((TILE, TILE), np.float32)
        self.ships: list[Hull] = []
        self.shadow = rng.normal(0, 1.5, 2)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def size_between(self, low: float, high: float) -> float:
        """Evenly spread on a log scale."""
        return low * (high / low) ** self.rng.random()

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]

    def anywhere(self, length: float, width: float) -> Hull:
        return Hull(
            self.between(0, TILE), self.between(0, TILE), length, width, self.between(0, 2 * np.pi)
        )

    def noise(self, coarsest: int, octaves: int = 4, size: int = TILE) -> np.ndarray:
        """Fractal noise of about unit spread; `coarsest` is the number of bumps across."""
        field = self.rng.standard_normal((coarsest, coarsest), np.float32)
        for octave in range(1, octaves):
            side = min(coarsest << octave, size)
            field = cv2.resize(field, (side, side), interpolation=cv2.INTER_CUBIC)
            field += 0.55**octave * self.rng.standard_normal((side, side), np.float32)
        return cv2.resize(field, (size, size), interpolation=cv2.INTER_CUBIC)

    def is_free(self, hull: Hull) -> bool:
        """Whether a hull's middle is on the tile and nothing lies under it."""
        if not (0 <= hull.x < TILE and 0 <= hull.y < TILE):
            return False
        footprint = np.zeros_like(self.taken)
        fill(footprint, hull._replace(width=max(hull.width - 3, 0.5)), 1)
        return cv2.countNonZero(footprint & self.taken) <= 2

    def take(self, hull: Hull) -> None:
        fill(self.taken, hull, 1)

    def blend(self, layer: np.ndarray, opacity: np.ndarray) -> None:
        self.pixels = cv2.blendLinear(layer, self.pixels, opacity, 1 - opacity)

    def paste(
        self, sprite: np.ndarray, hull: Hull, span: Sequence[float] = (), height: float = 0
    ) -> None:
        """Lay the middle `span` of an RGBA sprite on a hull; a tall thing casts a shadow."""
        size = sprite.shape[1::-1]
        affine = placement(hull, span or size, size)
        reach = affine @ np.array([[0, 0, size[0], size[0]], [0, size[1], 0, size[1]], [1] * 4])
        x0, y0 = np.clip(reach.min(axis=1) - 6, 0, TILE).astype(int)
        x1, y1 = np.clip(reach.max(axis=1) + 6, 0, TILE).astype(int)
        if x0 == x1 or y0 == y1:
            return
        affine[:, 2] -= (x0, y0)
        # Smooth first, or a shrunken sprite would be sharper than anything a satellite sees.
        shrink = np.linalg.norm(affine[:, :2], axis=0)
        sigma = 0.4 * np.sqrt(np.maximum(shrink**-2 - 1, 0.01))
        sprite = cv2.GaussianBlur(sprite, (0, 0), sigma[0], sigmaY=sigma[1])
        sprite[..., :3] *= sprite[..., 3:]
        layer = cv2.warpAffine(sprite, affine, (x1 - x0, y1 - y0))
        under = self.pixels[y0:y1, x0:x1]
        if height:
            affine[:, 2] += self.shadow * height
            shade = cv2.warpAffine(sprite[..., 3], affine, (x1 - x0, y1 - y0))
            under *= 1 - self.between(0.1, 0.55) * shade[..., None]
        under *= 1 - layer[..., 3:]
        under += layer[..., :3]

    def paint(self, hull: Hull, colour: np.ndarray, opacity: float = 1, height: float = 0) -> None:
        """Paint a slightly mottled rectangle."""
        shape = (max(round(hull.width), 1), max(round(hull.length), 1))
        sprite = np.full((*shape, 4), opacity, np.float32)
        sprite[..., :3] = colour + self.rng.normal(0, self.between(1, 12), (*shape, 1))
        self.paste(sprite, hull, height=height)

    def concrete(self) -> np.ndarray:
        return self.between(70, 235) * (1 + self.between(-0.03, 0.12) * np.array([1, 0, -1.2]))

    def paintwork(self) -> np.ndarray:
        colours = (
            (165, 80, 65), (120, 70, 60), (205, 125, 100), (65, 100, 145), (75, 115, 100),
            (125, 125, 125), (225, 220, 210), (55, 55, 60), (170, 150, 125),
        )  # fmt: skip
        return np.array(self.pick(colours)) * self.between(0.75, 1.15) + self.rng.normal(0, 6, 3)

    def stacks(self, width: int, length: int) -> np.ndarray:
        """Rows of containers, from above."""
        bay = self.pick((4, 5, 5, 6, 7))
        palette = np.array([self.paintwork() for _ in range(self.rng.integers(2, 7))])
        shape = (width // self.pick((1, 2, 2, 3)) + 1, length // bay + 1)
        boxes = palette[self.rng.integers(len(palette), size=shape)].astype(np.float32)
        boxes += self.between(0.1, 0.7) * (boxes.mean(axis=(0, 1)) - boxes)
        boxes = cv2.resize(boxes, (shape[1] * bay, width), interpolation=cv2.INTER_NEAREST)
        boxes[:, ::bay] *= self.between(0.45, 0.95)
        return boxes[:, :length]


def fill(picture: np.ndarray, hull: Hull, value: int, line: int = cv2.LINE_8) -> None:
    corners = np.round((hull.corners() - 0.5) * 16).astype(np.int32)
    cv2.fillConvexPoly(picture, corners, value, line, shift=4)


def opaque(pixels: np.ndarray) -> np.ndarray:
    return np.dstack([pixels, np.ones(pixels.shape[:2])]).astype(np.float32)
