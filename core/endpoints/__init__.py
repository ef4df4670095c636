from core.endpoints.jobs import JobSerializer

__all__ = ["JobSerializer"]
