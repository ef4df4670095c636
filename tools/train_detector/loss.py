"""The detection loss: cross-entropy for being amidships, and smooth L1 for the hull."""

import torch
from torch import Tensor
from torch.nn import functional

from tools.train_detector.batches import TileBatch
from vision.satellite.network import (
    AMIDSHIPS,
    DX,
    LENGTH_UNIT,
    OFFSET_UNIT,
    SIN,
    STRIDE,
    WIDTH_UNIT,
)


def detection_loss(outputs: Tensor, batch: TileBatch) -> Tensor:
    """Cells amidships must say so and give the hull; the rest of a hull may say either.

    Each ship weighs about the same, whatever its size.
    """
    centres = (torch.arange(outputs.shape[-1], device=outputs.device) + 0.5) * STRIDE
    x, y, length, width, angle = batch.hulls[..., None, None].unbind(2)
    dx, dy = x - centres, y - centres[:, None]
    along = (dx * angle.cos() + dy * angle.sin()).abs()
    across = (dy * angle.cos() - dx * angle.sin()).abs()
    distance = torch.maximum(
        along / (0.22 * length).clamp(min=3), across / (0.3 * width).clamp(min=2.3)
    )
    distance, nearest = torch.where(length > 0, distance, 99).min(dim=1, keepdim=True)
    amidships = distance < 1

    def of_nearest(values: Tensor) -> Tensor:
        return values.expand_as(along).gather(1, nearest)

    length, width = of_nearest(length).clamp(min=1), of_nearest(width).clamp(min=1)
    angle = of_nearest(angle)
    cells = (0.44 * length * (0.6 * width).clamp(min=4.6) / STRIDE**2).clamp(min=1)
    share = amidships * (8 / cells) ** 0.7
    trust = functional.avg_pool2d(batch.pictures[:, 3:], STRIDE) / 255
    weight = share + (distance > 2) * trust
    logits = outputs[:, AMIDSHIPS, None]
    missed = functional.binary_cross_entropy_with_logits(
        logits, amidships.float(), reduction="none"
    )
    hull = [
        of_nearest(dx) / OFFSET_UNIT,
        of_nearest(dy) / OFFSET_UNIT,
        (length / LENGTH_UNIT).log(),
        (width / WIDTH_UNIT).log(),
        (2 * angle).cos(),
        (2 * angle).sin(),
    ]
    misfit = functional.smooth_l1_loss(
        outputs[:, DX : SIN + 1], torch.cat(hull, dim=1), reduction="none", beta=0.05
    )
    return ((weight * missed).sum() + 0.7 * (share * misfit).sum()) / share.sum().clamp(min=8)
