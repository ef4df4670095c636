"""What can go wrong with a device. Each message is written for the person who runs the job."""


class DeviceError(RuntimeError):
    """The device that was asked for cannot train the space."""


class NoGpuError(DeviceError):
    """CuPy, the driver or the card is missing."""


class OutOfGpuMemoryError(DeviceError):
    """The problem does not fit in the card's free memory."""
