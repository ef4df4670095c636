"""The choice between the CPU and the GPU, which share one small interface."""

from typing import Any

from lsa_engine.cpu import Cpu
from lsa_engine.errors import NoGpuError
from lsa_engine.gpu import Gpu

Device = Cpu | Gpu
Array = Any  # Of NumPy or CuPy.
Sparse = Any  # A CSR matrix of SciPy or CuPy.

DEVICES = ("auto", "cpu", "cuda")
GPU_WORK = 10**9  # Smaller fits end before CUDA has started.


def choose_device(name: str, work: int) -> Device:
    """The device for a fit of this much work: its stored entries times k."""
    if name not in DEVICES:
        raise ValueError(f"The device must be one of {', '.join(DEVICES)}, not {name!r}.")
    if name == "cpu" or (name == "auto" and work < GPU_WORK):
        return Cpu()
    try:
        return Gpu()
    except NoGpuError:
        if name == "cuda":
            raise
        return Cpu()
