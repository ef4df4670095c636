"""Drawn pictures, for tests that need files but not ships."""

import io

import numpy as np
from PIL import Image


def picture(seed=0, size=(96, 64)):
    """Smooth blobs of colour, different for each seed."""
    colours = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), dtype=np.uint8)
    return Image.fromarray(colours).resize(size, Image.Resampling.BICUBIC)


def encoded(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def picture_bytes(seed=0, size=(96, 64), format="JPEG"):
    return encoded(picture(seed, size), format)
