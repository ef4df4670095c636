"""A 64-bit perceptual hash: resized or recompressed copies of a photo differ in few bits."""

import numpy as np
from PIL import Image

SIDE = 32
# The eight lowest frequencies of the discrete cosine transform, without the constant one.
DCT_BASIS = np.cos(np.pi * np.outer(np.arange(1, 9), np.arange(SIDE) + 0.5) / SIDE)


def perceptual_hash(picture: Image.Image) -> int:
    """Signed, so that it fits a database's 64-bit integer."""
    grey = np.asarray(picture.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX))
    spectrum = DCT_BASIS @ grey @ DCT_BASIS.T
    return int.from_bytes(np.packbits(spectrum > np.median(spectrum)).tobytes(), signed=True)
