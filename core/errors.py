class InputError(Exception):
    """Something that the user can put right. The message is shown to them as it is."""


class RetryLater(Exception):
    """An outside service is away for now, so the job should wait and try again."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds
