"""Accounts, jobs, outbound HTTP and tables: what every other app builds on."""


def version() -> str:
    """Shipsight's version, or "checkout" where it is not installed as a package."""
    from importlib import metadata

    try:
        return metadata.version("shipsight")
    except metadata.PackageNotFoundError:
        return "checkout"
